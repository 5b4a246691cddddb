// A whole row in a dialog, to answer or to correct.

import { auditBadge } from "./chips.js";
import { dialog, el, keyButton, openDialog } from "./dom.js";
import { rowName } from "./job.js";
import { bindKeys } from "./keys.js";
import { labelControls } from "./label-controls.js";
import { noteInput } from "./note-input.js";
import { rowCard } from "./row-card.js";

/** Calls `take({label, note})` if the person answers. `about` is shown above the row. */
export function openRow(row, { label = null, note = "", about = null }, take) {
  if (openDialog()) return;
  const life = new AbortController();
  const card = rowCard(leaveField, life.signal);
  const controls = labelControls(choose, life.signal);
  const noteField = noteInput(leaveField);
  noteField.value = note ?? "";
  card.show(row);
  const node = dialog(
    rowName(row),
    el("div.bar.about", el("p", row.audit && auditBadge(), about), card.tools),
    card.node,
    el(
      "div.dock",
      controls.node,
      el(
        "div.actions",
        noteField,
        keyButton("Skip", "s", () => choose(null)),
      ),
    ),
  );
  node.classList.add("row-dialog");
  node.addEventListener("close", () => life.abort());
  bindKeys(node, () => ({
    ...controls.commands(),
    ...card.commands,
    s: () => choose(null),
    n: () => noteField.focus(),
  }));
  controls.reset(label);

  function leaveField() {
    node.focus();
    controls.focus();
  }
  function choose(chosen) {
    node.close();
    take({ label: chosen, note: noteField.value.trim() });
  }
}
