// Undo and redo, for every view: the keys, the buttons, and the notice that says what they did.

import { labelChip } from "./chips.js";
import { el, fill, keyButton, openDialog } from "./dom.js";
import { drafts, isAnswer } from "./drafts.js";
import { rowName } from "./job.js";
import { bindKeys } from "./keys.js";
import { positions } from "./lists.js";
import { outbox, sendAgain, sendReversal, sendUndo, stateOf } from "./outbox.js";
import { steps } from "./steps.js";
import { counted } from "./wording.js";

const SHOWN_MS = 10_000;
const DOUBLE_CLICK_MS = 500;

/** Fires "undo" and "redo", with the positions of the step's rows, for a view to move there. */
export const undoing = new EventTarget();

const notice = el("div.toast", { id: "undone", role: "status" });
let fading = 0;
let addedAt = 0;

/** Takes back this person's last step. Answers that were sent become drafts. */
function undo() {
  const step = steps.last();
  if (!step) return say("There is nothing to undo.");
  const { change, edits = [], reversal } = step;
  if (reversal) sendReversal({ ...reversal, undone: !reversal.undone }, false);
  if (change) {
    const kind = { review: change.review || undefined, explored: change.explored };
    drafts.set(change.answers.map(({ row, ...answer }) => [row, { ...answer, note: answer.note ?? "", ...kind }]));
    sendUndo(change);
  } else drafts.set(edits.map(({ row, before }) => [row, before]));
  steps.back();
  const kept = change && (change.answers.length > 1 ? " The answers are kept as drafts." : " It is kept as a draft.");
  say([words(step, "undone"), kept], keyButton("Redo", "Shift+U", redo));
  announce("undo", step);
}

function redo() {
  const step = steps.undone();
  if (!step) return say("There is nothing to redo.");
  if (step.reversal) sendReversal(step.reversal, false);
  if (step.edits) drafts.set(step.edits.map(({ row, after }) => [row, after]));
  steps.forward(step.change ? { change: sendAgain(step.change) } : step);
  say(words(step, "redone"), keyButton("Undo", "u", undo));
  announce("redo", step);
}

/** For a view's own Undo. In a view without one, the notice offers it after each change. */
export function undoButton(signal) {
  const button = keyButton("Undo", "u", undo);
  const draw = () => (button.disabled = !steps.canUndo());
  button.classList.add("undo");
  steps.addEventListener("change", draw, { signal });
  draw();
  return button;
}

export function startUndoing() {
  document.body.append(notice);
  bindKeys(document, () => ({ u: undo, "shift+u": redo }));
  addEventListener("keydown", onShortcut);
  addEventListener("click", dropSecondClick, { capture: true });
  outbox.addEventListener("saved", () => {
    const change = steps.last()?.change;
    if (change && stateOf(change) === "refused") fill(notice); // The refusal has a notice of its own.
  });
  steps.addEventListener("add", ({ detail: step }) => {
    addedAt = Date.now();
    if (!step.edits && !document.querySelector("main .undo")) say(words(step, "entered"), keyButton("Undo", "u", undo));
    else if (notice.firstChild) fill(notice);
  });
}

/** Ctrl Z, unless a field has text of its own to undo. */
function onShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.key?.toLowerCase() !== "z") return;
  if (openDialog() || event.target.matches("input:not(.number:placeholder-shown), textarea")) return;
  event.preventDefault();
  if (!event.repeat) (event.shiftKey ? redo : undo)();
}

/** The first click of a double click gave an answer, so the second would land on a row that nobody has seen. */
function dropSecondClick(event) {
  if (event.detail < 2 || Date.now() - addedAt > DOUBLE_CLICK_MS) return;
  event.preventDefault();
  event.stopPropagation();
}

function words({ change, edits, reversal }, verb) {
  const off = reversal?.undone !== (verb === "undone");
  if (reversal) return el("b", `${counted(reversal.size, "answer")} ${off ? "undone" : "brought back"}.`);
  const all = change?.answers ?? edits;
  if (all.length > 1 && change) return el("b", `${counted(all.length, "row")} ${verb}.`);
  if (all.length > 1) return el("b", `${all[0].after ? "" : "Discarding "}${counted(all.length, "draft")} ${verb}.`);
  const [{ before, after }] = all;
  const answer = change ? all[0] : after;
  const noted = !change && after && after.note !== (before?.note ?? "") && after.label === before?.label;
  const what = change ? (change.review ? "Correction" : "Answer") : noted ? "Note" : after ? "Draft" : "Discarding";
  const label = !noted && isAnswer(answer) && [", ", labelChip(answer.label)];
  return [el("b", `${what} ${verb}: `), el("bdi", rowName(all[0])), label, "."];
}

function say(text, button) {
  fill(notice, el("p", text), button);
  clearTimeout(fading);
  fading = setTimeout(() => notice.matches(":hover, :focus-within") || fill(notice), SHOWN_MS);
}

function announce(type, { change, edits = [] }) {
  undoing.dispatchEvent(new CustomEvent(type, { detail: positions(change?.answers ?? edits) }));
}
