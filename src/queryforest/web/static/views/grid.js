// A batch at once. Answers are drafts, kept in this browser, until they are saved as one change.

import { columnChoice } from "../column-choice.js";
import { el, fill, keyButton, openDialog, scroller, select } from "../dom.js";
import { drafts, editDrafts, isAnswer } from "../drafts.js";
import { guidelines } from "../guidelines.js";
import { hand, showFirst } from "../hand.js";
import { isRegression, isTags, job, recall, remember, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { labelControls } from "../label-controls.js";
import { positions, sameNumbers } from "../lists.js";
import { noteInput } from "../note-input.js";
import { sendAnswers } from "../outbox.js";
import { openRow } from "../row-dialog.js";
import { undoButton, undoing } from "../undo.js";
import { amount, counted, whole } from "../wording.js";
import { gridTable } from "./grid-table.js";
import { noRows } from "./no-rows.js";

const SIZES = [10, 20, 50, 100];
const COLUMNS_AT_FIRST = 30;
const MOST_COLUMNS = 60; // at a time. A browser takes seconds to lay out a table of 50,000 cells.

export function gridView(root, signal) {
  let size = recall("batch") ?? SIZES[1];
  let rows = [];
  let current = 0;
  const table = gridTable(go, openCurrent);
  const choice = columnChoice(COLUMNS_AT_FIRST, build, stay, signal, MOST_COLUMNS);
  const controls = labelControls(choose, signal, "Set", () => rows[current]);
  const note = noteInput(stay, () => rows[current]);
  const sums = el("p.grid-sums");
  const count = el("span.quiet");
  const spoken = el("p.unseen", { role: "status" });
  const waiting = el("div.waiting");
  const scroll = scroller("div.grid-scroll", "The batch", table.node, choice.more);
  const sizes = select(
    { "aria-label": "Rows in a batch", onchange: resize },
    SIZES.map((each) => [each, `${each} rows`]),
    size,
  );
  const fillButton = keyButton("Fill down", "Shift+D", fillDown);
  const saveButton = keyButton(el("span"), isRegression() || isTags() ? "Shift+Enter" : "Enter", save);
  saveButton.classList.add("primary", "push");
  fillButton.title = "Give the nearest answer above to the rows below that have none";
  const forRows = [
    note,
    keyButton("Skip", "s", () => choose(null)),
    keyButton("Clear", "x", clear),
    keyButton("View", "v", openCurrent),
    fillButton,
  ];

  function drafted() {
    const all = drafts.get();
    return rows.map(({ row }) => all[row]);
  }
  function answers() {
    return drafted().map((draft) => (isAnswer(draft) ? draft : undefined));
  }
  function follow() {
    const next = hand.rows.slice(0, size);
    if (!next.length) fill(waiting, noRows());
    waiting.hidden = next.length > 0;
    for (const node of [scroll, controls.node, saveButton, ...forRows]) node.hidden = !next.length;
    if (sameNumbers(positions(next), positions(rows))) return mark();
    const place = positions(next).indexOf(rows[current]?.row);
    [rows, current] = [next, Math.max(0, place)];
    build();
    if (place < 0) move(answers().indexOf(undefined));
  }
  function build() {
    table.build(rows, choice.chosen());
    sum();
    mark();
  }
  function sum() {
    const { labelled, cost } = job.project;
    const batch = rows.reduce((total, row) => total + row.cost, 0);
    const costs = cost && [" · ", el("b", amount(cost.spent)), " spent · this batch costs ", el("b", amount(batch))];
    fill(sums, el("b", whole(labelled)), ` of ${counted(job.project.rows, "row")} labelled`, costs);
  }
  function mark() {
    const given = answers();
    const answered = given.filter(Boolean).length;
    table.mark(drafted(), current);
    count.textContent = rows.length ? `${answered} of ${rows.length} answered${answered ? ", not yet saved" : ""}` : "";
    count.classList.toggle("drafted", answered > 0);
    saveButton.firstChild.textContent = answered ? `Save ${counted(answered, "row")}` : "Save";
    saveButton.disabled = !answered;
    fillButton.disabled = !given.slice(0, current + 1).some(Boolean) || given.slice(current).every(Boolean);
  }
  function move(place) {
    if (!rows.length) return;
    current = Math.max(0, Math.min(rows.length - 1, place));
    const draft = drafted()[current];
    mark();
    table.reveal(current);
    spoken.textContent = `${rowName(rows[current])}, ${isAnswer(draft) ? (draft.label ?? "skipped") : "no answer"}`;
    scroll.focus({ preventScroll: true });
    note.value = draft?.note ?? "";
    controls.reset(draft?.label, draft?.typed);
  }
  function stay() {
    move(current);
  }
  /** A text that is no number is put right before its row is left. */
  function go(place) {
    if (controls.check()) move(place);
  }
  function edit(draft, next) {
    if (!rows.length) return;
    editDrafts([[rows[current], draft]]);
    move(next);
  }
  function choose(label, text = drafted()[current]?.note ?? "") {
    edit({ label, note: text }, current + 1);
  }
  function clear() {
    edit(undefined, current);
  }
  function fillDown() {
    const given = drafted();
    const above = given.slice(0, current + 1).findLast(isAnswer);
    if (!controls.check() || !above) return;
    const isOpen = (place) => place >= current && !isAnswer(given[place]) && !given[place]?.typed;
    editDrafts(rows.flatMap((row, place) => (isOpen(place) ? [[row, { ...given[place], label: above.label }]] : [])));
    stay();
  }
  function openCurrent() {
    if (!rows.length) return;
    openRow(rows[current], drafted()[current] ?? {}, (answer) => choose(answer.label, answer.note));
    openDialog().addEventListener("close", stay, { signal });
  }
  function save() {
    const unclear = drafted().findIndex((draft) => draft?.typed);
    if (unclear >= 0) move(unclear);
    if (!controls.check()) return;
    const given = answers().flatMap((draft, place) => (draft ? [{ row: rows[place], ...draft }] : []));
    if (!given.length) return;
    sendAnswers(given);
    move(0);
  }
  function showStep({ detail: [first] }) {
    const place = positions(rows).indexOf(first);
    move(place < 0 ? current : place);
  }
  function resize() {
    size = Number(sizes.value);
    remember("batch", size);
    showFirst(size);
    follow();
    stay();
  }

  const title = el("h1", el("bdi", job.project.target), count);
  const dock = el("div.dock", controls.node, el("div.actions", forRows, undoButton(signal), saveButton));
  fill(
    root,
    el(
      "section.card.sheet",
      el("div.bar", title, el("div.grid-tools", choice.tools, sizes)),
      sums,
      guidelines(signal),
      scroll,
      waiting,
      dock,
      spoken,
    ),
  );
  const commands = {
    arrowdown: () => go(current + 1),
    arrowup: () => go(current - 1),
    home: () => go(0),
    end: () => go(rows.length),
    s: () => choose(null),
    x: clear,
    backspace: clear,
    delete: clear,
    v: openCurrent,
    n: () => note.focus(),
    "shift+d": fillDown,
    "shift+enter": save,
    enter: save,
    escape: stay,
  };
  bindKeys(document, () => ({ ...choice.commands, ...commands, ...controls.commands() }), signal);
  hand.addEventListener("change", follow, { signal });
  drafts.addEventListener("change", mark, { signal });
  job.addEventListener("change", sum, { signal });
  for (const type of ["undo", "redo"]) undoing.addEventListener(type, showStep, { signal });
  follow();
  showFirst(size);
}
