// Explore's two questions: whether many rows are to get one label, and what hint a filter is to become.

import { post } from "../api.js";
import { labelChip } from "../chips.js";
import { dialog, el, field, fill, form, scroller, select } from "../dom.js";
import { isRegression, job } from "../job.js";
import { counted } from "../wording.js";
import { foundTable } from "./explore-table.js";

/** Shows the rows, and calls `agreed` if the person does. */
export function confirmMany(rows, filter, label, agreed) {
  const id = [el("bdi", job.project.id_name), (row) => el("th", { scope: "row" }, el("bdi", row.id))];
  const onclick = () => {
    node.close();
    agreed();
  };
  const node = dialog(
    `Label ${counted(rows.length, "row")} at once?`,
    el(
      "p.explained",
      "Each of these gets ",
      labelChip(label),
      ". The model takes that as true, so look through them first. You can undo it.",
    ),
    scroller("div.grid-scroll", "The rows", foundTable(rows, filter, [id])),
    el(
      "div.dock",
      el(
        "div.actions",
        el("button.push", { onclick: () => node.close() }, "Cancel"),
        el("button.primary", { onclick }, `Label ${counted(rows.length, "row")}`),
      ),
    ),
  );
  node.classList.add("row-dialog");
}

export function offerHint(condition) {
  const sides = [
    ["high", "a high number"],
    ["low", "a low number"],
  ];
  const known = isRegression() || job.classes.length > 0;
  const label = known
    ? select({ required: true }, [["", "Choose…"], ...(isRegression() ? sides : job.classes)])
    : el("input", { required: true });
  const fault = el("p.fault", { role: "alert" });
  const button = el("button.primary", { type: "submit" }, "Add the hint");
  const body = form(
    "form.hint-form",
    add,
    el(
      "p",
      "A hint is a rule of thumb. It labels no row: the model leans on it for as long as your labels bear it out.",
    ),
    el("div.control", el("b", "Rows where"), el("code", { dir: "auto" }, condition)),
    field("tend to have", label),
    fault,
    el("div.actions", button),
  );
  const node = dialog("Make a hint", body);
  node.classList.add("hint-dialog");

  async function add() {
    button.disabled = true;
    try {
      const { notes } = await post("hints", { condition, label: label.value }, { slow: true });
      const done = el("button.primary", { onclick: () => node.close() }, "Done");
      const said = el("p", { role: "status" }, "The hint is added. Settings lists it, and can remove it.");
      fill(
        body,
        said,
        notes.map((note) => el("p.quiet", note)),
        el("div.actions", done),
      );
      done.focus();
    } catch (error) {
      fault.textContent = error.message;
      button.disabled = false;
    }
  }
}
