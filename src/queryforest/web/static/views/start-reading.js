// The controls that correct how a new project's file is read.

import { el, field, fill, select, table } from "../dom.js";
import { kindLegend, kindSelect } from "../kinds.js";
import { whole } from "../wording.js";

const COLUMNS_AT_FIRST = 100;
const FOUND = ["", "As found"];

export function readingOptions(onchange) {
  const typed = (placeholder = FOUND[1]) => el("input", { onchange, autocomplete: "off", placeholder });
  const controls = {
    separator: [
      "Separator",
      select({ onchange }, [FOUND, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"]]),
    ],
    decimal: ["Decimal mark", select({ onchange }, [FOUND, [".", "Point: 1.5"], [",", "Comma: 1,5"]])],
    date_order: [
      "Dates",
      select({ onchange }, [
        FOUND,
        ["dmy", "Day, month, year"],
        ["mdy", "Month, day, year"],
        ["ymd", "Year, month, day"],
      ]),
    ],
    last_year: ["Two-digit years end in", el("input", { onchange, type: "number", placeholder: "2068" })],
    encoding: ["Encoding", typed()],
    sheet: ["Sheet", typed()],
    header: ["Header lines", typed("As found, 3, 1-3 or none")],
    quoting: [
      "Quotes",
      select({ onchange }, [
        FOUND,
        ["double", 'Double: ""'],
        ["backslash", 'Backslash: \\"'],
        ["none", "None: quotes are text"],
      ]),
    ],
  };
  const found = el("span.quiet");
  const fields = Object.values(controls).map(([name, control]) => field(name, control));
  return {
    node: el("details.options", el("summary", "File options ", found), el("div.fields", fields)),
    chosen: () =>
      Object.fromEntries(Object.entries(controls).map(([name, [, control]]) => [name, control.value || null])),
    show: (form) =>
      fill(
        found,
        Object.entries(form)
          .map(([name, value]) => `${name.replace("_", " ")} ${JSON.stringify(value)}`)
          .join(" · "),
      ),
  };
}

/** A line for each column, on which its kind can be changed, and it can be kept from the model. */
export function columnTable(changed) {
  const kinds = new Map();
  const ignored = new Set();
  const node = el("div.read-columns");
  let described = null;
  let roles = new Map();
  let most = COLUMNS_AT_FIRST;

  function draw() {
    const controls = () => [...node.querySelectorAll("select, input")];
    const focused = controls().indexOf(document.activeElement);
    const left = described.columns.length - most;
    const onclick = () => {
      most = Infinity;
      draw();
    };
    const lines = described.columns.slice(0, most).map(line);
    fill(
      node,
      table(["Use", "Column", "Kind", "Examples", "Gaps"], el("tbody", lines)),
      left > 0 && el("button", { onclick }, `Show ${whole(left)} more`),
    );
    controls()[focused]?.focus();
  }
  function line({ name, kind, reason, missing, examples }) {
    const onuse = ({ target }) => (target.checked ? ignored.delete(name) : ignored.add(name));
    const onchange = ({ target }) => {
      kinds.set(name, target.value);
      changed();
    };
    const role = roles.get(name);
    const use = el("input", {
      type: "checkbox",
      checked: !role && !ignored.has(name),
      disabled: Boolean(role),
      "aria-label": `Use ${name}`,
      onchange: onuse,
    });
    const choice = kindSelect({ onchange, "aria-label": `Kind of ${name}` }, kind);
    return el(
      "tr",
      el("td.use", use),
      el("th", { scope: "row" }, el("bdi", name)),
      el("td.kind", role ? el("i", role) : [choice, el("small", reason)]),
      el(
        "td.examples",
        examples.map((text) => el("bdi", text)),
      ),
      el("td.gaps", missing ? whole(missing) : "none"),
    );
  }
  function show(description, special) {
    described = description;
    roles = new Map(Object.entries(special));
    draw();
  }
  const inputs = (name) => !roles.has(name) && described.columns.some((column) => column.name === name);
  return {
    node: [node, kindLegend()],
    show,
    any: () => described !== null,
    kinds: () => Object.fromEntries(kinds),
    ignored: () => [...ignored].filter(inputs),
  };
}
