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

/** The view shows `atFirst` columns, and on request the others, `most` at a time. */
export function columnChoice(atFirst, redraw, leave, signal, most = Infinity) {
  let order = job.order;
  let [from, to] = [0, atFirst];
  let next = [0, most];
  const filter = el("input", {
    type: "search",
    placeholder: "Columns (F)",
    "aria-label": "Filter columns",
    oninput: () => show([0, Math.min(to, most)]),
    onkeydown: onKeys(["Enter"], leave),
  });
  const sorter = keyButton("Most telling first", "o", sort);
  const more = el("button.more", { onclick: () => show(next), "aria-keyshortcuts": "m" });

  function sort() {
    order = job.order;
    offer();
    redraw();
  }
  function show(stretch) {
    [from, to] = stretch;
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
    next = to >= found.length ? [0, atFirst] : to < most ? [0, most] : [to, to + most];
    fill(more, `Show ${stretchWords(next, found.length)}`, kbd("m"));
    return found.slice(from, to);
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
    commands: { f: () => filter.select(), o: sort, m: () => show(next) },
  };
}

function stretchWords([from, to], all) {
  if (from) return `columns ${whole(from + 1)} to ${whole(Math.min(to, all))} of ${whole(all)}`;
  return to < all ? `the first ${to} of ${whole(all)} columns` : `all ${whole(all)} columns`;
}
