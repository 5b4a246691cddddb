// What a column is for, on the start page and in Settings: it is an input, it has a role, or it is not used.

import { el } from "../dom.js";

/** `none` is the choice of no column, and `does` what the line of a column with this role says. */
export const ROLES = {
  id_column: {
    title: "Rows are named by",
    none: "Their position",
    hint: "A column of ids, each in one row.",
    does: "names the rows",
  },
  group_column: {
    title: "Rows belong together by",
    none: "Nothing",
    hint: "Such as a patient with many visits. Labels are then spread over the groups.",
    does: "groups the rows",
  },
  cost_column: {
    title: "A label's cost is in",
    none: "No column",
    hint: "Such as a test's price. Rows are then chosen by what they teach for their cost.",
    does: "holds the costs",
  },
};

/** The box that makes a column an input. `ignored()` names those that are none, and `set` is given the new list. */
export function useCell(name, role, ignored, set) {
  const onchange = ({ target }) =>
    set(target.checked ? ignored().filter((each) => each !== name) : [...ignored(), name]);
  const state = { checked: !role && !ignored().includes(name), disabled: Boolean(role) };
  return el("td.use", el("input", { type: "checkbox", "aria-label": `Use ${name}`, onchange, ...state }));
}
