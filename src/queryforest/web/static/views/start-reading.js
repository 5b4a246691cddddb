// The controls that correct how a new project's file is read.

import { el, field, fill, select, table } from "../dom.js";
import { kindLegend, kindSelect } from "../kinds.js";
import { whole } from "../wording.js";
import { draft, keep } from "./start-draft.js";

const COLUMNS_AT_FIRST = 100;
const FOUND = ["", "As found"];
const SEPARATORS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space" };
const MARKS = { ".": "Point: 1.5", ",": "Comma: 1,5" };
const ORDERS = { dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" };
const QUOTINGS = { double: 'Double: ""', backslash: 'Backslash: \\"', none: "None: quotes are text" };
const ENCODINGS = {
  "utf-8": "Any language",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp1255: "Hebrew",
  cp1256: "Arabic",
  cp1257: "Baltic",
  cp932: "Japanese",
  gb18030: "Chinese, simplified",
  cp950: "Chinese, traditional",
  cp949: "Korean",
};

/** `kept` are earlier choices. Where the `sheets` are known, they are listed apart from the other options. */
export function readingOptions(onchange, { sheets, kept = {} } = {}) {
  const choice = (texts) => select({ onchange }, [FOUND, ...Object.entries(texts)]);
  const typed = (attributes) => el("input", { onchange, autocomplete: "off", placeholder: FOUND[1], ...attributes });
  const controls = {
    sheet: ["Sheet", sheets ? select({ onchange }, [["", FOUND[1]], ...sheets]) : typed()],
    separator: ["Separator", choice(SEPARATORS)],
    decimal: ["Decimal mark", choice(MARKS)],
    date_order: ["Dates", choice(ORDERS)],
    last_year: ["Two-digit years end in", typed({ type: "number" })],
    encoding: ["Encoding", typed({ list: "encodings" })],
    header: ["Header lines", typed({ placeholder: "As found, 3, 1-3 or none" })],
    quoting: ["Quotes", choice(QUOTINGS)],
  };
  const [sheet, ...fields] = Object.entries(controls).map(([name, [title, control]]) => {
    control.value = (name === "sheet" && !sheets?.includes(kept.sheet) ? null : kept[name]) ?? "";
    return field(title, control);
  });
  const chosen = () =>
    Object.fromEntries(Object.entries(controls).map(([name, [, control]]) => [name, control.value || null]));
  const encodings = Object.entries(ENCODINGS).map(([value, text]) => el("option", { value }, text));
  const found = el("span.quiet");
  const node = el(
    "details.options",
    { open: Object.values({ ...kept, sheet: null }).some(Boolean) },
    el("summary", "File options ", found),
    el("div.fields", !sheets && sheet, fields),
    el("datalist", { id: "encodings" }, encodings),
  );
  function show(form, needed) {
    const said = ([name, value]) =>
      `${name.replace("_", " ")}: ${name === "separator" ? (SEPARATORS[value]?.toLowerCase() ?? value) : value}`;
    fill(found, Object.entries(form).map(said).join(" · "));
    if (needed) node.open = true;
  }
  return { node, sheet: sheets?.length > 1 && el("div.sheets", sheet), chosen, show };
}

/** A line for each column, on which its kind can be changed, and it can be kept from the model. */
export function columnTable(changed) {
  const node = el("div.read-columns");
  const legend = kindLegend();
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
    const onuse = ({ target }) =>
      keep({ ignored: target.checked ? draft.ignored.filter((each) => each !== name) : [...draft.ignored, name] });
    const onchange = ({ target }) => {
      const others = draft.kinds.filter(([each]) => each !== name);
      keep({ kinds: target.value ? [...others, [name, target.value]] : others });
      changed();
    };
    const role = roles.get(name);
    const use = el("input", {
      type: "checkbox",
      checked: !role && !draft.ignored.includes(name),
      disabled: Boolean(role),
      "aria-label": `Use ${name}`,
      onchange: onuse,
    });
    const asked = new Map(draft.kinds).get(name);
    const choice = kindSelect({ onchange, "aria-label": `Kind of ${name}` }, asked ?? kind);
    if (asked) choice.append(el("option", { value: "" }, FOUND[1]));
    return el(
      "tr",
      el("td.use", use),
      el("th", { scope: "row" }, el("bdi", name)),
      el("td.kind", role ? el("i", role) : [choice, el("small", asked ? "as asked" : reason)]),
      el(
        "td.examples",
        examples.map((text) => el("bdi", text)),
      ),
      el("td.gaps", missing ? whole(missing) : "none"),
    );
  }
  /** Forgets the choices for columns that the file lacks. */
  function offer({ columns }) {
    const names = new Set(columns.map(({ name }) => name));
    keep({
      kinds: draft.kinds.filter(([name]) => names.has(name)),
      ignored: draft.ignored.filter((name) => names.has(name)),
    });
  }
  function show(description, special) {
    [described, roles] = [description, special];
    node.hidden = legend.hidden = !described;
    if (described) draw();
  }
  return {
    node: [node, legend],
    offer,
    show,
    kinds: (special) => Object.fromEntries(draft.kinds.filter(([name]) => !special.has(name))),
    ignored: (special) => draft.ignored.filter((name) => !special.has(name)),
  };
}
