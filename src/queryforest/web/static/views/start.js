// Making a project: choose a file, check how it was read, and say what to label.

import { post, put } from "../api.js";
import { el, field, fill, form, select } from "../dom.js";
import { counted } from "../wording.js";
import { columnTable, readingOptions } from "./start-reading.js";

export function startView(root, signal, begun) {
  const file = el("input", { type: "file", onchange: upload });
  const status = el("p.quiet", { role: "status" });
  const fault = el("p.refusal", { role: "alert" });
  const rest = el("div.start");
  const about = "CSV, Excel, Parquet or JSON. It is copied into the project, and your file stays as it is.";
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

  async function upload() {
    const [chosen] = file.files;
    if (!chosen) return;
    fill(rest);
    fill(fault);
    fill(status, `Sending ${chosen.name}…`);
    const found = await put(`start/file?${new URLSearchParams({ name: chosen.name })}`, chosen, { slow: true }).catch(
      (error) => error,
    );
    if (chosen !== file.files[0]) return;
    fill(status);
    // At 400 the server has the file, and an option may make it readable.
    if (found instanceof Error && found.status !== 400) fill(fault, found.message);
    else fill(rest, laterSteps(found, begun));
  }
}

const step = (number, title, ...children) =>
  el("section.card.step", el("h2", el("span.number", String(number)), title), children);

/** What follows the upload. `first` is the server's description of the file, or its error. */
function laterSteps(first, begun) {
  let asked = 0;
  let suggested = "";
  const summary = el("p.summary", { role: "status" });
  const notes = el("ul.notes");
  const [readingFault, planFault] = [0, 1].map(() => el("p.refusal", { role: "alert" }));
  const options = readingOptions(describe);
  const columns = columnTable(describe);
  const names = el("datalist", { id: "column-names" });
  const target = el("input", {
    required: true,
    pattern: ".*\\S.*",
    list: "column-names",
    autocomplete: "off",
    onchange: describe,
  });
  const task = select({ onchange: describe }, [
    ["classification", "A class"],
    ["regression", "A number"],
  ]);
  const id = select({ onchange: describe }, [["", "Their position"]]);
  const classes = el("textarea", { rows: 4 });
  const classField = field("Classes, one on each line", classes, "Leave this empty to add classes as you meet them.");
  const begin = el("button.primary", { type: "submit", disabled: true }, "Begin");
  const reading = () => ({
    ...options.chosen(),
    kinds: columns.kinds(),
    target: target.value.trim() || null,
    task: task.value,
    id_column: id.value || null,
  });

  async function describe() {
    const turn = ++asked;
    classField.hidden = task.value === "regression";
    fill(summary, "Reading the file…");
    const found = await post("start/describe", reading(), { slow: true }).catch((error) => error);
    if (turn === asked) take(found);
  }
  function take(found) {
    const failed = found instanceof Error;
    begin.disabled = failed;
    fill(readingFault, failed && found.message);
    fill(planFault, failed && columns.any() && found.message);
    fill(summary, !failed && `${counted(found.rows, "row")} and ${counted(found.columns.length, "column")}.`);
    fill(notes, !failed && found.notes.map((note) => el("li", note)));
    if (failed) options.node.open = true;
    else draw(found);
  }
  function draw(found) {
    const option = (value, text) => el("option", { value, selected: value === id.value }, text);
    options.show(found.found);
    columns.show(found, { [target.value.trim()]: "the target", [id.value]: "the rows' names" });
    fill(
      names,
      found.columns.map(({ name }) => option(name)),
    );
    fill(
      id,
      option("", "Their position"),
      found.columns.map(({ name }) => option(name, name)),
    );
    if (classes.value === suggested)
      classes.value = suggested = found.classes.length > 1 ? found.classes.join("\n") : "";
  }
  async function create() {
    const listed = classField.hidden
      ? []
      : classes.value
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean);
    begin.disabled = true;
    fill(begin, "Making the project…");
    try {
      const project = await post(
        "start/project",
        { ...reading(), classes: listed.length ? listed : null, ignore: columns.ignored() },
        { slow: true },
      );
      if (project.notes.length) showNotes(project.notes);
      else begun();
    } catch (error) {
      fill(planFault, error.message);
      fill(begin, "Begin").disabled = false;
    }
  }
  function showNotes(all) {
    const go = el("button.primary", { onclick: begun }, "Go on");
    fill(
      plan.closest("main"),
      el(
        "div.start",
        el("h1", "The project is ready"),
        el(
          "section.card.step",
          el(
            "ul.notes",
            all.map((note) => el("li", note)),
          ),
          go,
        ),
      ),
    );
    go.focus();
  }

  const fields = [
    field("Target", target, "A new name, or a column that has some labels already."),
    field("Each label is", task),
    field("Rows are named by", id, "A column of ids, if there is one."),
  ];
  const plan = form("form.plan", create, el("div.fields", fields), names, classField, planFault, begin);
  take(first);
  return [
    step(2, "Check how it was read", summary, readingFault, notes, options.node, columns.node),
    step(3, "Say what to label", plan),
  ];
}
