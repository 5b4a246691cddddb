// One row at a time.

import { answerControls, labelChip } from "../answer-controls.js";
import { get } from "../api.js";
import { el, fill, keyButton } from "../dom.js";
import { answer, hand, show, undo } from "../hand.js";
import { drafts, job, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { auditBadge, rowCard } from "../row-card.js";
import { noteInput } from "../row-dialog.js";
import { percent } from "../words.js";
import { tally } from "./tally.js";
import { noRows } from "./waiting.js";

export function labelView(root, signal) {
  let row;
  const card = rowCard(leaveField, signal);
  const controls = answerControls(choose, signal);
  const title = el("h1", { "aria-live": "polite" });
  const waiting = el("div.waiting");
  const aside = el("p.aside", { role: "status" });
  const note = noteInput(leaveField);
  const skip = keyButton("Skip", "s", () => choose(null));
  const back = keyButton("Undo", "u", takeBack);
  const guess = keyButton("Guess", "g", toggleGuess);
  const dock = el("div.dock", aside, controls.node, el("div.actions", note, guess, skip, back));
  const sheet = el("section.card.sheet", el("div.bar", title, card.tools), card.node, waiting, dock);
  let guessing = false;

  function draw() {
    back.disabled = !hand.done.length;
    if (!hand.rows.length) fill(waiting, noRows());
    if (row && row.row === hand.rows[0]?.row) return;
    row = hand.rows[0];
    waiting.hidden = Boolean(row);
    card.node.hidden = card.tools.hidden = controls.node.hidden = note.hidden = guess.hidden = skip.hidden = !row;
    sheet.dataset.row = row?.row ?? "";
    fill(title, el("bdi", job.project.target), row && [el("span.quiet", rowName(row)), row.audit && auditBadge()]);
    fill(aside);
    guessing = false;
    note.value = "";
    if (!row) return;
    guess.disabled = row.audit;
    card.show(row);
    card.node.scrollTop = 0;
    const draft = drafts.get()[row.row];
    controls.reset(draft?.label);
    if (!draft) return;
    note.value = draft.note;
    fill(aside, "Your draft in the grid is ", labelChip(draft.label));
  }
  function choose(label) {
    if (row) answer([{ row, label, note: note.value.trim() }]);
  }
  function takeBack() {
    const [first] = undo();
    if (!first) return;
    note.value = first.note;
    controls.reset(first.label);
    fill(aside, "Undone. It was ", labelChip(first.label));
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
  const own = { s: () => choose(null), u: takeBack, g: toggleGuess, n: () => note.focus(), escape: leaveField };
  bindKeys(document, () => ({ ...controls.commands(), ...card.commands, ...own }), signal);
  hand.addEventListener("change", draw, { signal });
  draw();
  show(1);
}

function guessWords({ label, chances, reasons }) {
  const odds = chances.slice(0, 3).map(({ name, chance }) => `${name} ${percent(chance)}`).join(" · ");
  const why = reasons.length > 0 && el("span.quiet", `Led by ${reasons.slice(0, 3).map(({ column }) => column).join(", ")}`);
  return ["The model guesses ", labelChip(label), odds && el("span", odds), why];
}
