// The controls that say what a new project labels, and which columns have a role in that.

import { datalist, el, field, fill, onKeys, select } from "../dom.js";
import { counted } from "../wording.js";
import { ROLES } from "./column-roles.js";
import { draft, keep } from "./start-draft.js";

const TASKS = [
  ["classification", "A class"],
  ["tags", "Any number of tags"],
  ["regression", "A number"],
];

export function planFields(changed) {
  const change = (values) => {
    keep(values);
    changed();
  };
  const names = datalist("column-names", []);
  const verdict = el("div.target-state", { role: "status" });
  const target = el("input", {
    required: true,
    pattern: ".*\\S.*",
    list: "column-names",
    autocomplete: "off",
    value: draft.target,
    oninput: () => aim(target.value),
    onkeydown: onKeys(["Enter"], () => task.focus()), // A misspelt name must be seen before it makes a project.
  });
  const task = select({ onchange: () => change({ task: task.value }) }, TASKS, draft.task);
  const classes = el("textarea", { rows: 4, oninput: () => keep({ classes: classes.value }) }, draft.classes);
  const classField = field("Classes, one on each line", classes, "Leave this empty to add them as you meet them.");
  const lists = Object.keys(ROLES).map((role) => [
    role,
    select({ onchange: ({ target }) => change({ [role]: target.value }) }, [["", ROLES[role].none]]),
  ]);

  function aim(name) {
    fill(verdict, name.trim() && el("p.quiet", "Looking for it in the table…"));
    change({ target: name });
  }
  /** Lists the file's columns, and forgets the choice of any that it lacks. */
  function offer({ columns }) {
    const all = columns.map(({ name }) => name);
    fill(names, ...datalist(names.id, all).options);
    for (const [role, list] of lists) {
      if (!all.includes(draft[role])) keep({ [role]: "" });
      fill(list, ...select({}, [["", ROLES[role].none], ...all]).options).value = draft[role];
    }
  }
  function show(found) {
    classField.hidden = draft.task === "regression";
    fill(classField.querySelector("span"), `${draft.task === "tags" ? "Tags" : "Classes"}, one on each line`);
    fill(verdict, found?.target && verdictOn(found.target));
    if ([target, task].includes(document.activeElement)) verdict.scrollIntoView({ block: "nearest" });
    if (!found || draft.classes !== draft.suggested) return;
    classes.value = found.classes.length > 1 ? found.classes.join("\n") : "";
    keep({ classes: classes.value, suggested: classes.value });
  }
  function verdictOn({ is_new, labels, problem, near }) {
    const name = el("bdi", `"${draft.target.trim()}"`);
    if (problem) return el("p.doubtful", problem);
    if (!is_new) return el("p.filled", el("b", `${counted(labels, "label")} found`), " in the column ", name, ".");
    const onclick = () => {
      aim((target.value = near));
      target.focus();
    };
    return [
      el(
        near ? "p.doubtful" : "p",
        el("b", "New column."),
        " The table has no ",
        name,
        ", so you start with no labels.",
      ),
      near && el("button", { onclick }, "Use ", el("bdi", `"${near}"`), " instead"),
    ];
  }
  const listed = () => draft.classes.split("\n").filter((line) => line.trim());

  const first = [
    field("Target", target, "What you will label: a new name, or a column that has some labels already."),
    field("Each label is", task, "A row has one class, such as yes or no, but may have several tags."),
  ];
  const others = lists.map(([role, list]) => field(ROLES[role].title, list, ROLES[role].hint));
  return {
    node: [el("div.fields", first), names, verdict, classField, el("div.fields", others)],
    offer,
    show,
    roles: () =>
      new Map([...lists.map(([role]) => [draft[role], ROLES[role].does]), [draft.target.trim(), "the target"]]),
    reading: () => ({
      target: draft.target.trim() || null,
      task: draft.target.trim() ? draft.task : undefined,
      id_column: draft.id_column || null,
    }),
    rest: () => ({
      classes: draft.task !== "regression" && listed().length ? listed() : null,
      group_column: draft.group_column || null,
      cost_column: draft.cost_column || null,
    }),
  };
}
