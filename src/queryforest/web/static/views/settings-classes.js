// Adding, renaming, merging and describing classes.

import { el, table } from "../dom.js";
import { job } from "../job.js";
import { counted, folded, whole } from "../wording.js";
import { agreed, typed } from "./settings-form.js";

const countOf = (name) => job.project.classes.find((each) => each.name === name)?.count ?? 0;

export const classesForm = {
  title: "Classes",
  about: "Labels follow a class that is renamed. To merge two classes, give both the same name.",
  summary: ({ lines }) => lines.map(({ name, description }) => name + (description && `: ${description}`)).join("\n"),
  draw(values, changed) {
    const add = ({ target }) => {
      const controls = target.closest("fieldset");
      values.lines.push({ was: null, name: "", description: "" });
      changed(true);
      controls.querySelector("tbody tr:last-child input").focus();
    };
    const line = (each, place) => {
      const [count, called] = [countOf(each.was), each.was ?? "the new class"];
      const onclick = () => {
        values.lines.splice(place, 1);
        changed(true);
      };
      const about = { "aria-label": `Description of ${called}`, placeholder: "What belongs here", maxlength: 10_000 };
      return el(
        "tr",
        el("td.called", typed("input", { "aria-label": `Name of ${called}`, required: true }, each, "name", changed)),
        el("td.meaning", typed("textarea", { ...about, rows: 1 }, each, "description", changed)),
        el("td.count", count ? whole(count) : el("button", { onclick, "aria-label": `Remove ${called}` }, "Remove")),
      );
    };
    const fix = ({ target }) => {
      values.fixed = target.checked;
      changed();
    };
    const only = el("input", { type: "checkbox", checked: values.fixed, onchange: fix });
    return [
      values.lines.length > 0 &&
        el("div.entries.class-lines", table(["Name", "Description", "Labels"], el("tbody", values.lines.map(line)))),
      el(
        "div.buttons",
        el("button", { onclick: add }, "Add a class"),
        !job.project.fixed_classes && el("label.tick", only, "Allow only these classes from now on"),
      ),
    ];
  },
  /** A merge cannot be taken back, so it is never done on a slip. */
  async check({ lines }) {
    const renamed = lines.filter(({ was, name }) => was !== null && was !== name.trim());
    const joins = (one) =>
      lines.some((each) => each !== one && each.was !== null && folded(each.name) === folded(one.name));
    const words = renamed
      .filter(joins)
      .map(({ was, name }) => `“${was}”, with ${counted(countOf(was), "label")}, becomes part of “${name.trim()}”.`);
    return !words.length || agreed("Merge classes?", [...words, "They cannot be parted again."], "Merge");
  },
};
