// Which columns a view shows, and in what order. Once the person has answered, it changes only when they ask.

import { el, fill, kbd, keyButton, onKeys } from "./dom.js";
import { drafts } from "./drafts.js";
import { job } from "./job.js";
import { sameNumbers } from "./lists.js";
import { steps } from "./steps.js";
import { folded, whole } from "./wording.js";

const LEADING = 5; // A new order is offered when these differ.

let begun = false;
steps.addEventListener("add", () => (begun = true));
const hasAnswered = () => begun || Object.keys(drafts.get()).length > 0;

export function columnChoice(atFirst, redraw, leave, signal) {
  let order = job.order;
  let all = false;
  const filter = el("input", {
    type: "search",
    placeholder: "Columns (F)",
    "aria-label": "Filter columns",
    oninput: redraw,
    onkeydown: onKeys(["Enter"], leave),
  });
  const sorter = keyButton("Most telling first", "o", sort);
  const more = el("button.more", { onclick: toggle, "aria-keyshortcuts": "m" });

  function sort() {
    order = job.order;
    offer();
    redraw();
  }
  function toggle() {
    all = !all;
    redraw();
  }
  function offer() {
    sorter.classList.toggle("idle", sameNumbers(order.slice(0, LEADING), job.order.slice(0, LEADING)));
  }
  /** Positions in `job.columns`. Commas in the filter set apart several names. */
  function chosen() {
    const parts = filter.value.split(",").map(folded).filter(Boolean);
    const matches = (index) => parts.some((part) => folded(job.columns[index].name).includes(part));
    const found = parts.length ? order.filter(matches) : order;
    more.hidden = found.length <= atFirst;
    fill(more, all ? `Show the first ${atFirst} columns` : `Show all ${whole(found.length)} columns`, kbd("m"));
    return all ? found : found.slice(0, atFirst);
  }
  function follow() {
    if (hasAnswered() || sameNumbers(order, job.order)) offer();
    else sort();
  }
  job.addEventListener("columns", follow, { signal });
  job.addEventListener("layout", redraw, { signal });
  offer();
  return {
    tools: el("div.column-tools", sorter, filter),
    more,
    chosen,
    commands: { f: () => filter.select(), o: sort, m: toggle },
  };
}
