// Changes that the server has not yet confirmed, kept in localStorage and sent in order.
//
// Each is an item of its own, so two tabs never overwrite each other's. Both may send the same one, and the server
// records a key only once.

import { post, put, randomKey } from "./api.js";
import { drafts } from "./drafts.js";
import { job, recall, remember, storageName } from "./job.js";
import { steps } from "./steps.js";

const BOXES = ["unsent", "refused"];
const RETRY_MS = 1_500;
const MOST_DISCARDED = 200;

/**
 * Fires "change", "saved", and "queued" with each change that joins it, in this tab or another.
 * `trouble` is why sending stalls.
 */
export const outbox = Object.assign(new EventTarget(), { trouble: null });

let sending = false;
let known = null; // The names of the items. The storage also holds the steps, so a key press does not list it anew.

export const unsent = () => items("unsent");
export const refused = () => items("refused");

export function stateOf(change) {
  if (localStorage.getItem(itemName("unsent", change))) return "unsent";
  const lost = localStorage.getItem(itemName("refused", change)) || recall("discarded")?.includes(change.key);
  return lost ? "refused" : "saved";
}

/**
 * Each answer is {row: {row, id}, label, note}, and a label of null is a skip. They take the place of their rows'
 * drafts, and are one step for undo. Throws if they cannot be kept. A review's `seen` is the `change` of the answer
 * that was shown. Any other answer was given with none in sight.
 */
export function sendAnswers(given, review = false, { explored } = {}) {
  const answers = given.map(({ row: { row, id }, label, note, seen }) => ({ row, id, label, note, seen }));
  const change = sendAgain({ route: "labels", person: job.person, answers, review, explored });
  // Typing an answer and saving it are one step.
  const last = steps.last();
  if (last?.run && answers.length === 1 && last.edits[0].row === answers[0].row) steps.back();
  steps.add({ change });
  return change;
}

/** Under a new key, which makes it a new change to the server. */
export function sendAgain(fields) {
  const change = queue({ ...fields, key: randomKey() });
  drafts.set(change.answers.map(({ row }) => [row, undefined]));
  return change;
}

/** Undoes or redoes anybody's change, given as {number, undone, seen, size}. This is a step for undo itself. */
export function sendReversal(reversal, isStep = true) {
  sendAgain({ route: "history", person: job.person, answers: [], reversal });
  if (isStep) steps.add({ reversal });
}

/** Resolves when nothing waits to be sent, or sending has stalled. */
export async function allSent() {
  while (unsent().length && !outbox.trouble)
    await new Promise((resolve) => outbox.addEventListener("change", resolve, { once: true }));
}

export const sendUndo = (change) => queue({ ...change, route: "undo" });

export function retry(change) {
  queue(change);
  localStorage.removeItem(itemName("refused", change));
  announce("change");
}

/** Its key is kept, so that an undo does not ask the server to take back what it never had. */
export function discard(change) {
  localStorage.removeItem(itemName("refused", change));
  if (change.route === "labels")
    remember("discarded", [...(recall("discarded") ?? []), change.key].slice(-MOST_DISCARDED));
  announce("change");
}

export function startSending() {
  addEventListener("storage", ({ key, newValue }) => {
    if (!isItem(key)) return;
    known = null;
    if (newValue && key.startsWith(storageName("unsent"))) announce("queued", JSON.parse(newValue));
    announce("change");
  });
  setInterval(() => {
    known = null;
    flush();
  }, RETRY_MS);
  flush();
}

function queue(fields) {
  const change = { ...fields, place: Math.max(Date.now(), (unsent().at(-1)?.place ?? 0) + 1) };
  localStorage.setItem(itemName("unsent", change), JSON.stringify(change));
  known?.add(itemName("unsent", change));
  announce("queued", change);
  announce("change");
  setTimeout(flush);
  return change;
}

async function flush() {
  if (sending) return;
  sending = true;
  try {
    for (let change; (change = unsent()[0]);) await deliver(change);
    outbox.trouble = null;
  } catch (error) {
    outbox.trouble = error;
  } finally {
    sending = false;
    announce("change");
  }
}

async function deliver(change) {
  const { route, key, person, review, explored, reversal } = change;
  const answers = change.answers.map(({ row, label, note, seen = review ? null : 0 }) => ({ row, label, note, seen }));
  const neverSaved = route === "undo" && stateOf({ route: "labels", key }) === "refused";
  try {
    if (neverSaved) discard({ route: "labels", key });
    else if (reversal)
      await put(`history/${reversal.number}`, { person, undone: reversal.undone, seen: reversal.seen });
    else
      await post(
        route,
        route === "undo" ? { person, key } : { key, project: job.project.key, person, answers, review, explored },
      );
  } catch (error) {
    if (!error.permanent) throw error;
    const refusal = { ...change, reason: error.message, newer: error.newer };
    localStorage.setItem(itemName("refused", change), JSON.stringify(refusal));
  }
  localStorage.removeItem(itemName("unsent", change));
  known?.delete(itemName("unsent", change));
  if (stateOf(change) === "refused") known?.add(itemName("refused", change));
  outbox.trouble = null;
  announce("change");
  announce("saved");
}

const itemName = (box, { route, key }) => storageName(`${box}:${route}:${key}`);

const isItem = (name) => BOXES.some((box) => name?.startsWith(storageName(`${box}:`)));

function items(box) {
  known ??= new Set(Object.keys(localStorage).filter(isItem));
  const names = [...known].filter((name) => name.startsWith(storageName(`${box}:`)));
  const changes = names.map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
  return changes.sort((one, other) => one.place - other.place);
}

const announce = (type, detail) => outbox.dispatchEvent(new CustomEvent(type, { detail }));
