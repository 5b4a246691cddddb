// One row at a time.

import { get } from "../api.js";
import { auditBadge, factBadges, labelChip } from "../chips.js";
import { el, fill, keyButton, openDialog } from "../dom.js";
import { drafts, isAnswer } from "../drafts.js";
import { guidelines } from "../guidelines.js";
import { hand, showFirst } from "../hand.js";
import { job, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { labelControls } from "../label-controls.js";
import { noteInput } from "../note-input.js";
import { sendAnswers } from "../outbox.js";
import { rowCard } from "../row-card.js";
import { undoButton, undoing } from "../undo.js";
import { percent } from "../wording.js";
import { noRows } from "./no-rows.js";
import { tally } from "./tally.js";

const MOST_TOLD = 3; // chances of a guess, and its reasons

export function labelView(root, signal) {
  let row;
  const card = rowCard(leaveField, signal);
  const controls = labelControls(choose, signal, "Save", () => row);
  const title = el("h1", { "aria-live": "polite" });
  const waiting = el("div.waiting");
  const aside = el("p.aside", { role: "status" });
  const note = noteInput(leaveField, () => row);
  const skipButton = keyButton("Skip", "s", () => choose(null));
  const guessButton = keyButton("Guess", "g", toggleGuess);
  const actions = el("div.actions", note, guessButton, skipButton, undoButton(signal));
  const dock = el("div.dock", aside, controls.node, actions);
  const sheet = el(
    "section.card.sheet",
    el("div.bar", title, card.tools),
    guidelines(signal),
    card.node,
    waiting,
    dock,
  );
  let guessing = false;

  function draw() {
    if (!hand.rows.length) fill(waiting, noRows());
    if (row && row.row === hand.rows[0]?.row) return;
    row = hand.rows[0];
    waiting.hidden = Boolean(row);
    for (const node of [card.node, card.tools, controls.node, note, guessButton, skipButton]) node.hidden = !row;
    sheet.dataset.row = row?.row ?? "";
    const about = row && [el("span.quiet", rowName(row)), row.audit && auditBadge(), factBadges(row)];
    fill(title, el("bdi", job.project.target), about);
    fill(aside);
    guessing = false;
    note.value = "";
    if (!row) return;
    guessButton.disabled = row.audit;
    card.show(row);
    card.node.scrollTop = 0;
    showDraft();
  }
  function showDraft() {
    if (!row) return;
    const draft = drafts.get()[row.row];
    controls.reset(draft?.label, draft?.typed);
    note.value = draft?.note ?? "";
    guessing = false;
    tellDraft();
  }
  function tellDraft() {
    const draft = drafts.get()[row?.row];
    if (!guessing) fill(aside, isAnswer(draft) && ["Your draft is ", labelChip(draft.label)]);
  }
  function choose(label) {
    if (row) sendAnswers([{ row, label, note: note.value.trim() }]);
  }
  async function toggleGuess() {
    if (!row) return;
    if (row.audit) return fill(aside, "An audit row measures the model, so its guess stays hidden.");
    guessing = !guessing;
    fill(aside, guessing && "Asking the model…");
    if (!guessing) return;
    const asked = row;
    const words = await get(`rows/${row.row}/guess`).then(guessWords, (error) => error.message);
    if (guessing && row === asked) fill(aside, words);
  }
  function leaveField() {
    root.focus({ preventScroll: true });
    controls.focus();
  }

  fill(root, sheet, tally(signal));
  const commands = { s: () => choose(null), g: toggleGuess, n: () => note.focus(), escape: leaveField };
  bindKeys(document, () => ({ ...controls.commands(), ...card.commands, ...commands }), signal);
  hand.addEventListener("change", draw, { signal });
  drafts.addEventListener("change", () => aside.firstChild && tellDraft(), { signal });
  for (const type of ["undo", "redo"]) undoing.addEventListener(type, showDraft, { signal });
  // A draft may also change in the list of drafts, or in another tab.
  drafts.addEventListener("change", () => (openDialog() || !document.hasFocus()) && showDraft(), { signal });
  draw();
  showFirst(1);
}

function guessWords({ label, chances, reasons }) {
  const odds = chances.slice(0, MOST_TOLD).map(({ name, chance }) => `${name} ${percent(chance)}`);
  const columns = reasons.slice(0, MOST_TOLD).map(({ column }) => column);
  return [
    "The model guesses ",
    labelChip(label),
    odds.length > 0 && el("span", odds.join(" · ")),
    columns.length > 0 && el("span.quiet", `Led by ${columns.join(", ")}`),
  ];
}
