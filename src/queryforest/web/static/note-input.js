// The field for the note that goes with an answer.

import { el, onKeys } from "./dom.js";
import { drafts, editDrafts } from "./drafts.js";

/** `rowNow` gives the row that is shown. Each letter is kept in its draft, which begins as `start`. */
export function noteInput(leave, rowNow, start) {
  let run;
  function oninput({ target }) {
    const row = rowNow();
    const note = target.value.trim();
    if (row) editDrafts([[row, { ...start, ...drafts.get()[row.row], note }]], `${run} ${row.row}`);
  }
  return el("input.note", {
    "aria-label": "Note",
    placeholder: "Note (N)",
    maxlength: 10_000,
    autocomplete: "off",
    onfocus: () => (run = Date.now()),
    oninput,
    onkeydown: onKeys(["Enter", "Escape"], leave),
  });
}
