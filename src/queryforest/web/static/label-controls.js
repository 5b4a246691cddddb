// The ways to give a label: a button for each class, a search among classes, or a number.

import { tone } from "./chips.js";
import { classSearch } from "./class-search.js";
import { el, fill, form, kbd } from "./dom.js";
import { isRegression, job } from "./job.js";
import { classCommands, isSearched, keyedClasses } from "./keys.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** `reset(label)` readies the controls for a row. `settle()` takes what is typed, or is false if that is no label. */
export const labelControls = (choose, signal, verb = "Save") =>
  isRegression() ? numberField(choose, verb) : classButtons(choose, signal);

function numberField(choose, verb) {
  const input = el("input.number", {
    enterkeyhint: "done",
    autocomplete: "off",
    "aria-label": job.project.target,
    placeholder: job.project.target,
  });
  const fault = el("p.fault", { role: "alert" });
  function submit() {
    const text = input.value.trim();
    if (!text) return true;
    const isNumber = NUMBER.test(text) && Number.isFinite(Number(text));
    fault.textContent = isNumber ? "" : "Type a number such as 1234.5, with no commas or units.";
    if (isNumber) choose(text);
    return isNumber;
  }
  function reset(label) {
    input.value = label ?? "";
    fault.textContent = "";
    focus();
  }
  function focus() {
    input.focus({ preventScroll: true });
    input.select();
  }
  const node = form("form.answers", submit, input, el("button.primary", { type: "submit" }, verb, kbd("Enter")), fault);
  return { node, reset, focus, settle: submit, commands: () => ({}) };
}

function classButtons(choose, signal) {
  const buttons = el("div.classes");
  const search = classSearch(choose);
  let drawn;
  function draw() {
    if (drawn === JSON.stringify(job.classes)) return;
    drawn = JSON.stringify(job.classes);
    const button = ([key, name]) =>
      el(
        `button.class.${tone(name)}`,
        { onclick: () => choose(name), "aria-keyshortcuts": key },
        kbd(key),
        el("bdi", name),
      );
    fill(buttons, keyedClasses().map(button));
    buttons.classList.toggle("many", job.classes.length > 4);
    search.node.hidden = !isSearched();
  }
  job.addEventListener("change", draw, { signal });
  draw();
  const commands = () => ({ ...classCommands(choose), "/": search.focus });
  return {
    node: el("div.answers", buttons, search.node),
    reset: search.clear,
    focus() {},
    settle: () => true,
    commands,
  };
}
