// The kinds of column in plain words. Each title holds the kind's own name too, since the server's messages use that.

import { el, select } from "./dom.js";

const KINDS = new Map([
  ["numeric", ["Numbers (numeric)", "Amounts, where more and less mean something, such as an age or a price."]],
  ["nominal", ["Categories (nominal)", "Names or codes without an order, such as a country or a postcode."]],
  ["date", ["Dates", "Days, with or without a time."]],
  ["text", ["Text", "Sentences or several words, such as a comment. The model learns from the words."]],
  ["vector", ["Lists of numbers (vector)", "Each cell has equally many, as a program makes of a picture or a text."]],
  ["identifier", ["Ids (identifier)", "A name or number for each row. The model does not learn from it."]],
  ["constant", ["Never varies (constant)", "The same in every row. The model does not learn from it."]],
]);

export const kindName = (kind) => KINDS.get(kind)?.[0] ?? "Left out";
export const kindOptions = () => [...KINDS.keys()].map((kind) => [kind, kindName(kind)]);

/** A list of the kinds. `kind` may be one that cannot be chosen, such as "nested". */
export function kindSelect(attributes, kind) {
  return select(attributes, KINDS.has(kind) ? kindOptions() : [...kindOptions(), [kind, kindName(kind)]], kind);
}

export const kindLegend = () =>
  el(
    "details.kinds",
    el("summary", "What the kinds mean"),
    el(
      "dl",
      [...KINDS.values()].map(([title, about]) => [el("dt", title), el("dd", about)]),
    ),
  );
