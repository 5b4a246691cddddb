// The field for the note that goes with an answer.

import { el, onKeys } from "./dom.js";
import { drafts, editDrafts } from "./drafts.js";

/** With `rowNow`, which gives the row that is shown, each letter is kept in that row's draft. */
export function noteInput(leave, rowNow) {
  let run;
  function oninput({ target }) {
    const row = rowNow?.();
    if (row) editDrafts([[row, { ...drafts.get()[row.row], note: target.value.trim() }]], `${run} ${row.row}`);
  }
  return el("input.note", {
    "aria-label": "Note",
    placeholder: "Note (N)",
    maxlength: 2000,
    autocomplete: "off",
    onfocus: () => (run = Date.now()),
    oninput,
    onkeydown: onKeys(["Enter", "Escape"], leave),
  });
}
