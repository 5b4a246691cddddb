// The answers so far, the newest first, to search, to correct and to undo.

import { get } from "../api.js";
import { el, empty, field, fill, openDialog, select, table } from "../dom.js";
import { wordPattern } from "../found-words.js";
import { isRegression, job } from "../job.js";
import { bindKeys } from "../keys.js";
import { positions } from "../lists.js";
import { outbox } from "../outbox.js";
import { reviewRow } from "../review-dialog.js";
import { counted, whole } from "../wording.js";
import { historyLine } from "./history-line.js";
import { showPastChange } from "./past-change.js";

const PAGE = 50;
const CELLS = 4;
const TYPING_MS = 150;
const RETRY_MS = 1_500;
const SHOWN = [
  ["", "Latest answers"],
  ["skipped", "Skipped rows"],
  ["every", "Every change"],
];

export function historyView(root, signal) {
  let offset = 0;
  let asked = 0;
  let timer = 0;
  let entries = [];
  let steady = false; // After a correction the rows keep their places, though the corrected one is now the newest.
  const search = el("input", {
    type: "search",
    autocomplete: "off",
    maxlength: 200,
    placeholder: "Words in a row or note",
    oninput: () => later(TYPING_MS, turnTo, 0),
  });
  const onchange = () => turnTo(0);
  const person = select({ onchange }, [["", "Everyone"], ...job.project.people]);
  const label = select({ onchange }, [["", "Any"], ...job.classes]);
  const shown = select({ onchange }, SHOWN);
  const found = el("p.quiet", { role: "status" });
  const list = el("div.entries");
  const newer = el("button", { onclick: () => leaf(-PAGE) }, "Newer");
  const older = el("button", { onclick: () => leaf(PAGE) }, "Older");
  const pages = el("div.pages", { hidden: true }, newer, older);
  const lines = () => [...list.querySelectorAll("tbody tr")];
  const focusedLine = () => lines().findIndex((line) => line.contains(document.activeElement));

  function later(ms, act, ...given) {
    clearTimeout(timer);
    timer = setTimeout(act, ms, ...given);
  }
  function turnTo(from) {
    steady = false;
    offset = Math.max(from, 0);
    return load();
  }
  async function leaf(by) {
    await turnTo(offset + by);
    scrollTo(0, 0);
  }
  async function load() {
    if (signal.aborted) return;
    const turn = ++asked;
    const given = { search: search.value.trim(), person: person.value, label: label.value };
    const filters = Object.entries({ ...given, [shown.value]: shown.value && true }).filter(([, value]) => value);
    const ask = (...more) => get("history", [...filters, ["viewer", job.person], ["cells", CELLS], ...more]);
    try {
      const rows = steady && shown.value !== "every" ? positions(entries) : [];
      const [page, same] = await Promise.all([
        ask(["offset", offset], ["limit", PAGE]),
        rows.length && ask(...rows.map((row) => ["row", row])),
      ]);
      if (turn !== asked || signal.aborted) return;
      if (offset > 0 && offset >= page.total) return turnTo(PAGE * (Math.ceil(page.total / PAGE) - 1));
      const inPlace = (one, other) => rows.indexOf(one.row) - rows.indexOf(other.row);
      entries = same && same.entries.length === page.entries.length ? same.entries.sort(inPlace) : page.entries;
      draw(page, filters.length > 0);
    } catch (error) {
      if (turn !== asked) return;
      fill(found);
      fill(list, empty("The history cannot be shown", `${error.message}${error.permanent ? "" : " Trying again."}`));
      pages.hidden = true;
      if (!error.permanent) later(RETRY_MS, load);
    }
  }
  function draw({ total, withheld }, filtered) {
    const range = total > PAGE ? `${whole(offset + 1)} to ${whole(offset + entries.length)} of ` : "";
    fill(
      found,
      `${range}${counted(total, "answer")}`,
      withheld > 0 && `, and ${whole(withheld)} hidden until a second opinion is in`,
    );
    const none = filtered
      ? empty("Nothing matches", "Try fewer words, or another choice above.")
      : empty("No labels yet", "Each answer appears here, where it can be corrected.");
    const headings = [job.project.id_name, "Content and note", job.project.target, "By", "Change"];
    const focused = Math.min(focusedLine(), entries.length - 1);
    fill(list, entries.length ? table(headings, el("tbody", entries.map(line))) : none);
    if (!openDialog()) lines()[focused]?.querySelector("button").focus({ preventScroll: true });
    pages.hidden = total <= PAGE;
    newer.disabled = offset === 0;
    older.disabled = offset + entries.length >= total;
  }
  function line(entry) {
    const correct = () => reviewRow(entry.row, null, signal, () => (steady = true));
    const reverse = () => showPastChange(entry.change, signal, () => (steady = false));
    return historyLine(entry, wordPattern(search.value), correct, reverse);
  }
  function step(by) {
    lines()[Math.max(focusedLine() + by, 0)]?.querySelector("button").focus();
  }

  const filters = el(
    "div.filters",
    { role: "search" },
    field("Search", search),
    field("Show", shown),
    field("Person", person),
    !isRegression() && field("Label", label),
  );
  fill(root, el("section.card.history", el("div.heading", el("h1", "History"), found), filters, list, pages));
  const commands = {
    "/": () => search.focus(),
    escape: () => root.focus(),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
  };
  bindKeys(document, () => commands, signal);
  outbox.addEventListener("saved", load, { signal });
  load();
}
