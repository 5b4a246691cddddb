// How the work is shared out. The settings are the project's, and hold for everyone.

import { put } from "../api.js";
import { el, field, fill, form } from "../dom.js";
import { job, loadProject } from "../job.js";

export function teamForm() {
  const { audit_share, double_share, lease_minutes } = job.project.team;
  const share = (value) =>
    el("input", {
      type: "number",
      required: true,
      min: 0,
      max: 100,
      step: "any",
      value: Number((100 * value).toPrecision(12)),
    });
  const [audit, double] = [share(audit_share), share(double_share)];
  const lease = el("input", {
    type: "number",
    required: true,
    min: Math.min(1, lease_minutes),
    step: "any",
    value: lease_minutes,
  });
  const outcome = el("span", { role: "status" });

  async function save() {
    try {
      await put("team", {
        audit_share: audit.valueAsNumber / 100,
        double_share: double.valueAsNumber / 100,
        lease_minutes: lease.valueAsNumber,
      });
      await loadProject();
      fill(outcome, "Saved.");
    } catch (error) {
      fill(outcome, `Not saved. ${error.message}`);
    }
  }
  const node = form(
    "form.card.team",
    save,
    el("h2", "Sharing the work"),
    field("Audit rows, in %", audit, "Drawn at random to measure the model."),
    field("Rows for two people, in %", double, "To measure how well people agree."),
    field("Minutes until left rows return", lease),
    el("div.outcome", el("button", { type: "submit" }, "Save"), outcome),
  );
  node.addEventListener("input", () => fill(outcome));
  return node;
}
