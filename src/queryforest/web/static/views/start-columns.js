// A line for each column of a new project's file, on which its kind can be changed, and it can be kept from the model.

import { el, fill, keepingFocus, table } from "../dom.js";
import { kindLegend, kindSelect } from "../kinds.js";
import { whole } from "../wording.js";
import { useCell } from "./column-roles.js";
import { draft, keep } from "./start-draft.js";

const COLUMNS_AT_FIRST = 100;

export function columnTable(changed) {
  const node = el("div.read-columns");
  const legend = kindLegend();
  let described = null;
  let roles = new Map();
  let most = COLUMNS_AT_FIRST;

  function draw() {
    const left = described.columns.length - most;
    const onclick = () => {
      most = Infinity;
      draw();
    };
    const lines = described.columns.slice(0, most).map(line);
    const more = left > 0 && el("button", { onclick }, `Show ${whole(left)} more`);
    keepingFocus(node, () =>
      fill(node, table(["Use", "Column", "Kind", "Examples", "Gaps"], el("tbody", lines)), more),
    );
  }
  function line({ name, kind, reason, missing, examples }) {
    const onchange = ({ target }) => {
      const others = draft.kinds.filter(([each]) => each !== name);
      keep({ kinds: target.value ? [...others, [name, target.value]] : others });
      changed();
    };
    const role = roles.get(name);
    const asked = new Map(draft.kinds).get(name);
    const choice = kindSelect({ onchange, "aria-label": `Kind of ${name}` }, asked ?? kind);
    if (asked) choice.append(el("option", { value: "" }, "As found"));
    return el(
      "tr",
      useCell(
        name,
        role,
        () => draft.ignored,
        (ignored) => keep({ ignored }),
      ),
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
