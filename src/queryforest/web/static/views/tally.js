// Beside the row: the job's counts, and this person's latest answers with whether each is saved.

import { labelChip, tone } from "../chips.js";
import { el, fill } from "../dom.js";
import { job, rowName } from "../job.js";
import { outbox, stateOf } from "../outbox.js";
import { latestChanges, steps } from "../steps.js";
import { amount, counted, whole } from "../wording.js";

const MOST_CLASSES = 6;
const MOST_LATEST = 8;

export function tally(signal) {
  const counts = el("section.card");
  const latest = el("ol.latest");

  function drawCounts() {
    const { labelled, rows, audited, skipped, classes, cost } = job.project;
    const largest = classes
      .filter(({ count }) => count || classes.length <= MOST_CLASSES)
      .sort((one, other) => other.count - one.count)
      .slice(0, MOST_CLASSES);
    const line = ({ name, count }) =>
      el(
        `li.${tone(name)}`,
        el("bdi", name),
        el("span", whole(count)),
        el("progress", { value: count, max: labelled || 1, "aria-hidden": "true" }),
      );
    fill(
      counts,
      el("h2", "Labelled"),
      el("p.total", el("b", whole(labelled)), ` of ${counted(rows, "row")}`),
      el("ul", classes.filter((each) => largest.includes(each)).map(line)),
      el("small", `${whole(audited)} audited · ${whole(skipped)} skipped`),
      cost && el("p.spent", el("b", amount(cost.spent)), " spent"),
    );
  }
  function drawLatest() {
    const line = (change) => {
      const { answers } = change;
      const state = stateOf(change);
      const what =
        answers.length > 1
          ? [el("span", counted(answers.length, "row")), el("span")]
          : [el("span", rowName(answers[0])), labelChip(answers[0].label)];
      return el("li", what, el("small", { "data-state": state }, state === "refused" ? "not saved" : state));
    };
    const lines = latestChanges(MOST_LATEST).map(line);
    fill(latest, lines.length ? lines : el("li.hint", "Your answers appear here."));
  }
  job.addEventListener("change", drawCounts, { signal });
  for (const source of [steps, outbox]) source.addEventListener("change", drawLatest, { signal });
  drawCounts();
  drawLatest();
  return el("aside.tally", counts, el("section.card", el("h2", "Your latest"), latest));
}
