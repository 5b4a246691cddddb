// The controls that correct how a file is read, for a new project and for more rows.

import { el, field, fill, select } from "../dom.js";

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
