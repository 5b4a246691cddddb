// The rows that this person holds, fetched ahead of need, and the answers that can still be undone.

import { post } from "./api.js";
import { drafts, job } from "./job.js";
import { outbox, sendLabels, sendUndo, unsent } from "./outbox.js";

const [LEAST_AHEAD, MOST_AHEAD] = [24, 120];
const PACE_MS = 6_000; // As many more rows are held as there were answers in this time.
const MOST_HELD = 200; // The server's limit.
const MOST_UNDONE = 200;
const RENEW_MS = 20_000;
const PREPARING_MS = 400;

export const hand = Object.assign(new EventTarget(), { rows: [], done: [], exhausted: false, trouble: null });

let shown = 0;
let changedMeanwhile = null; // While a request is out: the rows on which its answer may be out of date.
let lastAsked = 0;
let lastActive = 0;

/** The view shows the first `count` rows. They stay, whatever the server says, and more are held behind them. */
export function show(count) {
  shown = count;
  topUp();
}

/** Answers are {row: a whole row, label, note}. They are one change, and one undo takes them back. */
export function answer(answers) {
  const change = sendLabels(answers.map(({ row, label, note }) => ({ row: row.row, id: row.id, label, note })));
  hand.done = [...hand.done.slice(1 - MOST_UNDONE), { change, answers, at: Date.now() }];
  drafts.set(answers.map(({ row }) => [row.row, undefined]));
  drop(change);
  topUp();
}

/** Returns the answers that were taken back, whose rows are now first. */
export function undo() {
  const last = hand.done.at(-1);
  if (!last) return [];
  sendUndo(last.change);
  hand.done.pop();
  drop(last.change, last.answers.map(({ row }) => row));
  return last.answers;
}

export function giveBack() {
  // If this fails, the rows return to the pool when their leases end.
  post("release", { person: job.person }).catch(() => {});
  Object.assign(hand, { rows: [], done: [], exhausted: false });
}

export function startHolding() {
  outbox.addEventListener("elsewhere", ({ detail }) => detail.person === job.person && drop(detail));
  outbox.addEventListener("saved", topUp);
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(type, () => (lastActive = Date.now()), { capture: true, passive: true });
  }
  setInterval(topUp, PREPARING_MS);
}

function drop(change, first = []) {
  const gone = new Set(change.answers.map(({ row }) => row));
  for (const row of gone) changedMeanwhile?.add(row);
  hand.rows = [...first, ...hand.rows.filter(({ row }) => !gone.has(row))];
  hand.dispatchEvent(new Event("change"));
}

/** Few for a slow reader, whose rows then follow the latest model, and enough that a fast one never waits. */
function ahead() {
  return Math.min(MOST_AHEAD, LEAST_AHEAD + hand.done.filter(({ at }) => Date.now() - at < PACE_MS).length);
}

/** Leases are renewed only while someone is at the page, so the rows of a tab left open go back to the pool. */
function topUp() {
  if (!shown || changedMeanwhile) return;
  const since = Date.now() - lastAsked;
  const low = hand.rows.length < shown + (ahead() * 2) / 3 && !document.hidden;
  const pause = hand.exhausted || hand.trouble ? 5 * PREPARING_MS : 0;
  if ((low && since >= pause) || (since > RENEW_MS && lastActive > lastAsked)) fetchRows();
}

async function fetchRows() {
  const { person } = job;
  const unsentRows = () => unsent().flatMap((change) => (change.person === person ? change.answers.map(({ row }) => row) : []));
  const unsure = (changedMeanwhile = new Set(unsentRows()));
  try {
    const { rows, exhausted } = await post("hand", { person, n: Math.min(MOST_HELD, shown + ahead() + unsure.size) });
    if (person !== job.person) return;
    const held = new Set(rows.map(({ row }) => row));
    const kept = hand.rows.filter(({ row }, place) => place < shown || held.has(row) || unsure.has(row));
    const known = new Set([...unsure, ...kept.map(({ row }) => row)]);
    Object.assign(hand, { rows: [...kept, ...rows.filter(({ row }) => !known.has(row))], exhausted, trouble: null });
  } catch (error) {
    hand.trouble = error;
  } finally {
    changedMeanwhile = null;
    lastAsked = Date.now();
  }
  hand.dispatchEvent(new Event("change"));
}
