// The files to take away. The page fetches each itself, since a plain link could not say why it failed.

import { get } from "../api.js";
import { el, fill } from "../dom.js";
import { drafts, isAnswer } from "../drafts.js";
import { job } from "../job.js";
import { refused, unsent } from "../outbox.js";

const KEPT_MS = 60_000; // A browser reads the file some time after the click.
const UNSAVED = "Some of your answers are not saved yet, so this file would lack them. See the top of the page.";

const anyUnsaved = () => unsent().length + refused().length > 0 || Object.values(drafts.get()).some(isAnswer);

export function downloads() {
  const cells = el("input", { type: "checkbox", checked: true });
  const [carried, audit] = [el("small.carried"), el("p.caution")];
  let cut = {};
  const ofRows = () => ({ cells: cells.checked });
  const items = [
    item("The whole table, labelled", "labelled.csv", ofRows, [
      "Every row, with a person's label where there is one and else the model's. A column says which.",
    ]),
    item("People's labels", "labels.csv", () => ({ ...ofRows(), excel: true }), [
      "Only the rows that people labelled, with who and when.",
    ]),
    item("The predictions", "predictions.csv", () => ({ excel: true }), [
      "What the model makes of every row, labelled or not.",
    ]),
    item("The model", "model.qf", () => cut, ["A file with which queryforest labels new tables.", carried]),
  ];
  const choice = el("label.tick", cells, "Put each row's own columns beside its label");
  return {
    node: el("section.card.downloads", el("h2", "Download"), choice, audit, el("ul", items)),
    useThreshold(found) {
      cut = found ? { positive: found.positive, threshold: found.value, edition: found.edition } : {};
      fill(carried, found && ["It flags ", el("bdi", `"${found.positive}"`), ` from ${found.value} on.`]);
    },
    showAudit(waiting) {
      const text = "The whole table and the predictions show the model's guess for audit rows. Label those first.";
      fill(audit, waiting > 0 && text);
    },
  };
}

function item(title, name, query, [about, ...more]) {
  const state = el("div.outcome", { role: "status" });
  const button = el("button", { onclick: () => fetchFile(true), "aria-label": `Download ${name}` }, "Download");
  let busy = false;

  function ask(reason) {
    const onclick = () => {
      button.focus();
      fetchFile(false);
    };
    fill(state, el("p.caution", reason), el("button", { onclick }, "Download anyway"));
  }
  async function fetchFile(careful) {
    if (busy) return;
    if (careful && anyUnsaved()) return ask(UNSAVED);
    const blind = careful && name.endsWith(".csv");
    busy = true;
    fill(state, el("small", "Making the file…"));
    try {
      const asked = { ...query(), ...(blind && { viewer: job.person }) };
      save(await get(`downloads/${name}`, asked, { slow: true, file: true }), name);
      fill(state, el("small", `Your browser has ${name}.`));
    } catch (error) {
      if (blind && error.status === 409) ask(error.message);
      else fill(state, el("p.fault", el("b", "Not downloaded. "), error.message));
    } finally {
      busy = false;
    }
  }
  return el("li", el("div", el("h3", title), el("small", about), more), button, state);
}

function save(file, name) {
  const href = URL.createObjectURL(file);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
