// A batch as a table: the answer first, then the row's values.

import { cellText, isLong, isPlaced, standing } from "../cells.js";
import { auditBadge, labelChip, rowFacts } from "../chips.js";
import { el, fill } from "../dom.js";
import { isAnswer } from "../drafts.js";
import { isTags, job } from "../job.js";

const SHORT_CLASS = 10; // characters

/** `pick(place)` is called for a click on a row, and `open()` for a double click. */
export function gridTable(pick, open) {
  const node = el("table.batch");
  let lines = [];

  function build(rows, chosen) {
    const facts = rowFacts();
    const { id_name: id, group_column: group, cost } = job.project; // These have columns of their own.
    const indexes = chosen.filter((index) => ![id, group, cost?.column].includes(job.columns[index].name));
    node.classList.toggle("wordy", isTags() || job.classes.some((name) => name.length > SHORT_CLASS));
    const line = (row, place) =>
      el(
        "tr",
        { "data-row": row.row, onclick: () => pick(place), ondblclick: open },
        el("th", { scope: "row" }),
        el("td.id", el("bdi", row.id), row.audit && auditBadge()),
        facts.map(([, of]) => el("td.fact", el("bdi", of(row)))),
        indexes.map((index) => valueCell(job.columns[index], row.cells[index])),
      );
    lines = rows.map(line);
    const names = [job.project.target, job.project.id_name, ...facts.map(([word]) => word)];
    const first = names.map((name) => el("th", { scope: "col" }, el("bdi", name)));
    fill(node, el("thead", el("tr", first, indexes.map(columnHeading))), el("tbody", lines));
  }
  /** `given` has a draft or undefined for each row. */
  function mark(given, current) {
    lines.forEach((line, place) => {
      const draft = given[place];
      line.ariaCurrent = place === current ? "true" : null;
      const said = JSON.stringify(draft ?? null);
      if (line.dataset.answer === said) return;
      line.dataset.answer = said;
      const none = draft?.typed ? el("bdi.fault", `${draft.typed} ?`) : el("span.unseen", "No answer");
      const note = draft?.note ? el("small", { title: draft.note, dir: "auto" }, draft.note) : null;
      fill(line.firstChild, isAnswer(draft) ? labelChip(draft.label) : none, note);
    });
  }
  // The first cell is sticky, so this never scrolls sideways.
  const reveal = (place) => lines[place]?.firstChild.scrollIntoView({ block: "nearest" });
  return { node, build, mark, reveal };
}

export function columnHeading(index) {
  const { name, bars } = job.columns[index];
  return el(bars.length ? "th.figure" : "th", { scope: "col", title: name }, el("bdi", name));
}

export function valueCell(column, cell) {
  const { words, unusual } = standing(column, cell);
  const text = cellText(cell);
  const node = el("td", { title: [text.slice(0, 500), words].filter(Boolean).join("\n") });
  const placed = isPlaced(cell);
  const marks = {
    figure: column.bars.length > 0,
    gap: cell.text === null,
    long: isLong(column, cell),
    placed,
    unusual,
  };
  for (const [name, on] of Object.entries(marks)) node.classList.toggle(name, on);
  if (placed) node.style.setProperty("--at", cell.at);
  return fill(node, marks.long ? el("div", { dir: "auto" }, text.slice(0, 500)) : el("bdi", text));
}
