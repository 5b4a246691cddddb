// What this person has typed or chosen and not saved yet, by row, for every view.
//
// A draft is {id, label, note}, with `review` or `explored` if it is to be sent as that. A label of null is a skip, and
// a draft that is only a note has no label at all. Nor has one with `typed`, a text that is not yet a number.

import { job, remember, storageName } from "./job.js";
import { steps } from "./steps.js";

const itemName = () => `drafts:${job.person}`;
let read = { text: null, all: {} };

/** Fires "change". `get()` maps rows' positions to drafts. */
export const drafts = Object.assign(new EventTarget(), {
  get() {
    const text = localStorage.getItem(storageName(itemName()));
    if (text !== read.text) read = { text, all: JSON.parse(text) ?? {} };
    return read.all;
  },
  /** From pairs of a position and a draft, where none removes it. Views call `editDrafts`, which can be undone. */
  set(pairs) {
    const all = drafts.get();
    if (!pairs.some(([row, draft]) => draft || all[row])) return;
    remember(itemName(), { ...all, ...Object.fromEntries(pairs.map(([row, draft]) => [row, draft ?? undefined])) });
    drafts.dispatchEvent(new Event("change"));
  },
});

addEventListener("storage", ({ key }) => {
  if (job.project?.ready && key === storageName(itemName())) drafts.dispatchEvent(new Event("change"));
});

/** Whether a draft can be saved: it has a label or a skip. */
export const isAnswer = (draft) => draft?.label !== undefined;

/**
 * One step that can be undone, from pairs of a row, {row, id}, and its draft or undefined.
 * Edits that follow each other with the same `run`, as the letters of a note do, are one step.
 */
export function editDrafts(pairs, run) {
  const all = drafts.get();
  const edits = pairs.map(([{ row, id }, draft]) => ({
    row,
    id,
    before: all[row],
    after: isAnswer(draft) || draft?.note || draft?.typed ? { id, note: "", ...draft } : undefined,
  }));
  if (edits.every(({ before, after }) => JSON.stringify(before) === JSON.stringify(after))) return;
  drafts.set(edits.map(({ row, after }) => [row, after]));
  const last = steps.last();
  if (!run || last?.run !== run) return steps.add({ edits, run });
  steps.back();
  steps.add({ edits: edits.map((edit, place) => ({ ...edit, before: last.edits[place]?.before })), run });
}
