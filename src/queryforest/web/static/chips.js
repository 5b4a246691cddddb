// The small coloured marks of a label and of an audit row.

import { el } from "./dom.js";
import { job } from "./job.js";

const TONES = 6;

/** The CSS class that gives a class its colour. */
export const tone = (name) => (job.classes.includes(name) ? `tone-${job.classes.indexOf(name) % TONES}` : "tone-none");

export const labelChip = (label) => el(`bdi.chip.${tone(label)}`, label ?? el("i", "skipped"));

export const auditBadge = () =>
  el("span.badge", { title: "Drawn at random to measure the model, and never trained on" }, "Audit");
