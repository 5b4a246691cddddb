// The field for the note that goes with an answer.

import { el, onKeys } from "./dom.js";

export const noteInput = (leave) =>
  el("input.note", {
    "aria-label": "Note",
    placeholder: "Note (N)",
    maxlength: 2000,
    autocomplete: "off",
    onkeydown: onKeys(["Enter", "Escape"], leave),
  });
