// The columns' kinds and roles.

import { el, field, fill, select, table } from "../dom.js";
import { kindLegend, kindName, kindOptions } from "../kinds.js";
import { folded, whole } from "../wording.js";
import { ROLES, useCell } from "./column-roles.js";
import { choosing } from "./settings-form.js";

const MOST_SHOWN = 50;

/** `present()` gives the settings as the project has them. */
export function columnsForm(present) {
  let sought = "";

  function draw(values, changed) {
    const columns = present().kinds;
    if (!columns.length) return el("p.quiet", "This table is a sparse matrix, whose columns cannot be set here.");
    const role = ([name, { title, none, hint }]) => {
      const options = [["", none], ...columns.map((column) => column.name)];
      return field(title, select(choosing(values, name, changed), options, values[name] ?? ""), hint);
    };
    const line = ({ name, kind }) => {
      const special = Object.entries(ROLES).find(([each]) => values[each] === name)?.[1];
      const ignore = (names) => {
        values.ignore = names;
        changed();
      };
      const setKind = (chosen) => {
        const others = Object.entries(values.kinds).filter(([each]) => each !== name);
        values.kinds = Object.fromEntries(chosen ? [...others, [name, chosen]] : others);
        changed();
      };
      const onchange = ({ target }) => setKind(target.value);
      // The costs are an input only if they were given a kind.
      const unusedCost = () => (Object.hasOwn(values.kinds, name) ? values.ignore : [...values.ignore, name]);
      const useCost = (names) => {
        values.ignore = names.filter((each) => each !== name);
        setKind(names.includes(name) ? "" : "numeric");
      };
      const found = Object.hasOwn(present().columns.values.kinds, name) ? "As found" : `As found: ${kindName(kind)}`;
      const chosen = Object.hasOwn(values.kinds, name) ? values.kinds[name] : "";
      const choice = select({ onchange, "aria-label": `Kind of ${name}` }, [["", found], ...kindOptions()], chosen);
      return el(
        "tr",
        special === ROLES.cost_column
          ? useCell(name, null, unusedCost, useCost)
          : useCell(name, special, () => values.ignore, ignore),
        el("th", { scope: "row" }, el("bdi", name)),
        el("td.kind", special ? el("i", special.does) : choice),
      );
    };
    const list = el("div.read-columns");
    const show = () => {
      const found = columns.filter(({ name }) => folded(name).includes(folded(sought)));
      const left = found.length - MOST_SHOWN;
      const lines = el("tbody", found.slice(0, MOST_SHOWN).map(line));
      fill(
        list,
        table(["Use", "Column", "Kind"], lines),
        left > 0 && el("p.quiet", `${whole(left)} more. Find them by name.`),
      );
    };
    const oninput = ({ target }) => {
      sought = target.value;
      show();
    };
    show();
    return [
      el("div.fields", Object.entries(ROLES).map(role)),
      columns.length > MOST_SHOWN && field("Find a column", el("input", { type: "search", value: sought, oninput })),
      list,
      kindLegend(),
    ];
  }
  const summary = (values) =>
    [
      ...Object.entries(ROLES).map(([name, { title, none }]) => `${title}: ${values[name] ?? none}`),
      `Not used: ${values.ignore.join(", ") || "none"}`,
      ...Object.entries(values.kinds).map(([name, kind]) => `${name}: ${kindName(kind)}`),
    ].join("\n");
  return { title: "Columns", about: "What the model learns from. Labellers see every column.", draw, summary };
}
