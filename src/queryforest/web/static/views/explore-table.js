// The rows that a search found, as a table in which its words stand out.

import { cellText } from "../cells.js";
import { el, fill } from "../dom.js";
import { marked, wordPattern } from "../found-words.js";
import { job } from "../job.js";
import { columnHeading, valueCell } from "./grid-table.js";

const MOST_COLUMNS = 30;
const LEAD = 24; // characters before the first word that was found in a long text
const SHOWN = 500;

/** `more` has a heading and a function of a row for each cell that comes before its values. */
export function foundTable(rows, { words, comparisons }, more) {
  const pattern = wordPattern(words);
  const holds = (index) => pattern && rows.some(({ cells }) => pattern.test(cells[index].text ?? ""));
  const asked = (index) => comparisons.some(({ column }) => column === job.columns[index].name) || holds(index);
  const others = job.order.filter((index) => job.columns[index].name !== job.project.id_name);
  const indexes = [...new Set([...others.filter(asked), ...others])].slice(0, MOST_COLUMNS);
  const line = (row) =>
    el(
      "tr",
      { "data-row": row.row },
      more.map(([, cell]) => cell(row)),
      indexes.map((index) => markedCell(job.columns[index], row.cells[index], pattern)),
    );
  return el(
    "table.batch.finds",
    el(
      "thead",
      el(
        "tr",
        more.map(([text]) => el("th", { scope: "col" }, text)),
        indexes.map(columnHeading),
      ),
    ),
    el("tbody", rows.map(line)),
  );
}

function markedCell(column, cell, pattern) {
  const node = valueCell(column, cell);
  const at = pattern && cell.text !== null && !column.bars.length ? cell.text.search(pattern) : -1;
  if (at < 0) return node;
  const start = at > 2 * LEAD ? Math.max(cell.text.lastIndexOf(" ", at - LEAD) + 1, at - 2 * LEAD) : 0;
  fill(node.firstChild, start > 0 && "…", marked(cellText(cell).slice(start, start + SHOWN), pattern));
  return node;
}
