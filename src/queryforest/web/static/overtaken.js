// The notice for answers that were not saved, because their rows had got others that this person had not seen.

import { labelChip } from "./chips.js";
import { el } from "./dom.js";
import { job, rowName } from "./job.js";
import { discard, retry } from "./outbox.js";
import { steps } from "./steps.js";
import { counted, moment } from "./wording.js";

const MOST_LISTED = 20;

export function overtakenNotice(change) {
  const { newer, answers } = change;
  const theirs = new Map(newer.map((entry) => [entry.row, entry]));
  const others = answers.filter(({ row }) => !theirs.has(row));
  const said = ({ label, note }) => [labelChip(label), note && [" ", el("q", { dir: "auto" }, note)]];
  const line = (mine, entry = theirs.get(mine.row)) =>
    el(
      "small",
      [el("bdi", rowName(mine)), ": yours is ", said(mine), ". "],
      entry.person === job.person ? "Elsewhere under your name it got " : [el("bdi", entry.person), " gave it "],
      [said(entry), ` on ${moment(entry.time)}.`],
    );
  function send(kept) {
    if (kept.length) return retry({ ...change, answers: kept, newer: undefined });
    if (steps.last()?.change?.key === change.key) steps.back(); // It was never saved, so there is nothing to undo.
    discard(change);
  }
  const insisting = answers.map((each) => ({ ...each, seen: theirs.get(each.row)?.change ?? each.seen }));
  const clashing = answers.filter(({ row }) => theirs.has(row));
  return el(
    "div.notice.bad",
    el(
      "p",
      el("b", "Not saved yet. "),
      `${counted(newer.length, "row")} got another answer in the meantime.`,
      others.length > 0 && ` Either choice saves your ${counted(others.length, "other answer")}.`,
      clashing.slice(0, MOST_LISTED).map((each) => line(each)),
    ),
    el("button", { onclick: () => send(insisting) }, "Use mine"),
    el("button", { onclick: () => send(others) }, "Keep the other"),
  );
}
