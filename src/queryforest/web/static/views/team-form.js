// How the work is shared out. The settings are the project's, and hold for everyone.

import { put } from "../api.js";
import { el, field, fill, form } from "../dom.js";
import { formDrafts } from "../form-drafts.js";
import { job, loadProject } from "../job.js";
import { fromPercent, inPercent } from "../wording.js";

const asTyped = (team) => [inPercent(team.audit_share), inPercent(team.double_share), team.lease_minutes];

export function teamForm(signal) {
  const number = (limits) => el("input", { type: "number", required: true, step: "any", ...limits });
  const share = () => number({ min: 0, max: 100 });
  const inputs = [share(), share(), number({ min: Math.min(1, job.project.team.lease_minutes) })];
  const [audit, double, lease] = inputs;
  const outcome = el("span", { role: "status" });
  const discardButton = el("button.plain", { onclick: discard }, "Discard");
  const choice = el("div.choice", { role: "alert" });
  let draft = formDrafts.get().team; // The fields' texts, and the settings that they were typed over.
  let seen;

  /** Until something is typed, the form follows what others save. */
  function show() {
    seen = draft?.seen ?? job.project.team;
    (draft?.texts ?? asTyped(seen)).forEach((text, place) => {
      if (inputs[place].value !== String(text)) inputs[place].value = text;
    });
    discardButton.hidden = !draft;
  }
  function keep(typed, said) {
    formDrafts.set("team", (draft = typed));
    discardButton.hidden = !draft;
    fill(choice);
    fill(outcome, said);
  }
  function discard() {
    keep(undefined);
    show();
    audit.focus();
  }
  async function save(over = seen) {
    const [audit_share, double_share] = [audit, double].map((input) => fromPercent(input.value));
    try {
      await put("team", { audit_share, double_share, lease_minutes: lease.valueAsNumber, seen: over });
      await loadProject();
      keep(undefined, "Saved.");
      show();
    } catch (error) {
      if (error.status !== 409) return fill(outcome, `Not saved. ${error.message}`);
      await loadProject();
      offer(job.project.team);
    }
  }
  function offer(theirs) {
    const [audited, doubled, minutes] = asTyped(theirs);
    const now = `They are now ${audited}% audit rows, ${doubled}% for two people, and ${minutes} minutes.`;
    fill(outcome);
    fill(
      choice,
      el("p", el("b", "Not saved. "), `These settings were changed elsewhere in the meantime. ${now}`),
      el("button", { onclick: () => save(theirs) }, "Use mine"),
      el("button", { onclick: discard }, "Keep those"),
    );
  }
  const node = form(
    "form.card.team",
    save,
    el("h2", "Sharing the work"),
    field("Audit rows, in %", audit, "Drawn at random to measure the model."),
    field("Rows for two people, in %", double, "To measure how well people agree."),
    field("Minutes that rows stay reserved", lease, "If a person is away for longer, their rows go to others."),
    choice,
    el("div.outcome", el("button", { type: "submit" }, "Save"), discardButton, outcome),
  );
  node.addEventListener("input", () => keep({ seen, texts: inputs.map(({ value }) => value) }, "Not saved yet."));
  job.addEventListener("change", () => draft || show(), { signal });
  show();
  fill(outcome, draft && "Not saved yet.");
  return node;
}
