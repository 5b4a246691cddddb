// Searching the rows, and labelling what is found.

import { get, post } from "../api.js";
import { labelChip } from "../chips.js";
import { el, empty, fill, openDialog, scroller } from "../dom.js";
import { drafts, isAnswer } from "../drafts.js";
import { job, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { labelControls } from "../label-controls.js";
import { positions } from "../lists.js";
import { outbox, sendAnswers, stateOf } from "../outbox.js";
import { openRow } from "../row-dialog.js";
import { counted, percent, whole } from "../wording.js";
import { confirmMany, offerHint } from "./explore-dialogs.js";
import { exploreForm } from "./explore-form.js";
import { foundTable } from "./explore-table.js";

const PAGE = 50;
const MOST_ROWS = 200;
const TYPING_MS = 250;
const RETRY_MS = 2_000;

export async function exploreView(root, signal) {
  try {
    const choices = await get("explore/choices");
    if (!signal.aborted) explore(root, signal, choices);
  } catch (error) {
    if (signal.aborted) return;
    fill(root, empty("Explore cannot start yet", error.message));
    setTimeout(() => signal.aborted || exploreView(root, signal), RETRY_MS);
  }
}

function explore(root, signal, choices) {
  let wanted;
  let rows = [];
  let size = PAGE;
  let next = 0; // The row at which the search goes on, or null at the table's end.
  let running = null; // A token of the search under way.
  let timer = 0;
  const picked = new Set();
  const given = new Map(); // Each row's change since the search began, which the rows themselves do not know of.
  const search = exploreForm(choices, (typing) => later(begin, typing ? TYPING_MS : 0));
  const status = el("p.quiet", { role: "status" });
  const fault = el("p.fault", { role: "alert" });
  const list = el("div");
  const more = el("button.more", { onclick: goOn });
  const scroll = scroller("div.grid-scroll", "The rows that were found", list, more);
  const hintButton = el(
    "button",
    { onclick: hint, title: "Turn the words and conditions into a rule of thumb for the model" },
    "Make a hint",
  );
  const all = el("input", {
    type: "checkbox",
    "aria-label": "Choose all rows",
    onchange: () => pick(rows, all.checked),
  });
  const count = el("p.aside");
  const controls = labelControls(choose, signal, "Label", () => chosenRows(), { explored: true });
  const dock = el("div.dock", count, controls.node);

  const isRanked = () => Boolean(wanted) && wanted.order !== "table";
  const chosenRows = () => rows.filter(({ row }) => picked.has(row));
  function answerOf(row) {
    const change = given.get(row.row);
    if (!change || stateOf(change) === "refused") return row.answered ? row : undefined;
    return change.route === "undo" ? undefined : change.answers.find((each) => each.row === row.row);
  }

  function later(act, ms) {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || act(), ms);
  }
  function begin() {
    [wanted, rows, size, next] = [null, [], PAGE, 0];
    picked.clear();
    given.clear();
    list.inert = true; // It shows the last search until this one has an answer.
    scroll.scrollTo(0, 0);
    run();
  }
  function goOn() {
    if (!rows.length) return begin();
    if (isRanked() ? next === null : rows.length >= size) size += PAGE;
    next ??= 0;
    run();
  }
  /** Stretch by stretch, so that the first rows show at once and the server is never held for long. */
  async function run() {
    const own = (running = {});
    const goesOn = () => running === own && !signal.aborted;
    fault.textContent = "";
    mark();
    try {
      wanted ??= search.wanted();
      while (running === own) {
        const n = isRanked() ? size : size - rows.length;
        const floor = isRanked() ? rows[size - 1]?.score : null;
        const found = await post("explore/rows", { ...wanted, start: next, n, floor }, { slow: true });
        if (!goesOn()) return;
        const known = new Set(positions(rows));
        const merged = [...rows, ...found.rows.filter(({ row }) => !known.has(row))].sort((a, b) => b.score - a.score);
        rows = merged.filter(({ row }, place) => place < size || picked.has(row));
        next = found.next;
        if (next === null || (!isRanked() && rows.length >= size)) running = null;
        if (found.rows.length || !known.size) draw();
        else mark();
      }
    } catch (error) {
      if (!goesOn()) return;
      running = null;
      fault.textContent = error.message;
      draw();
    }
  }
  /** Rows must not move while somebody is choosing among them. */
  function holdStill() {
    if (isRanked()) running = null;
  }

  function draw() {
    const byModel = rows.some(({ guess }) => guess !== null);
    const leading = [
      [el("label", all, el("bdi", job.project.id_name)), idCell],
      [el("bdi", job.project.target), () => el("td.given")],
      byModel && ["The model's guess", guessCell],
      [el("span.unseen", "Rows like it"), (row) => el("td.similar", similarButton(row))],
    ];
    const none =
      !running &&
      !fault.textContent &&
      empty(
        "No row matches",
        "Try fewer words or conditions. Rows that measure the model, or that others hold, are never shown here.",
      );
    const focused = list.contains(document.activeElement) && document.activeElement;
    fill(list, rows.length ? foundTable(rows, wanted, leading.filter(Boolean)) : none);
    list.inert = false;
    if (focused) (focused === all ? all : lineOf(focused.closest("tr")?.dataset.row)?.querySelector("input"))?.focus();
    mark();
  }
  const lineOf = (row) => list.querySelector(`tr[data-row="${row}"]`);
  function idCell(row) {
    const onchange = ({ target }) => pick([row], target.checked);
    const box = el("input", { type: "checkbox", "aria-label": `Choose ${rowName(row)}`, onchange });
    const opener = el(
      "button.opener",
      { onclick: () => open(row), "aria-label": `Open ${rowName(row)}` },
      el("bdi", row.id),
    );
    return el("th", { scope: "row" }, el("div", el("label", box), opener));
  }
  const similarButton = (row) =>
    el(
      "button.plain",
      { onclick: () => search.likeRow(row), "aria-label": `Find similar to ${rowName(row)}` },
      "Find similar",
    );
  const guessCell = ({ guess, score }) =>
    el(
      "td",
      labelChip(guess),
      wanted.order === "likeliest" && el("small", " ", percent(score), " ", el("bdi", wanted.sought)),
    );

  function mark() {
    const kept = drafts.get();
    for (const row of rows) {
      const [line, answer, draft] = [lineOf(row.row), answerOf(row), kept[row.row]];
      if (answer) picked.delete(row.row);
      if (!line) continue;
      Object.assign(line.querySelector("input"), { checked: picked.has(row.row), disabled: Boolean(answer) });
      line.querySelector(".opener").disabled = Boolean(answer);
      line.classList.toggle("picked", picked.has(row.row));
      const drafted = isAnswer(draft) && [labelChip(draft.label), el("small", " draft")];
      fill(line.querySelector(".given"), answer ? labelChip(answer.label) : drafted);
    }
    const open = rows.filter((row) => !answerOf(row)).length;
    Object.assign(all, { checked: open > 0 && picked.size === open, disabled: !open });
    all.indeterminate = picked.size > 0 && !all.checked;
    count.textContent = picked.size
      ? `Label the ${picked.size > 1 ? `${picked.size} chosen rows` : "chosen row"}:`
      : "Tick rows to label them together, or open one by its name.";
    controls.node.hidden = !picked.size;
    dock.hidden = !rows.length;
    hintButton.disabled = !rows.length || !(wanted.words || wanted.comparisons.length);
    status.textContent = fault.textContent ? "" : standing();
    scroll.ariaBusy = String(Boolean(running));
    const unfinished = next !== null && (isRanked() || rows.length < size);
    more.hidden =
      Boolean(running) || !(unfinished || (size < MOST_ROWS && rows.length >= size && (isRanked() || next !== null)));
    more.textContent = fault.textContent ? "Try again" : unfinished ? "Search the rest" : "Show more rows";
  }
  function standing() {
    const searched = `${whole(next ?? 0)} of ${counted(job.project.rows, "row")}`;
    if (running) return next ? `Searching: ${searched} so far…` : "Searching…";
    if (isRanked() && next !== null) return `The best ${whole(rows.length)} among the first ${searched}`;
    if (next === null && (!isRanked() || rows.length < size)) return `${counted(rows.length, "row")} found`;
    const advice = size < MOST_ROWS ? "" : ". For more, label these and search again, or narrow the search.";
    return `The first ${counted(rows.length, "row")}${advice}`;
  }

  function pick(some, on) {
    holdStill();
    for (const { row } of some) picked[on ? "add" : "delete"](row);
    mark();
  }
  const send = (answers) => sendAnswers(answers, false, { explored: true });
  function open(row) {
    holdStill();
    mark();
    openRow(row, { start: { explored: true } }, (answer) => send([{ row, ...answer }]));
  }
  function choose(label) {
    const chosen = chosenRows();
    const agreed = () => {
      send(chosen.map((row) => ({ row, label, note: drafts.get()[row.row]?.note ?? "" })));
      controls.reset(null);
      scroll.focus({ preventScroll: true });
    };
    if (chosen.length === 1) agreed();
    else if (chosen.length && !openDialog()) confirmMany(chosen, wanted, label, agreed);
  }
  async function hint() {
    try {
      const { condition } = await post("explore/condition", { ...search.filter(), rows: positions(rows) });
      if (!signal.aborted && !openDialog()) offerHint(condition);
    } catch (error) {
      fault.textContent = error.message;
    }
  }
  function follow({ detail: change }) {
    for (const { row } of change.answers) given.set(row, change);
    mark();
  }
  let classes = JSON.stringify(job.classes);
  function followClasses() {
    if (classes === JSON.stringify(job.classes) || search.node.contains(document.activeElement)) return;
    classes = JSON.stringify(job.classes);
    search.draw();
  }

  const heading = el("div.bar", el("div.heading", el("h1", "Explore"), status), hintButton);
  fill(root, el("section.card.sheet.explore", heading, search.node, fault, scroll, dock));
  bindKeys(
    document,
    () => ({ "/": search.focus, escape: () => scroll.focus(), ...(picked.size ? controls.commands() : {}) }),
    signal,
  );
  outbox.addEventListener("queued", follow, { signal });
  for (const source of [outbox, drafts]) source.addEventListener("change", mark, { signal });
  job.addEventListener("change", followClasses, { signal });
  begin();
}
