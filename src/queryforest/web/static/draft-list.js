// The dialog that lists this person's drafts from all views, to save or to discard.

import { labelChip } from "./chips.js";
import { dialog, el, fill, openDialog } from "./dom.js";
import { drafts, editDrafts, isAnswer } from "./drafts.js";
import { rowName } from "./job.js";
import { sendAnswers } from "./outbox.js";
import { counted } from "./wording.js";

const MOST_SENT = 1_000; // The server's limit for one change.

export function showDrafts() {
  if (openDialog()) return;
  const list = el("ul", { tabindex: 0, "aria-label": "Drafts" });
  const saveButton = el("button.primary", { onclick: save });
  const node = dialog(
    "Drafts",
    el("p.quiet", "These are kept in this browser only, and do not count until you save them."),
    list,
    el("div.bar", el("button", { onclick: () => discard(all()) }, "Discard all"), saveButton),
  );
  node.classList.add("draft-list");
  drafts.addEventListener("change", draw);
  node.addEventListener("close", () => drafts.removeEventListener("change", draw));
  draw();

  function draw() {
    const found = all();
    if (!found.length) return node.close();
    const ready = found.filter(isAnswer).length;
    fill(list, found.map(line));
    saveButton.textContent = `Save ${counted(ready, "row")}`;
    saveButton.hidden = !ready;
    if (!node.contains(document.activeElement)) list.focus();
  }
  function line(draft) {
    const lacking = draft.typed ? `"${draft.typed}" is not clear` : "No label yet";
    return el(
      "li",
      el("div", el("b", rowName(draft.row)), draft.note && el("small", { dir: "auto" }, draft.note)),
      isAnswer(draft) ? labelChip(draft.label) : el("small", lacking),
      el("button.plain", { onclick: () => discard([draft]), "aria-label": `Discard ${rowName(draft.row)}` }, "Discard"),
    );
  }
  function save() {
    for (const kind of ["dealt", "explored", "review"]) {
      const ready = all().filter((draft) => isAnswer(draft) && kindOf(draft) === kind);
      const [review, explored] = [kind === "review", kind === "explored"];
      while (ready.length) sendAnswers(ready.splice(0, MOST_SENT), review, { explored });
    }
  }
}

/** As `sendAnswers` takes them. A draft that the first release left in a browser has no id. */
const all = () =>
  Object.entries(drafts.get()).map(([row, draft]) => ({ ...draft, row: { row: Number(row), id: draft.id ?? row } }));

const kindOf = ({ review, explored }) => (review ? "review" : explored ? "explored" : "dealt");

const discard = (some) => editDrafts(some.map(({ row }) => [row, undefined]));
