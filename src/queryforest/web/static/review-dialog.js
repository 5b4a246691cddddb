// Opens a row with the answer that it has at present, and sends the new answer as a review of that one.

import { get } from "./api.js";
import { labelChip } from "./chips.js";
import { el } from "./dom.js";
import { job } from "./job.js";
import { warn } from "./notices.js";
import { allSent, sendAnswers } from "./outbox.js";
import { openRow } from "./row-dialog.js";

/** `why` is shown above the row. `answered` is called once the answer is kept. */
export async function reviewRow(position, why, signal, answered = () => {}) {
  const found = await fetchRow(position).catch(warn);
  if (!found || signal.aborted) return;
  const [row, { entries }] = found;
  const now = entries.find(({ state }) => state === "counts");
  const earlier = entries.filter(({ state, note }) => state === "replaced" && note && note !== now?.note);
  const about = [
    now && el("span", "Now ", labelChip(now.label), " by ", el("bdi", now.person)),
    why && el("span.why", why),
    earlier.map(({ person, note }) => el("span.noted", el("bdi", person), " noted ", el("q", { dir: "auto" }, note))),
  ];
  const seen = now?.change ?? 0;
  const start = { label: now?.label ?? undefined, note: now?.note ?? "", review: Boolean(now), seen };
  openRow(row, { ...start, about, start }, ({ label, note }) => {
    sendAnswers([{ row, label, note, seen }], start.review);
    answered();
  });
}

async function fetchRow(row) {
  await allSent(); // Or this person's own last answer would be missing.
  return Promise.all([get(`rows/${row}`), get("history", { row, every: true, viewer: job.person })]);
}
