// The answers so far, the newest first, to search and to correct.

import { get } from "../api.js";
import { auditBadge, labelChip } from "../chips.js";
import { el, empty, field, fill, fillKeepingFocus, select, table } from "../dom.js";
import { isRegression, job, rowName } from "../job.js";
import { bindKeys } from "../keys.js";
import { warn } from "../notices.js";
import { outbox } from "../outbox.js";
import { reviewRow } from "../review-dialog.js";
import { counted, moment, whole } from "../wording.js";

const PAGE = 50;
const TYPING_MS = 150;

export function historyView(root, signal) {
  let offset = 0;
  let asked = 0;
  let typing = 0;
  const search = el("input", {
    type: "search",
    autocomplete: "off",
    maxlength: 200,
    placeholder: `${job.project.id_name}, label, note or name`,
    oninput,
  });
  const person = select({ onchange: () => load(0) }, [["", "Everyone"], ...job.project.people]);
  const label = select({ onchange: () => load(0) }, [["", "Any"], ...job.classes]);
  const found = el("p.quiet", { role: "status" });
  const list = el("div.entries");
  const newer = el("button", { onclick: () => load(Math.max(offset - PAGE, 0)) }, "Newer");
  const older = el("button", { onclick: () => load(offset + PAGE) }, "Older");
  const pages = el("div.pages", { hidden: true }, newer, older);
  const buttons = () => [...list.querySelectorAll("button")];

  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(load, TYPING_MS, 0);
  }
  async function load(from) {
    const turn = ++asked;
    const filters = Object.entries({ search: search.value.trim(), person: person.value, label: label.value }).filter(
      ([, value]) => value,
    );
    try {
      const page = await get("history", [...filters, ["viewer", job.person], ["offset", from], ["limit", PAGE]]);
      if (turn !== asked || signal.aborted) return;
      offset = from;
      draw(page, filters.length > 0);
    } catch (error) {
      warn(error);
    }
  }
  function draw({ total, withheld, entries }, filtered) {
    const range = total > PAGE ? `${whole(offset + 1)} to ${whole(offset + entries.length)} of ` : "";
    fill(
      found,
      `${range}${counted(total, "answer")}`,
      withheld > 0 && `, and ${whole(withheld)} hidden until a second opinion is in`,
    );
    const none = filtered
      ? empty("Nothing matches", "Try fewer words, or another person or label.")
      : empty("No labels yet", "Each answer appears here, where it can be corrected.");
    const headings = [job.project.id_name, job.project.target, "Note", "By", "When", "Change"];
    fillKeepingFocus(list, entries.length ? table(headings, el("tbody", entries.map(line))) : none);
    pages.hidden = total <= PAGE;
    newer.disabled = offset === 0;
    older.disabled = offset + entries.length >= total;
  }
  function line(entry) {
    const about = ["Now ", labelChip(entry.label), " by ", el("bdi", entry.person)];
    const onclick = () => reviewRow(entry.row, { ...entry, about }, signal);
    return el(
      "tr",
      el("th", { scope: "row" }, el("bdi", entry.id), entry.audit && auditBadge()),
      el("td", labelChip(entry.label)),
      el("td.remark", { dir: "auto" }, entry.note),
      el("td.by", el("bdi", entry.person)),
      el("td.when", el("time", { datetime: entry.time }, moment(entry.time))),
      el(
        "td.act",
        el("button", { onclick, "data-row": entry.row, "aria-label": `Correct ${rowName(entry)}` }, "Correct"),
      ),
    );
  }
  function step(by) {
    const all = buttons();
    all[Math.max(all.indexOf(document.activeElement) + by, 0)]?.focus();
  }

  const filters = el(
    "div.filters",
    { role: "search" },
    field("Search", search),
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
  outbox.addEventListener("saved", () => load(offset), { signal });
  load(0);
}
