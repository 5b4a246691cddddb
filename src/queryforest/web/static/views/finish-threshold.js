// Finds the probability from which the model flags a class, for a wanted precision or recall.

import { post } from "../api.js";
import { el, field, fill, form, listItems, select } from "../dom.js";
import { job, recall, remember } from "../job.js";
import { fromPercent, percent, whole } from "../wording.js";

const MEASURES = [
  ["precision", "Few false alarms (precision)"],
  ["recall", "Few missed rows (recall)"],
];
const ABOUT = [
  "The model gives each row a probability for each class. To flag the rows of one class, say what you need, and get",
  "the probability from which to flag them. The model's download then carries it.",
];
const MORE = "Label more audit rows, and then try again.";

/** `found` is told of each threshold, and of null when that holds no longer. */
export function thresholdForm(signal, auditButton, found) {
  const rarest = job.project.classes.toSorted((a, b) => a.count - b.count)[0]?.name;
  const kept = recall("threshold") ?? { positive: rarest, measure: "precision", level: "90" };
  const positive = select({ required: true }, job.classes, kept.positive);
  const measure = select({}, MEASURES, kept.measure);
  const level = el("input", { type: "number", required: true, min: 1, max: 99.9, step: "any", value: kept.level });
  const meaning = el("p.quiet");
  const find = el("button", { type: "submit" }, "Find the threshold");
  const result = el("div.result", { role: "status" });
  let edition = null; // The project's, when the threshold on the page was found.
  let asked = 0;

  function drop(...instead) {
    edition = null;
    asked += 1;
    found(null);
    fill(result, instead);
  }
  function explain() {
    const [least, name] = [`Wanted: at least ${level.value || "…"}% of the`, el("bdi", `"${positive.value}"`)];
    const words =
      measure.value === "precision" ? [" flagged rows are truly ", name, "."] : [" ", name, " rows are flagged."];
    fill(meaning, positive.value ? [least, words] : "There is no class yet. Label some rows first.");
  }
  async function search() {
    drop(el("p.quiet", "Measuring the model…"));
    const turn = asked;
    const aim = { positive: positive.value, [measure.value]: fromPercent(level.value) };
    const answer = await post("finish/threshold", aim, { slow: true }).catch((error) => error);
    if (turn !== asked) return;
    if (answer instanceof Error) return fill(result, el("p.fault", answer.message));
    if (answer.audit) return fill(result, el("p", answer.cause, " ", MORE), auditButton(answer.audit));
    ({ edition } = answer);
    found(answer);
    fill(result, thresholdParts(answer));
  }

  const fields = [field("Class to flag", positive), field("I need", measure), field("At least, in %", level)];
  const node = form("form.card", search, el("h2", "Flag a class"), el("p.quiet", ABOUT.join(" ")));
  node.append(el("div.fields", fields), meaning, find, result);
  node.addEventListener("input", () => {
    remember("threshold", { positive: positive.value, measure: measure.value, level: level.value });
    drop();
    explain();
  });
  const outdated = "The labels or the settings have changed, and the model with them. Find the threshold again.";
  const check = () => edition !== null && job.project.edition > edition && drop(el("p", outdated));
  job.addEventListener("change", check, { signal });
  explain();
  return node;
}

function thresholdParts({ positive, value, precision, recall, flagged, rows, notes }) {
  const figure = ({ value, low, high }, text) =>
    el("div", el("dt", text), el("dd", el("b", percent(value)), el("small", ` ${percent(low)} to ${percent(high)}`)));
  return [
    el("p.headline", "Flag a row as ", el("bdi", `"${positive}"`), ` from a probability of ${value} on.`),
    el("p", `That flags ${whole(flagged)} of the ${whole(rows)} rows without a label.`),
    el(
      "dl.figures",
      figure(precision, "Flagged rows that are right"),
      figure(recall, "Rows of the class that are flagged"),
    ),
    el("ul.remarks", listItems(notes)),
  ];
}
