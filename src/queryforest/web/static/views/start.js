// Making a project: choose a file, check how it was read, and say what to label.

import { get, post, put, randomKey } from "../api.js";
import { el, field, fill, form, listItems } from "../dom.js";
import { counted } from "../wording.js";
import { readingOptions } from "./file-options.js";
import { columnTable } from "./start-columns.js";
import { draft, dropDraft, keep } from "./start-draft.js";
import { planFields } from "./start-plan.js";

export function startView(root, signal, begun) {
  const file = el("input", { type: "file", onchange: upload });
  const status = el("p.chosen", { role: "status" });
  const fault = el("p.refusal", { role: "alert" });
  const rest = el("div.start");
  const about = "CSV, Excel, Parquet or JSON. It is copied into the project, and your file stays as it is.";
  let latest = null; // The token of the file that was chosen last.
  fill(
    root,
    el(
      "div.start",
      el("h1", "Start a project"),
      step(1, "Choose a table", el("div.drop", field("File", file, about)), status, fault),
      rest,
    ),
  );
  file.focus();
  if (draft.upload) open();

  async function upload() {
    const [chosen] = file.files;
    if (!chosen) return;
    file.value = ""; // Or choosing a file of the same name would count as no change.
    const token = (latest = randomKey());
    fill(rest);
    fill(fault);
    fill(status, `Sending ${chosen.name}…`);
    const query = new URLSearchParams({ name: chosen.name, upload: token });
    const found = await put(`start/file?${query}`, chosen, { slow: true }).catch((error) => error);
    if (token !== latest) return;
    // At 400 the server has the file, and an option may make it readable.
    if (found instanceof Error && found.status !== 400) return refuse(found);
    keep({ upload: token, name: chosen.name, options: chosen.name === draft.name ? draft.options : {} });
    open(found);
  }
  async function open(first) {
    const turn = latest;
    const sheets = await get("start/sheets", { upload: draft.upload }, { slow: true }).catch((error) => error);
    if (turn !== latest) return;
    if (sheets instanceof Error) return refuse(sheets);
    fill(status, "Chosen: ", el("b", el("bdi", draft.name)));
    fill(rest, laterSteps(first, sheets.names, ready));
  }
  function refuse(error) {
    fill(status);
    fill(fault, error.message);
  }
  function ready(notes) {
    dropDraft();
    if (!notes.length) return begun();
    const go = el("button.primary", { onclick: begun }, "Go on");
    const card = el("section.card.step", el("ul.notes", listItems(notes)), go);
    fill(root, el("div.start", el("h1", "The project is ready"), card));
    go.focus();
  }
}

const step = (number, title, ...children) =>
  el("section.card.step", el("h2", el("span.number", String(number)), title), children);

/** What follows the upload. `first` is how the server read the file without any choices, if that is known. */
function laterSteps(first, sheets, ready) {
  const summary = el("p.summary", { role: "status" });
  const notes = el("ul.notes");
  const [readingFault, planFault] = [0, 1].map(() => el("p.refusal", { role: "alert" }));
  const begin = el("button.primary", { type: "submit", disabled: true }, "Begin");
  const again = el("button.primary", { onclick: describe, hidden: true }, "Try again");
  const options = readingOptions(reread, { sheets, kept: draft.options });
  const columns = columnTable(describe);
  const plan = planFields(describe);
  const known = new Map(); // What the server has said, by what it was asked.
  let busy = false;
  let told = [];

  const ofFile = () => ({ upload: draft.upload, ...options.chosen() });
  const reading = () => ({ ...ofFile(), ...plan.reading(), kinds: columns.kinds(plan.roles()) });
  // Without the fields that say nothing, so that equal questions look equal.
  const question = (asked) =>
    JSON.stringify(asked, (name, value) => (value === null || JSON.stringify(value) === "{}" ? undefined : value));

  function reread() {
    keep({ options: options.chosen() });
    describe();
  }
  async function ask(asked) {
    const text = question(asked);
    const found = known.get(text) ?? (await post("start/describe", asked, { slow: true }).catch((error) => error));
    if (!(found instanceof Error)) known.set(text, found);
    return found;
  }
  /** One question at a time, since each reads the whole file. Begin waits until the page shows what it will do. */
  async function describe() {
    begin.disabled = true;
    fill(summary, "Reading the file…");
    if (busy) return;
    busy = true;
    let asked, found, listed;
    do {
      asked = reading();
      listed = found = await ask(asked);
      // A choice may be about a column that has gone, with another sheet or header. So ask without the choices.
      if (found.status === 400 && question(asked) !== question(ofFile())) listed = await ask(ofFile());
      if (!(listed instanceof Error) && question(asked) === question(reading())) {
        plan.offer(listed);
        columns.offer(listed);
      }
    } while (question(asked) !== question(reading()));
    busy = false;
    show(found, listed);
  }
  function show(found, listed) {
    const [failed, unread] = [found, listed].map((each) => each instanceof Error);
    told = unread ? [] : listed.notes;
    begin.disabled = failed;
    fill(readingFault, failed && (unread ? listed : found).message);
    again.hidden = !failed || found.permanent;
    fill(planFault, failed && !unread && found.message);
    fill(summary, !unread && `${counted(listed.rows, "row")} and ${counted(listed.columns.length, "column")}.`);
    fill(notes, listItems(told));
    options.show(unread ? {} : listed.found, unread || told.length > 0);
    columns.show(unread ? null : listed, plan.roles());
    plan.show(failed ? null : found);
  }
  async function create() {
    begin.disabled = true;
    fill(begin, "Making the project…");
    try {
      const asked = { ...reading(), ...plan.rest(), ignore: columns.ignored(plan.roles()) };
      const project = await post("start/project", asked, { slow: true });
      ready(project.notes.filter((note) => !told.includes(note)));
    } catch (error) {
      fill(planFault, error.message);
      fill(begin, "Begin").disabled = false;
    }
  }

  if (first && !(first instanceof Error)) known.set(question({ upload: draft.upload }), first);
  describe();
  return [
    step(2, "Check how it was read", options.sheet, summary, readingFault, again, notes, options.node, columns.node),
    step(3, "Say what to label", form("form.plan", create, plan.node, planFault, begin)),
  ];
}
