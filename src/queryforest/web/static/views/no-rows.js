// What stands in place of rows when the person holds none.

import { el, empty } from "../dom.js";
import { hand } from "../hand.js";

export function noRows() {
  if (hand.trouble)
    return empty("No more rows for now", `${hand.trouble.message} More will come as soon as it can give them.`);
  if (!hand.exhausted) return empty("Choosing rows…", "The first ones of a large table take a moment.");
  return empty(
    "Nothing left to label",
    "Every row has an answer or is with someone else, or the job's goal is proved.",
    el("a.button", { href: "#finish" }, "See the result"),
  );
}
