// A batch as a table: the answer first, then the row's values.

import { cellText, isLong, isPlaced, standing } from "../cells.js";
import { auditBadge, labelChip } from "../chips.js";
import { el, fill } from "../dom.js";
import { job } from "../job.js";

/** `pick(place)` is called for a click on a row, and `open()` for a double click. */
export function gridTable(pick, open) {
  const node = el("table.batch");
  let lines = [];

  function build(rows, indexes) {
    const heading = (index) => {
      const { name, bars } = job.columns[index];
      return el(bars.length ? "th.figure" : "th", { scope: "col", title: name }, el("bdi", name));
    };
    const line = (row, place) =>
      el(
        "tr",
        { "data-row": row.row, onclick: () => pick(place), ondblclick: open },
        el("th", { scope: "row" }),
        el("td.id", el("bdi", row.id), row.audit && auditBadge()),
        indexes.map((index) => valueCell(job.columns[index], row.cells[index])),
      );
    lines = rows.map(line);
    const first = [job.project.target, job.project.id_name].map((name) => el("th", { scope: "col" }, el("bdi", name)));
    fill(node, el("thead", el("tr", first, indexes.map(heading))), el("tbody", lines));
  }
  /** `answers` has a {label, note} or undefined for each row. */
  function mark(answers, current) {
    lines.forEach((line, place) => {
      const answer = answers[place];
      line.ariaCurrent = place === current ? "true" : null;
      const said = JSON.stringify(answer ?? null);
      if (line.dataset.answer === said) return;
      line.dataset.answer = said;
      const note = answer?.note && el("small", { title: answer.note }, "note");
      fill(line.firstChild, answer ? [labelChip(answer.label), note] : el("span.unseen", "No answer"));
    });
  }
  // The first cell is sticky, so this never scrolls sideways.
  const reveal = (place) => lines[place]?.firstChild.scrollIntoView({ block: "nearest" });
  return { node, build, mark, reveal };
}

function valueCell(column, cell) {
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
