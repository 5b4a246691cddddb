// One row, with a tile for each column.

import { cellTile } from "./cells.js";
import { columnChoice } from "./column-choice.js";
import { el, fill } from "./dom.js";
import { job } from "./job.js";

const COLUMNS_AT_FIRST = 60;

export function rowCard(signal) {
  let row = null;
  let tiles = [];
  const list = el("dl.cells");
  const none = el("p.empty", "No column has that name.");
  const choice = columnChoice(COLUMNS_AT_FIRST, build, signal);

  function build() {
    tiles = choice.chosen().map((index) => ({ index, ...cellTile(job.columns[index]) }));
    fill(list, tiles.map(({ node }) => node));
    none.hidden = tiles.length > 0;
    if (row) show(row);
  }
  function show(next) {
    row = next;
    for (const tile of tiles) tile.show(row.cells[tile.index]);
  }
  build();
  const node = el("div.row-cells", { tabindex: 0, role: "group", "aria-label": "The row's values" }, list, none, choice.more);
  return { node, tools: choice.tools, commands: choice.commands, show };
}

export const auditBadge = () => el("span.badge", { title: "Drawn at random to measure the model, and never trained on" }, "Audit");
