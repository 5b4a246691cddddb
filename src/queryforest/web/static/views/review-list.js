// The labels that people dispute or that the model doubts.

import { labelChip } from "../chips.js";
import { el, fillKeepingFocus, openDialog } from "../dom.js";
import { rowName } from "../job.js";
import { positions } from "../lists.js";
import { reviewRow } from "../review-dialog.js";

export function reviewList(signal) {
  const list = el("ul.reviews", el("li.quiet", "Looking for labels to check."));
  const settled = new Set(); // The figures trail the labels, and still list these for a while.
  let drawn;

  function show(conflicts, doubts) {
    const content = JSON.stringify([conflicts, doubts]);
    if (content === drawn || openDialog()) return;
    drawn = content;
    const disputed = new Set(positions(conflicts));
    const all = [...conflicts, ...doubts.filter(({ row }) => !disputed.has(row))].filter(
      (each) => !settled.has(JSON.stringify(each)),
    );
    fillKeepingFocus(list, all.length ? all.map(line) : el("li.quiet", "No label is in doubt or in dispute."));
  }
  function line(each) {
    const words = () =>
      each.answers
        ? each.answers.map(({ person, label }) => el("span", el("bdi", person), " says ", labelChip(label)))
        : [el("span", labelChip(each.label)), el("span", "the model expects ", labelChip(each.suggested))];
    const onclick = () => reviewRow(each.row, { label: each.label, about: words() }, signal, answered);
    const item = el(
      "li",
      el("div", el("b", rowName(each)), el("small", words())),
      el("button", { onclick, "data-row": each.row, "aria-label": `Review ${rowName(each)}` }, "Review"),
    );
    function answered() {
      settled.add(JSON.stringify(each));
      (item.nextElementSibling ?? item.previousElementSibling)?.querySelector("button").focus();
      item.remove();
      drawn = null;
    }
    return item;
  }
  return { node: el("section.card", el("h2", "To review"), list), show };
}
