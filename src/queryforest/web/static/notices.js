// Says whether everything is saved, that the server is gone, what it refused, which drafts are out of sight,
// and which keys have moved.

import { connection } from "./api.js";
import { el, fill } from "./dom.js";
import { showDrafts } from "./draft-list.js";
import { drafts } from "./drafts.js";
import { formDrafts } from "./form-drafts.js";
import { hand } from "./hand.js";
import { job, rowName } from "./job.js";
import { keyedClasses } from "./keys.js";
import { discard, outbox, refused, retry, unsent } from "./outbox.js";
import { overtakenNotice } from "./overtaken.js";
import { counted, folded } from "./wording.js";

const MOST_MOVES = 5;

let drawn = "";
let fault = null;
let keys = new Map(); // The class that each key gave when the classes were last seen.

export function startNotices() {
  for (const source of [connection, outbox, drafts, formDrafts, hand]) source.addEventListener("change", draw);
  job.addEventListener("change", tellMovedKeys);
  addEventListener("error", ({ error }) => error && warn(error));
  addEventListener("unhandledrejection", ({ reason }) => warn(reason));
}

export function warn(error) {
  if (error === connection.trouble) return;
  const full = error.name === "QuotaExceededError";
  fault = full
    ? "This browser's storage is full, so that answer was not taken. Free some, and answer again."
    : error.message;
  draw();
}

/** Fingers remember keys, so none may give another class without a word. Settings shows the classes itself. */
function tellMovedKeys() {
  const before = keys;
  keys = new Map(keyedClasses().filter(([key]) => key));
  const moved = [...keys].filter(([key, name]) => before.has(key) && folded(before.get(key)) !== folded(name));
  if (!moved.length || document.body.dataset.view === "settings") return;
  const told = moved.slice(0, MOST_MOVES).map(([key, name]) => `${key.toUpperCase()} now gives "${name}"`);
  const rest = moved.length > MOST_MOVES ? ", and so on" : "";
  warn(new Error(`The classes have changed, and so have their keys: ${told.join(", ")}${rest}.`));
}

function draw() {
  const [waiting, turnedDown] = job.project?.ready ? [unsent(), refused()] : [[], []];
  const count = waiting.reduce((sum, change) => sum + (change.answers.length || 1), 0);
  const trouble = connection.trouble ?? outbox.trouble;
  const drafted = job.project?.ready ? drafts.get() : {};
  const strays = hand.strays.filter((row) => drafted[row]).length;
  const forms = job.project?.ready ? Object.keys(formDrafts.get()).length : 0;
  const [state, text] = savingState(count, trouble, turnedDown.length > 0, Object.keys(drafted).length + forms);
  const saving = document.getElementById("saving");
  saving.dataset.state = state;
  if (saving.textContent !== text)
    fill(saving, state === "drafted" ? el("button", { onclick: goToDrafts, title: "Not saved yet" }, text) : text);

  const content = JSON.stringify([trouble && [trouble.message, count], turnedDown, strays, fault]);
  if (content === drawn) return;
  drawn = content;
  fill(
    document.getElementById("notices"),
    trouble && stalledNotice(trouble, count),
    turnedDown.map(refusalNotice),
    strays > 0 && strayNotice(strays),
    fault && faultNotice(),
  );
}

function goToDrafts() {
  if (Object.keys(drafts.get()).length) showDrafts();
  else location.hash = formDrafts.get().team ? "progress" : "settings";
}

function savingState(unsentAnswers, trouble, anyRefused, drafted) {
  if (unsentAnswers) return trouble ? ["stalled", `${unsentAnswers} unsent`] : ["unsent", "Saving…"];
  if (anyRefused) return ["refused", "Not all saved"];
  return drafted ? ["drafted", counted(drafted, "draft")] : ["saved", "All saved"];
}

function stalledNotice(error, count) {
  const kept = count
    ? `This browser keeps ${counted(count, "unsent answer")}, and sends each once when the page is open and the server is back.`
    : "Answers are kept in this browser, and sent when it is back.";
  return el("div.notice", el("p", el("b", error.message), " ", job.project?.ready ? kept : "Trying again."));
}

function refusalNotice(change) {
  if (change.newer?.length) return overtakenNotice(change);
  const { reversal } = change;
  const again = reversal ? { ...change, reversal: { ...reversal, seen: null } } : change;
  const answers = change.answers.map(
    (each) => `${rowName(each)}: ${each.label ?? "skipped"}${each.note ? ` (${each.note})` : ""}`,
  );
  return el(
    "div.notice.bad",
    el(
      "p",
      el("b", change.route === "undo" ? "Not undone. " : "Not saved. "),
      change.reason,
      el("small", answers.join("; ")),
    ),
    el("button", { onclick: () => retry(again) }, reversal ? "Do it anyway" : "Try again"),
    el("button", { onclick: () => discard(change) }, "Discard"),
  );
}

function strayNotice(count) {
  const rows = count === 1 ? "Its row is" : "Their rows are";
  return el(
    "div.notice",
    el("p", el("b", `${counted(count, "draft")} not saved. `), `${rows} not among those that you are given now.`),
    el("button", { onclick: showDrafts }, "Show drafts"),
  );
}

function faultNotice() {
  const onclick = () => {
    fault = null;
    draw();
  };
  return el("div.notice.bad", el("p", fault), el("button", { onclick }, "Close"));
}
