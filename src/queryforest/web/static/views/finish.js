// The end of the job: how good the result is, a threshold for the model, and the files to take away.

import { get, post } from "../api.js";
import { el, fill, listItems } from "../dom.js";
import { job } from "../job.js";
import { warn } from "../notices.js";
import { counted, whole } from "../wording.js";
import { downloads } from "./finish-downloads.js";
import { thresholdForm } from "./finish-threshold.js";

const USUAL_AUDIT = 200;
const STAGES = { learning: "The model learns", checking: "Its guesses are checked", proved: "Proved" };
const PROVED = {
  accuracy: [
    'The proof is about the download "The whole table, labelled". That has people\'s labels and, in the other rows,',
    "the model's guesses, kept as they were at any checks. It is not about the model, its predictions, or new rows.",
  ],
  recall: [
    "The proof is about the rows that people have labelled as that class, which are in the download",
    '"People\'s labels". It is not about the model, its guesses, or new rows.',
  ],
};
const CONFIDENCE = "A result that falls short of the goal passes for proved at most once in 20 times.";

export function finishView(root, signal) {
  const goal = el("section.card.goal", { hidden: true });
  const quality = el("div.quality", el("p.quiet", "Working out the figures…"));
  const [waits, offer] = [el("p.waits", { role: "status" }), el("div")];
  const settings = el("a", { href: "#settings" }, "Settings");
  const noGoal = el("p.quiet", { hidden: true }, "To have the result proved, set a goal in ", settings, ".");
  const files = downloads();
  const threshold = job.project.task === "classification" && thresholdForm(signal, auditButton, files.useThreshold);
  let shown = null;
  let measured = null; // The edition that the figures are of.
  let busy = false;

  async function load() {
    if (busy) return;
    busy = true;
    try {
      draw(await get("finish"));
      const { edition } = job.project;
      if (edition !== measured) drawQuality(await get("finish/quality", null, { slow: true }));
      measured = edition;
    } catch (error) {
      warn(error);
    } finally {
      busy = false;
    }
  }
  function draw(outlook) {
    if (shown === JSON.stringify(outlook)) return;
    shown = JSON.stringify(outlook);
    goal.hidden = !outlook.goal;
    noGoal.hidden = Boolean(outlook.goal) || job.project.task !== "classification";
    if (outlook.goal) fill(goal, goalParts(outlook.goal)).dataset.stage = outlook.goal.stage;
    const text = `Audit rows without a label: ${whole(outlook.waiting)}. They follow the rows that you hold. `;
    fill(waits, outlook.waiting > 0 && [text, el("a", { href: "#label" }, "Label them")]);
    offer.hidden = outlook.waiting > 0;
    files.showAudit(outlook.waiting);
  }
  function drawQuality({ headline, notes }) {
    const unknown = job.project.audited ? "The audit cannot tell that yet." : "That is not known yet.";
    const about = [
      "An audit is a set of rows drawn at random. You label them like any other, and they measure the model without",
      "training it. The rows that it learns from cannot do that, since they were picked for being hard.",
    ];
    fill(
      quality,
      el("p.headline", headline ?? unknown),
      el("p.quiet", headline ? "The truth lies in such a range 19 times in 20." : about.join(" ")),
      remarks(notes),
    );
    fill(offer, auditButton({ rows: USUAL_AUDIT }));
  }
  function auditButton(wanted) {
    const { rows, labelled, audited, skipped } = job.project;
    const audit = { ...wanted, rows: Math.min(wanted.rows, rows - labelled - audited - skipped) };
    if (audit.rows < 1) return null;
    const fault = el("p.fault", { role: "alert" });
    const onclick = async () => {
      button.disabled = true;
      try {
        draw(await post("finish/audit", { ...audit, person: job.person }, { slow: true }));
        fill(node, el("p", "The rows are drawn. ", el("a.button.primary", { href: "#label" }, "Label them")));
        (node.offsetParent ? node : waits).querySelector("a")?.focus();
      } catch (error) {
        fill(fault, error.message);
        button.disabled = false;
      }
    };
    const button = el("button", { onclick }, `Draw ${counted(audit.rows, "audit row")}`);
    const node = el("div.action", button, fault);
    return node;
  }

  const model = el("section.card", el("h2", "How good is the model?"), quality, waits, offer, noGoal);
  fill(
    root,
    el("div.heading", el("h1", "Finish")),
    el("div.finish", el("div.column", goal, model, threshold), files.node),
  );
  job.addEventListener("change", load, { signal });
  load();
}

const remarks = (texts) => texts.length > 0 && el("ul.remarks", listItems(texts));

function goalParts({ measure, stage, progress, headline, reasons }) {
  const stages = Object.entries(STAGES).map(([name, text]) =>
    el("li", { "aria-current": name === stage && "step" }, text),
  );
  return [
    el("h2", "The goal"),
    el("ol.stages", stages),
    el("p.headline", headline),
    stage === "checking" && el("progress", { value: progress, "aria-label": "The proof" }),
    stage === "proved" && el("p", [...PROVED[measure], CONFIDENCE].join(" ")),
    remarks(reasons),
    stage !== "proved" && el("a.button.primary", { href: "#label" }, "Go on labelling"),
  ];
}
