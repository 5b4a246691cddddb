// The rows that this person holds, fetched ahead of need.

import { post } from "./api.js";
import { drafts } from "./drafts.js";
import { job } from "./job.js";
import { positions } from "./lists.js";
import { outbox, unsent } from "./outbox.js";

const LEAST_AHEAD = 24;
const MOST_AHEAD = 120;
const PACE_MS = 6_000; // As many more rows are held as there were answers in this time.
const MOST_HELD = 200; // The server's limit.
const MOST_ANSWERED = 200;
const RENEW_MS = 20_000;
const PREPARING_MS = 400;

/** `strays` are the rows that had a draft when the server was last asked, and that it did not hand over. */
export const hand = Object.assign(new EventTarget(), { rows: [], strays: [], exhausted: false, trouble: null });

const answered = new Map(); // The latest rows that left the hand, with the time, so that an undo shows them at once.
const awaited = new Set(); // Undone rows that are not among those. They go first if the server hands them back.
let shown = 0;
let changedMeanwhile = null; // While a request is out: the rows on which its answer may be out of date.
let lastAsked = 0;
let lastActive = 0;

/** The view shows the first `count` rows. They stay, whatever the server says, and more are held behind them. */
export function showFirst(count) {
  shown = count;
  topUp();
}

export function releaseRows() {
  // If this fails, the rows return to the pool when their leases end.
  post("release", { person: job.person }).catch(() => {});
  Object.assign(hand, { rows: [], strays: [], exhausted: false });
  answered.clear();
  awaited.clear();
}

export function startHolding() {
  outbox.addEventListener("queued", ({ detail }) => detail.person === job.person && follow(detail));
  outbox.addEventListener("saved", topUp);
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(type, () => (lastActive = Date.now()), { capture: true, passive: true });
  }
  setInterval(topUp, PREPARING_MS);
}

function follow({ route, answers, review }) {
  const changed = new Set(positions(answers));
  const first = [];
  for (const row of changed) {
    changedMeanwhile?.add(row);
    if (route !== "undo" || review) continue;
    if (answered.has(row)) first.push(answered.get(row).row);
    else awaited.add(row);
    answered.delete(row);
  }
  if (route !== "undo")
    for (const row of hand.rows) if (changed.has(row.row)) answered.set(row.row, { row, at: Date.now() });
  for (const row of answered.keys()) {
    if (answered.size <= MOST_ANSWERED) break;
    answered.delete(row);
  }
  hand.rows = [...first, ...hand.rows.filter(({ row }) => !changed.has(row))];
  hand.dispatchEvent(new Event("change"));
  topUp();
}

/** Few for a slow reader, whose rows then follow the latest model, and enough that a fast one never waits. */
function ahead() {
  const since = Date.now() - PACE_MS;
  return Math.min(MOST_AHEAD, LEAST_AHEAD + [...answered.values()].filter(({ at }) => at > since).length);
}

/** Leases are renewed only while someone is at the page, so the rows of a tab left open go back to the pool. */
function topUp() {
  if (!shown || changedMeanwhile) return;
  const since = Date.now() - lastAsked;
  const low = hand.rows.length < shown + (ahead() * 2) / 3 && !document.hidden;
  const pause = hand.exhausted || hand.trouble ? 5 * PREPARING_MS : 0;
  const back = awaited.size > 0 && !unsent().length;
  if (((low || back) && since >= pause) || (since > RENEW_MS && lastActive > lastAsked)) fetchRows();
}

async function fetchRows() {
  const { person } = job;
  const own = unsent().filter((change) => change.person === person);
  const unsure = new Set(own.flatMap((change) => positions(change.answers)));
  changedMeanwhile = unsure;
  const drafted = Object.entries(drafts.get()).flatMap(([row, draft]) =>
    draft.review || draft.explored ? [] : [Number(row)],
  );
  try {
    const n = Math.min(MOST_HELD, shown + ahead() + unsure.size);
    const { rows, exhausted } = await post("hand", { person, n, drafted: drafted.slice(0, MOST_HELD) });
    if (person !== job.person) return;
    const held = new Set(positions(rows));
    const kept = hand.rows.filter(({ row }, place) => place < shown || held.has(row) || unsure.has(row));
    const known = new Set([...unsure, ...positions(kept)]);
    const fresh = rows.filter(({ row }) => !known.has(row));
    const [first, last] = [true, false].map((side) => fresh.filter(({ row }) => awaited.has(row) === side));
    for (const row of awaited) if (!unsure.has(row)) awaited.delete(row);
    const strays = drafted.filter((row) => !held.has(row) && !known.has(row));
    Object.assign(hand, { rows: [...first, ...kept, ...last], strays, exhausted, trouble: null });
  } catch (error) {
    hand.trouble = error;
  } finally {
    changedMeanwhile = null;
    lastAsked = Date.now();
  }
  hand.dispatchEvent(new Event("change"));
}
