// The labels that people dispute or that the model doubts.

import { labelChip } from "../chips.js";
import { el, fill, openDialog } from "../dom.js";
import { job, rowName } from "../job.js";
import { positions } from "../lists.js";
import { unsent } from "../outbox.js";
import { reviewRow } from "../review-dialog.js";
import { counted, whole } from "../wording.js";

export function reviewList(signal) {
  const list = el("ul.reviews");
  const count = el("span.quiet");
  const remarks = el("p.quiet", "Looking for labels to check.");
  let drawn;

  function show(progress) {
    if (openDialog()) return;
    const { conflicts, doubts } = progress;
    const disputed = new Set(positions(conflicts));
    const answered = new Set(unsent().flatMap(({ answers }) => positions(answers)));
    const listed = [...conflicts, ...doubts.filter(({ row }) => !disputed.has(row))];
    const all = listed.filter(({ row }) => !answered.has(row));
    const total = progress.to_review - (listed.length - all.length);
    fill(count, total > all.length ? `${all.length} of ${whole(total)}` : total > 0 && counted(total, "row"));
    fill(remarks, sentences(progress, total).filter(Boolean).join(" "));
    if (JSON.stringify(all) === drawn) return;
    drawn = JSON.stringify(all);
    const focused = list.contains(document.activeElement) && document.activeElement.dataset.row;
    fill(list, all.map(line));
    if (focused) list.querySelector(`button[data-row="${focused}"]`)?.focus();
  }
  function line(each) {
    const opinions = () =>
      each.answers?.map(({ person, label }) => el("span", el("bdi", person), " says ", labelChip(label)));
    const expected = () => el("span", "the model expects ", labelChip(each.suggested));
    const onclick = () => reviewRow(each.row, opinions() ?? expected(), signal, answered);
    const item = el(
      "li",
      el(
        "div",
        el("b", rowName(each)),
        each.text && el("p", { dir: "auto" }, each.text),
        el("small", opinions() ?? [el("span", labelChip(each.label)), expected()]),
      ),
      el("button", { onclick, "data-row": each.row, "aria-label": `Review ${rowName(each)}` }, "Review"),
    );
    function answered() {
      (item.nextElementSibling ?? item.previousElementSibling)?.querySelector("button").focus();
      item.remove();
      drawn = null;
    }
    return item;
  }
  return { node: el("section.card.to-review", el("div.bar", el("h2", "To review"), count), list, remarks), show };
}

/** That nothing is in doubt is said only if every label was looked at, and may be shown. */
function sentences({ withheld, doubts_need: need, refreshing, problem }, total) {
  const unsure = problem ? "The latest labels could not be checked." : refreshing && "Checking the latest labels…";
  const hidden = `${counted(withheld, "row")} ${withheld === 1 ? "is" : "are"} hidden until a second opinion is in`;
  const lack = job.project.labelled < need ? `${need} training labels` : "labels that differ";
  return [
    !total && (unsure || (need ? "No label is in dispute." : !withheld && "No label is in doubt or in dispute.")),
    need && `The model looks for doubtful labels once it has ${lack}.`,
    withheld > 0 && `${hidden}, and so are any doubts about ${withheld === 1 ? "it" : "them"}.`,
    withheld > 0 && job.project.team.double_share > 0 && "If nobody will give one, set “Rows for two people” to 0.",
  ];
}
