// The project's settings, which hold for everyone.

import { get, put } from "../api.js";
import { el, empty, field, fill, select } from "../dom.js";
import { isRegression, job } from "../job.js";
import { warn } from "../notices.js";
import { fromPercent, inPercent } from "../wording.js";
import { classesForm } from "./settings-classes.js";
import { columnsForm } from "./settings-columns.js";
import { choosing, draftForm, typed } from "./settings-form.js";
import { hintsCard } from "./settings-hints.js";
import { moreRows, startOver } from "./settings-rows.js";

const LONGEST_GUIDELINES = 20_000;
const GOALS = { accuracy: "Label the whole table rightly", recall: "Find the rows of one class" };
const TEXT_MODELS = { none: "None", default: "English" };

export function settingsView(root, signal) {
  const state = el("p.quiet", { role: "status" });
  const body = el("div.settings", empty("Fetching the settings", ""));
  const ending = startOver();
  let present = null;
  let asked = 0;
  const latest = () => present;

  function setting(name, kind, steers = true) {
    async function save(values, version, outcome) {
      if (kind.check && !(await kind.check(values))) return false;
      const reply = await outcome.run(`settings/${name}`, { values, version }, { send: put, steers });
      await load();
      return reply !== null;
    }
    return [name, draftForm(name, { ...kind, save })];
  }
  const forms = new Map([
    setting("guidelines", guidelinesForm, false),
    ...(isRegression() ? [] : [setting("classes", classesForm, false)]),
    setting("aim", aimForm(latest)),
    setting("columns", columnsForm(latest)),
    setting("text", textForm(latest)),
  ]);

  async function load() {
    const turn = ++asked;
    const found = await get("settings").catch(warn);
    if (!found || signal.aborted || turn < present?.turn) return;
    const before = present;
    present = { ...found, turn };
    const reread = JSON.stringify([found.kinds, job.classes]);
    for (const [name, form] of forms) form.show(found[name], reread !== before?.reread);
    present.reread = reread;
    ending.show(found);
    fill(state, found.changing ? "A change is under way. Labelling goes on meanwhile." : "They hold for everyone.");
    if (before) return;
    const nodes = [...forms.values()].map(({ node }) => node);
    fill(body, nodes.slice(0, -3), hintsCard(signal), nodes.slice(-3), moreRows(), ending.node);
  }

  fill(root, el("div.heading", el("h1", "Settings"), state), body);
  job.addEventListener("change", load, { signal });
  load();
}

const guidelinesForm = {
  title: "Guidelines",
  about: "How to decide, and what to do in doubt. Labellers see this in Label and Grid.",
  summary: ({ text }) => text || "No guidelines",
  draw: (values, changed) =>
    typed(
      "textarea",
      { rows: 5, "aria-label": "The guidelines", maxlength: LONGEST_GUIDELINES },
      values,
      "text",
      changed,
    ),
};

function aimForm(present) {
  const hasGoals = job.project.task === "classification";

  function draw(values, changed) {
    const { strategies } = present();
    const aimed = (redraw) => {
      values.level = values.measure && (values.level ?? 0.95);
      if (values.measure === "recall") values.strategy = "rare";
      if (values.strategy !== "rare") values.wanted = null;
      changed(redraw);
    };
    const oninput = ({ target }) => {
      values.level = target.value === "" ? null : fromPercent(target.value);
      changed();
    };
    const value = values.level && inPercent(values.level);
    const level = el("input", { type: "number", required: true, min: 50, max: 99.999, step: "any", value, oninput });
    const list = (name, options) => select(choosing(values, name, aimed), options, values[name] ?? "");
    const ways = Object.entries(strategies).filter(([name]) => values.measure !== "recall" || name === "rare");
    const classes = new Set([...job.classes, ...(values.wanted ? [values.wanted] : [])]);
    const share = values.measure === "recall" ? "Rows found, at least, in %" : "Rows right, at least, in %";
    return [
      hasGoals &&
        el(
          "div.fields",
          field("Goal", list("measure", [["", "None"], ...Object.entries(GOALS)]), "Finish shows how near it is."),
          values.measure && field(share, level, "Random checks among your rows prove it."),
        ),
      el(
        "div.fields",
        field(
          "Rows are chosen by",
          list(
            "strategy",
            ways.map(([name, [title]]) => [name, title]),
          ),
          strategies[values.strategy]?.[1],
        ),
        values.strategy === "rare" && field("The class to find", list("wanted", [["", "The rarest"], ...classes])),
      ),
    ];
  }
  const summary = ({ measure, level, strategy, wanted }) =>
    [measure ? `${GOALS[measure]}: ${inPercent(level)}%` : "No goal", present().strategies[strategy]?.[0], wanted].join(
      "\n",
    );
  return hasGoals
    ? { title: "Goal and strategy", about: "When the job is done, and which rows people are given.", draw, summary }
    : { title: "Strategy", about: "Which rows people are given.", draw, summary };
}

function textForm(present) {
  const other = "Another, which was set up on the server";
  const hint = "The server downloads it once, and then reads every text. In a large table that can take hours.";
  return {
    title: "The meaning of texts",
    about: "A text model knows that different words can mean the same, so that columns of text need fewer labels.",
    summary: ({ model }) => TEXT_MODELS[model] ?? other,
    draw(values, changed) {
      const options = [...Object.entries(TEXT_MODELS), ...(present().text.values.model ? [] : [["", other]])];
      const idle = !values.model || values.model === "none";
      if (idle && present().text.values.model === "none" && !present().kinds.some(({ kind }) => kind === "text"))
        return el("p.quiet", "No column is of the kind Text, so a text model would have nothing to read.");
      return field("Text model", select(choosing(values, "model", changed), options, values.model ?? ""), hint);
    },
  };
}
