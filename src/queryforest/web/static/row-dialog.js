// A whole row in a dialog, to answer or to correct.

import { auditBadge, factBadges } from "./chips.js";
import { dialog, el, keyButton, openDialog } from "./dom.js";
import { drafts } from "./drafts.js";
import { rowName } from "./job.js";
import { bindKeys } from "./keys.js";
import { labelControls } from "./label-controls.js";
import { noteInput } from "./note-input.js";
import { rowCard } from "./row-card.js";

/**
 * Calls `take({label, note})` if the person answers. Until then, what they type is the row's draft, which begins as
 * `start`. `about` is shown above the row. A review cannot be skipped, since that would take the row's label away.
 */
export function openRow(row, { label = null, note = "", about = null, start = {} }, take) {
  if (openDialog()) return;
  const life = new AbortController();
  const card = rowCard(leaveField, life.signal);
  const controls = labelControls(choose, life.signal, "Save", () => row, start);
  const noteField = noteInput(leaveField, () => row, start);
  const draft = drafts.get()[row.row];
  const pass = start.review ? () => node.close() : () => choose(null);
  noteField.value = draft?.note ?? note ?? "";
  card.show(row);
  const node = dialog(
    rowName(row),
    el("div.bar.about", el("p", row.audit && auditBadge(), factBadges(row), about), card.tools),
    card.node,
    el(
      "div.dock",
      controls.node,
      el("div.actions", noteField, keyButton(start.review ? "Not now" : "Skip", "s", pass)),
    ),
  );
  node.classList.add("row-dialog");
  node.addEventListener("close", () => life.abort());
  bindKeys(node, () => ({
    ...controls.commands(),
    ...card.commands,
    s: pass,
    n: () => noteField.focus(),
  }));
  controls.reset(draft?.label ?? label, draft?.typed);

  function leaveField() {
    node.focus();
    controls.focus();
  }
  function choose(chosen) {
    node.close();
    take({ label: chosen, note: noteField.value.trim() });
  }
}
