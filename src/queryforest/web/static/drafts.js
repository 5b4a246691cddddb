// The grid's answers that are not saved yet, by row. Setting one to undefined removes it.

import { job, recall, remember } from "./job.js";

export const drafts = {
  get: () => recall(`drafts:${job.person}`) ?? {},
  set: (pairs) => remember(`drafts:${job.person}`, { ...drafts.get(), ...Object.fromEntries(pairs) }),
};
