// A batch at once. Answers are drafts, kept in this browser, until they are saved as one change.

import { columnChoice } from "../column-choice.js";
import { el, fill, keyButton, select } from "../dom.js";
import { drafts, editDrafts, isAnswer } from "../drafts.js";
import { hand, showFirst } from "../hand.js";
import { isRegression, job, recall, remember, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { labelControls } from "../label-controls.js";
import { positions, sameNumbers } from "../lists.js";
import { sendAnswers } from "../outbox.js";
import { openRow } from "../row-dialog.js";
import { undoButton, undoing } from "../undo.js";
import { counted } from "../wording.js";
import { gridTable } from "./grid-table.js";
import { noRows } from "./no-rows.js";

const SIZES = [10, 20, 50, 100];
const COLUMNS_AT_FIRST = 30;

export function gridView(root, signal) {
  let size = recall("batch") ?? SIZES[1];
  let rows = [];
  let current = 0;
  const table = gridTable(move, openCurrent);
  const choice = columnChoice(COLUMNS_AT_FIRST, build, () => move(current), signal);
  const controls = labelControls(choose, signal, "Set");
  const count = el("span.quiet");
  const spoken = el("p.unseen", { role: "status" });
  const waiting = el("div.waiting");
  const scroller = el(
    "div.grid-scroll",
    { tabindex: 0, role: "group", "aria-label": "The batch" },
    table.node,
    choice.more,
  );
  const sizes = select(
    { "aria-label": "Rows in a batch", onchange: resize },
    SIZES.map((each) => [each, `${each} rows`]),
    size,
  );
  const fillButton = keyButton("Fill down", "Shift+D", fillDown);
  const saveButton = keyButton(el("span"), isRegression() ? "Shift+Enter" : "Enter", save);
  saveButton.classList.add("primary", "push");
  fillButton.title = "Give the nearest answer above to the rows below that have none";
  const forRows = [
    keyButton("Skip", "s", () => choose(null)),
    keyButton("Clear", "x", clear),
    keyButton("View", "v", openCurrent),
    fillButton,
  ];

  function answers() {
    const all = drafts.get();
    return rows.map(({ row }) => (isAnswer(all[row]) ? all[row] : undefined));
  }
  function follow() {
    const next = hand.rows.slice(0, size);
    if (!next.length) fill(waiting, noRows());
    waiting.hidden = next.length > 0;
    for (const node of [scroller, controls.node, saveButton, ...forRows]) node.hidden = !next.length;
    if (sameNumbers(positions(next), positions(rows))) return mark();
    const stay = next.findIndex(({ row }) => row === rows[current]?.row);
    rows = next;
    build();
    if (stay < 0) move(Math.max(0, answers().indexOf(undefined)));
    else if (stay !== current) move(stay);
  }
  function build() {
    table.build(rows, choice.chosen());
    mark();
  }
  function mark() {
    const given = answers();
    const answered = given.filter(Boolean).length;
    table.mark(given, current);
    count.textContent = rows.length ? `${answered} of ${rows.length} answered${answered ? ", not yet saved" : ""}` : "";
    count.classList.toggle("drafted", answered > 0);
    saveButton.firstChild.textContent = answered ? `Save ${counted(answered, "row")}` : "Save";
    saveButton.disabled = !answered;
    fillButton.disabled = !given.slice(0, current + 1).some(Boolean) || given.slice(current).every(Boolean);
  }
  function move(place) {
    if (!rows.length) return;
    current = Math.max(0, Math.min(rows.length - 1, place));
    const given = answers()[current];
    mark();
    table.reveal(current);
    spoken.textContent = `${rowName(rows[current])}, ${given ? (given.label ?? "skipped") : "no answer"}`;
    scroller.focus({ preventScroll: true });
    controls.reset(given?.label);
  }
  function edit(chosen, draft, next) {
    if (!rows.length) return;
    editDrafts(chosen.map((row) => [row, draft]));
    move(next);
  }
  function choose(label, note = drafts.get()[rows[current]?.row]?.note ?? "") {
    edit([rows[current]], { label, note }, current + 1);
  }
  function clear() {
    edit([rows[current]], undefined, current);
  }
  function fillDown() {
    const given = answers();
    const above = given.slice(0, current + 1).findLast(Boolean);
    if (above)
      edit(
        rows.filter((row, place) => place >= current && !given[place]),
        { label: above.label, note: "" },
        current,
      );
  }
  function openCurrent() {
    if (rows.length) openRow(rows[current], answers()[current] ?? {}, ({ label, note }) => choose(label, note));
  }
  function save() {
    if (!controls.settle()) return;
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
  }

  const title = el("h1", el("bdi", job.project.target), count);
  const dock = el("div.dock", controls.node, el("div.actions", forRows, undoButton(signal), saveButton));
  fill(
    root,
    el(
      "section.card.sheet",
      el("div.bar", title, el("div.grid-tools", choice.tools, sizes)),
      scroller,
      waiting,
      dock,
      spoken,
    ),
  );
  const commands = {
    arrowdown: () => move(current + 1),
    arrowup: () => move(current - 1),
    home: () => move(0),
    end: () => move(rows.length),
    s: () => choose(null),
    x: clear,
    backspace: clear,
    delete: clear,
    v: openCurrent,
    n: openCurrent,
    "shift+d": fillDown,
    "shift+enter": save,
    enter: save,
    escape: () => move(current),
  };
  bindKeys(document, () => ({ ...controls.commands(), ...choice.commands, ...commands }), signal);
  hand.addEventListener("change", follow, { signal });
  for (const type of ["undo", "redo"]) undoing.addEventListener(type, showStep, { signal });
  follow();
  showFirst(size);
}
