// What Explore looks for: words, conditions, the model's guess, and the order. It is kept until the person clears it.

import { datalist, el, field, fill, form, select } from "../dom.js";
import { isRegression, job, recall, remember, rowName } from "../job.js";
import { numbersMeant, numberText } from "../typed-numbers.js";

const MOST_CONDITIONS = 20;
const GAPS = [
  ["missing", "is missing"],
  ["filled", "is filled in"],
];
const SIGNS = {
  numeric: [
    [">", "is above"],
    [">=", "is at least"],
    ["<", "is below"],
    ["<=", "is at most"],
    ["=", "is"],
    ["!=", "is not"],
  ],
  date: [
    [">", "is after"],
    [">=", "is on or after"],
    ["<", "is before"],
    ["<=", "is on or before"],
    ["=", "is on"],
    ["!=", "is not on"],
  ],
  nominal: [
    ["=", "is"],
    ["!=", "is not"],
    ["contains", "contains"],
  ],
  text: [
    ["contains", "contains"],
    ["=", "is"],
    ["!=", "is not"],
  ],
};
const GAP_SIGNS = { missing: "=", filled: "!=" };
const BLANK = {
  words: "",
  conditions: [],
  either: false,
  guessed: "",
  low: "",
  high: "",
  order: "table",
  like: null,
  answered: false,
};

const kindOf = (name) => job.columns.find((column) => column.name === name)?.kind;
const signsOf = (name) => [...(SIGNS[kindOf(name)] ?? SIGNS.text), ...GAPS];

/** A typed number as the server reads it. Other text, such as a time of day, is left to the server. */
function plainNumber(typed) {
  const meant = numbersMeant(typed);
  if (meant.length > 1) throw new Error(`Do you mean ${meant.map(numberText).join(" or ")}? Type it that way.`);
  return meant[0] ?? typed;
}

function guessedNumber(typed) {
  if (!typed.trim()) return null;
  if (!numbersMeant(typed).length) throw new Error(`Type a guess such as ${numberText("1234.5")}, with no unit.`);
  return Number(plainNumber(typed));
}

function comparison({ column, sign, value }) {
  if (sign in GAP_SIGNS) return { column, sign: GAP_SIGNS[sign], value: "" };
  return { column, sign, value: kindOf(column) === "numeric" ? plainNumber(value) : value };
}

/** `choices` is the server's. `changed(typing)` is called after each edit. */
export function exploreForm({ sparse, levels }, changed) {
  const memory = `explore:${job.person}`;
  const names = job.columns.filter(({ kind }) => kind !== "vector").map(({ name }) => name);
  const node = form("form.explore-form", () => changed(false));
  let asked = { ...structuredClone(BLANK), ...recall(memory) };
  node.role = "search";

  function edited(typing = false) {
    remember(memory, asked);
    changed(typing);
  }
  function redraw(focused) {
    draw();
    [...node.querySelectorAll(focused)].at(-1)?.focus();
    edited();
  }
  const typed = (owner, name, attributes) =>
    el("input", {
      autocomplete: "off",
      value: owner[name],
      oninput: ({ target }) => ((owner[name] = target.value), edited(true)),
      ...attributes,
    });
  const chosen = (name, options) => {
    if (!options.some(([value]) => value === asked[name])) asked[name] = BLANK[name];
    const onchange = ({ target }) => ((asked[name] = target.value), edited());
    return select({ onchange, name }, options, asked[name]);
  };

  function conditionLine(condition, place) {
    const { column } = condition;
    const suggested = Object.hasOwn(levels, column) ? levels[column] : [];
    const value = typed(condition, "value", {
      "aria-label": "Value",
      list: `values-${place}`,
      maxlength: 1000,
      placeholder: { numeric: "A number", date: "2024-01-31" }[kindOf(column)] ?? "A value",
      hidden: condition.sign in GAP_SIGNS,
    });
    const setColumn = ({ target }) => {
      Object.assign(condition, newCondition(target.value));
      redraw(`[data-place="${place}"] .column`);
    };
    const setSign = ({ target }) => {
      condition.sign = target.value;
      value.hidden = condition.sign in GAP_SIGNS;
      edited();
    };
    const setJoiner = ({ target }) => {
      asked.either = target.value === "or";
      redraw(".joiner select");
    };
    const remove = () => {
      asked.conditions.splice(place, 1);
      redraw(".add");
    };
    const joiner = asked.either ? "or" : "and";
    const joiners = () =>
      select({ "aria-label": "Join the conditions by", onchange: setJoiner }, ["and", "or"], joiner);
    return el(
      "div.condition",
      { role: "group", "aria-label": `Condition ${place + 1}`, "data-place": place },
      el("span.joiner", place === 1 ? joiners() : place ? joiner : "Where"),
      select({ class: "column", "aria-label": "Column", onchange: setColumn }, names, column),
      select({ "aria-label": "Comparison", onchange: setSign }, signsOf(column), condition.sign),
      value,
      datalist(`values-${place}`, suggested),
      el("button.plain", { onclick: remove, "aria-label": `Remove condition ${place + 1}` }, "Remove"),
    );
  }
  const newCondition = (column) => ({ column, sign: signsOf(column)[0][0], value: "" });
  function add() {
    const telling = job.order.map((index) => job.columns[index].name).find((name) => names.includes(name));
    asked.conditions.push(newCondition(telling));
    redraw(".column");
  }
  function clear() {
    asked = structuredClone(BLANK);
    redraw("[type=search]");
  }
  function orders() {
    const byModel = isRegression()
      ? [
          ["highest", "Highest guess first"],
          ["lowest", "Lowest guess first"],
        ]
      : [
          ["unsure", "Least sure first"],
          ...job.classes.map((name) => [`likeliest:${name}`, `Likeliest “${name}” first`]),
        ];
    return [
      ["table", "As in the table"],
      ...(asked.like ? [["alike", `Most like ${rowName(asked.like)}`]] : []),
      ...byModel,
    ];
  }
  function draw() {
    asked.conditions = asked.conditions.filter(({ column }) => names.includes(column));
    const words = typed(asked, "words", {
      type: "search",
      maxlength: 1000,
      placeholder: 'A word, or "several together"',
    });
    const number = (name) => typed(asked, name, { placeholder: "Any number" });
    const onchange = ({ target }) => ((asked.answered = target.checked), edited());
    fill(
      node,
      el(
        "div.fields",
        sparse
          ? el(
              "p.quiet",
              "This table is a matrix of numbers, with no words or conditions. Search it by guess or by likeness.",
            )
          : field("Words", words),
        isRegression()
          ? [field("Guess from", number("low")), field("Guess up to", number("high"))]
          : field("The model's guess", chosen("guessed", [["", "Any"], ...job.classes.map((name) => [name, name])])),
        field("Order", chosen("order", orders())),
      ),
      asked.conditions.map(conditionLine),
      el(
        "div.further",
        !sparse &&
          names.length > 0 &&
          el("button.add", { onclick: add, disabled: asked.conditions.length >= MOST_CONDITIONS }, "Add a condition"),
        el("label.tick", el("input", { type: "checkbox", checked: asked.answered, onchange }), "Include answered rows"),
        el(
          "div",
          el("button.plain", { type: "submit" }, "Search again"),
          el("button.plain", { onclick: clear }, "Clear the search"),
        ),
      ),
    );
  }

  /** The words and conditions, as the server takes them. A condition without a value is not finished, and left out. */
  function filter() {
    const comparisons = asked.conditions.filter(({ sign, value }) => sign in GAP_SIGNS || value.trim()).map(comparison);
    return { person: job.person, words: asked.words.trim(), comparisons, either: asked.either };
  }
  /** Throws if a number is not clear. */
  function wanted() {
    const [, order, sought] = asked.order.match(/^(\w+):?(.*)$/s);
    const [low, high] = [asked.low, asked.high].map(guessedNumber);
    const { guessed, like, answered } = asked;
    return {
      ...filter(),
      guessed: guessed || null,
      low,
      high,
      order,
      sought: sought || null,
      like: like?.row,
      answered,
    };
  }
  /** The rows like one need not share the words by which it was found, so the search starts afresh. */
  function likeRow({ row, id }) {
    asked = { ...structuredClone(BLANK), like: { row, id }, order: "alike", answered: asked.answered };
    redraw("[name=order]");
  }

  draw();
  return { node, filter, wanted, likeRow, draw, focus: () => node.querySelector("[type=search]")?.select() };
}
