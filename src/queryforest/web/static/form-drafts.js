// What was typed in the forms of Settings and is not saved yet, by form.

import { job, recall, remember } from "./job.js";

const itemName = () => `forms:${job.person}`;

/** Fires "change". A draft is {values, version}, with the version of the settings that it began with. */
export const formDrafts = Object.assign(new EventTarget(), {
  get: () => recall(itemName()) ?? {},
  set(name, draft) {
    remember(itemName(), { ...formDrafts.get(), [name]: draft });
    formDrafts.dispatchEvent(new Event("change"));
  },
});
