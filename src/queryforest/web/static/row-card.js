// One row, with a tile for each column.

import { cellTile } from "./cells.js";
import { columnChoice } from "./column-choice.js";
import { el, fill, scroller } from "./dom.js";
import { job } from "./job.js";

const COLUMNS_AT_FIRST = 60;

/** `leave()` takes the focus from the filter. */
export function rowCard(leave, signal) {
  let row = null;
  let tiles = [];
  const list = el("dl.cells");
  const none = el("p.empty", "No column has that name.");
  const choice = columnChoice(COLUMNS_AT_FIRST, build, leave, signal);

  function build() {
    tiles = choice.chosen().map((index) => ({ index, ...cellTile(job.columns[index]) }));
    fill(
      list,
      tiles.map(({ node }) => node),
    );
    none.hidden = tiles.length > 0;
    if (row) show(row);
  }
  function show(next) {
    row = next;
    for (const tile of tiles) tile.show(row.cells[tile.index]);
  }
  build();
  const node = scroller("div.row-cells", "The row's values", list, none, choice.more);
  const scroll = (share) => () => node.scrollBy(0, share * node.clientHeight);
  const scrolling = { arrowdown: scroll(0.2), arrowup: scroll(-0.2), pagedown: scroll(0.9), pageup: scroll(-0.9) };
  return { node, tools: choice.tools, commands: { ...choice.commands, ...scrolling }, show };
}
