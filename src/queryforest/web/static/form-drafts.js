// What was typed in the forms of Settings and Progress, and is not saved yet, by form.

import { job, recall, remember } from "./job.js";

const itemName = () => `forms:${job.person}`;

/** Fires "change". A draft has what was typed, and says which settings it was typed over. */
export const formDrafts = Object.assign(new EventTarget(), {
  get: () => recall(itemName()) ?? {},
  set(name, draft) {
    remember(itemName(), { ...formDrafts.get(), [name]: draft });
    formDrafts.dispatchEvent(new Event("change"));
  },
});
