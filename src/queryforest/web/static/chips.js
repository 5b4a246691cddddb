// The small coloured marks of a label, and of a row's audit, group and cost.

import { el } from "./dom.js";
import { isRegression, isTags, job } from "./job.js";
import { NO_TAG, tagsOf } from "./tags.js";
import { numberText } from "./typed-numbers.js";
import { amount } from "./wording.js";

const TONES = 6;

/** The CSS class that gives a class its colour. */
export const tone = (name) => (job.classes.includes(name) ? `tone-${job.classes.indexOf(name) % TONES}` : "tone-none");

const chip = (name, text = name) => el(`bdi.chip.${tone(name)}`, text);

export function labelChip(label) {
  if (label == null) return chip(null, el("i", "skipped"));
  if (!isTags()) return chip(label, isRegression() ? numberText(label) : label);
  return el("span.chips", label === NO_TAG ? chip(null, "no tag") : tagsOf(label).map((name) => chip(name)));
}

/** Pairs of a word and a function that gives a row's text for it: its group and its cost, if the project has them. */
export function rowFacts() {
  const group = job.columns.findIndex(({ name }) => name === job.project.group_column);
  return [
    group >= 0 && ["Group", (row) => row.cells[group].text ?? "none"],
    job.project.cost && ["Cost", (row) => (row.cost == null ? "unknown" : amount(row.cost))],
  ].filter(Boolean);
}

export const factBadges = (row) =>
  rowFacts().map(([word, of]) => el("span.badge.fact", `${word} `, el("bdi", of(row))));

export const auditBadge = () =>
  el("span.badge", { title: "Drawn at random to measure the model, and never trained on" }, "Audit");
