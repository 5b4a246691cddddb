// The rows that this person holds, fetched ahead of need, and the changes that can still be undone.

import { post } from "./api.js";
import { drafts } from "./drafts.js";
import { job } from "./job.js";
import { positions } from "./lists.js";
import { outbox, sendAnswers, sendUndo, unsent } from "./outbox.js";

const LEAST_AHEAD = 24;
const MOST_AHEAD = 120;
const PACE_MS = 6_000; // As many more rows are held as there were answers in this time.
const MOST_HELD = 200; // The server's limit.
const MOST_UNDONE = 200;
const RENEW_MS = 20_000;
const PREPARING_MS = 400;

export const hand = Object.assign(new EventTarget(), { rows: [], changes: [], exhausted: false, trouble: null });

let shown = 0;
let changedMeanwhile = null; // While a request is out: the rows on which its answer may be out of date.
let lastAsked = 0;
let lastActive = 0;

/** The view shows the first `count` rows. They stay, whatever the server says, and more are held behind them. */
export function showFirst(count) {
  shown = count;
  topUp();
}

/** The answers, as `sendAnswers` takes them, are one change, and one undo takes them back. */
export function giveAnswers(answers) {
  const change = sendAnswers(answers);
  hand.changes = [...hand.changes.slice(1 - MOST_UNDONE), { change, answers, at: Date.now() }];
  drafts.set(answers.map(({ row }) => [row.row, undefined]));
  drop(change);
  topUp();
}

/** Returns the answers that were taken back, whose rows are now first. */
export function undoLast() {
  const last = hand.changes.at(-1);
  if (!last) return [];
  sendUndo(last.change);
  hand.changes.pop();
  drop(
    last.change,
    last.answers.map(({ row }) => row),
  );
  return last.answers;
}

export function releaseRows() {
  // If this fails, the rows return to the pool when their leases end.
  post("release", { person: job.person }).catch(() => {});
  Object.assign(hand, { rows: [], changes: [], exhausted: false });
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
  const gone = new Set(positions(change.answers));
  for (const row of gone) changedMeanwhile?.add(row);
  hand.rows = [...first, ...hand.rows.filter(({ row }) => !gone.has(row))];
  hand.dispatchEvent(new Event("change"));
}

/** Few for a slow reader, whose rows then follow the latest model, and enough that a fast one never waits. */
function ahead() {
  return Math.min(MOST_AHEAD, LEAST_AHEAD + hand.changes.filter(({ at }) => Date.now() - at < PACE_MS).length);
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
  const own = unsent().filter((change) => change.person === person);
  const unsure = new Set(own.flatMap((change) => positions(change.answers)));
  changedMeanwhile = unsure;
  try {
    const { rows, exhausted } = await post("hand", { person, n: Math.min(MOST_HELD, shown + ahead() + unsure.size) });
    if (person !== job.person) return;
    const held = new Set(positions(rows));
    const kept = hand.rows.filter(({ row }, place) => place < shown || held.has(row) || unsure.has(row));
    const known = new Set([...unsure, ...positions(kept)]);
    Object.assign(hand, { rows: [...kept, ...rows.filter(({ row }) => !known.has(row))], exhausted, trouble: null });
  } catch (error) {
    hand.trouble = error;
  } finally {
    changedMeanwhile = null;
    lastAsked = Date.now();
  }
  hand.dispatchEvent(new Event("change"));
}
