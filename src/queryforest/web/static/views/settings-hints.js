// Rules of thumb, which guide the model until the labels know better.

import { get } from "../api.js";
import { labelChip } from "../chips.js";
import { datalist, el, field, fill, select } from "../dom.js";
import { isRegression, job } from "../job.js";
import { warn } from "../notices.js";
import { counted, whole } from "../wording.js";
import { draftForm, outcome, typed } from "./settings-form.js";

const ABOUT = "Rules of thumb that you already know. They label nothing, and fade if the labels disagree.";
const EXAMPLE = "Such as: amount > 1000 and country = FR, or: message contains refund";
const BLANK = { values: { condition: "", label: "" }, version: "" };

export function hintsCard(signal) {
  const list = el("ul.hints");
  const dropping = outcome();
  let layout = null;

  function draw(values, changed) {
    const condition = typed("input", { required: true }, values, "condition", changed);
    const closed = isRegression() ? ["high", "low"] : job.project.fixed_classes && job.classes;
    const onchange = ({ target }) => {
      values.label = target.value;
      changed();
    };
    const label = closed
      ? select({ required: true, onchange }, [["", "Choose"], ...closed], values.label)
      : typed("input", { required: true, list: "hint-classes" }, values, "label", changed);
    return [
      list,
      dropping.nodes,
      el("div.new-hint", field("Rows where", condition, EXAMPLE), field("tend to be", label)),
      datalist("hint-classes", job.classes),
    ];
  }
  function line({ number, condition, label, rows, labelled, agree, counts }) {
    const onclick = () => dropping.run("hints/drop", { number, condition });
    const tested = labelled
      ? `${whole(agree)} of ${counted(labelled, "label")} among them agree.`
      : "None has a label yet.";
    return el(
      "li",
      el(
        "div",
        el("p", el("bdi", condition), " → ", labelChip(label)),
        el("small", `${counted(rows, "row")}. ${tested}${counts ? "" : " It no longer counts."}`),
      ),
      el("button", { onclick, "aria-label": `Remove the hint ${condition}` }, "Remove"),
    );
  }
  async function load() {
    if (layout === job.project.layout) return;
    const asked = (layout = job.project.layout);
    form.show(BLANK, true);
    try {
      const hints = await get("hints");
      if (asked === layout) fill(list, hints.map(line));
    } catch (error) {
      layout = null;
      warn(error);
    }
  }

  const save = (values, _, result) => result.run("hints", values, { done: () => "Added." });
  const form = draftForm("hint", { title: "Hints", about: ABOUT, action: "Add the hint", draw, save });
  job.addEventListener("change", load, { signal });
  load();
  return form.node;
}
