// One answer in the history, with a few cells of its row.

import { auditBadge, labelChip } from "../chips.js";
import { el } from "../dom.js";
import { marked } from "../found-words.js";
import { rowName } from "../job.js";
import { moment } from "../wording.js";

const STATES = { replaced: "replaced by a later answer", undone: "undone" };

/** What `pattern` matches is marked. `correct()` and `reverse()` are the buttons' acts. */
export function historyLine(entry, pattern, correct, reverse) {
  const button = (verb, onclick, style = "") =>
    el(`button${style}`, { onclick, "aria-label": `${verb} ${rowName(entry)}` }, verb);
  const cell = ({ column, text }) => el("span", el("small", el("bdi", column)), " ", el("bdi", marked(text, pattern)));
  const undone = entry.state === "undone";
  return el(
    `tr.${entry.state}`,
    el("th", { scope: "row" }, el("bdi", entry.id), entry.audit && auditBadge()),
    el(
      "td.content",
      el("div", entry.cells.map(cell)),
      entry.note && el("p.remark", { dir: "auto", title: "Note" }, marked(entry.note, pattern)),
    ),
    el("td.given", labelChip(entry.label), STATES[entry.state] && el("small", STATES[entry.state])),
    el("td.by", el("bdi", entry.person), el("time", { datetime: entry.time }, moment(entry.time))),
    el("td.act", !undone && button("Correct", correct), button(undone ? "Redo" : "Undo", reverse, ".plain")),
  );
}
