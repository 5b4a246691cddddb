// The ways to give a label: a button for each class, a search among classes, or a number.

import { el, fill, form, kbd } from "./dom.js";
import { addClass, classNamed, isRegression, job } from "./job.js";
import { classCommands, isSearched, keyedClasses } from "./keys.js";
import { folded } from "./words.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MOST_FOUND = 8;
const TONES = 6;

let searches = 0;

/** Why typed text cannot be a label, or "". */
export function faultIn(text) {
  if (isRegression()) return NUMBER.test(text.trim()) && Number.isFinite(Number(text)) ? "" : "Type a number such as 1234.5, with no commas or units.";
  return job.project.fixed_classes && classNamed(text) === undefined ? `"${text}" is not one of the classes.` : "";
}

/** The CSS class that gives a class its colour. */
export const tone = (name) => (job.classes.includes(name) ? `tone-${job.classes.indexOf(name) % TONES}` : "tone-none");

export const labelChip = (label) => el(`bdi.chip.${tone(label)}`, label ?? el("i", "skipped"));

/** `reset(label)` readies the controls for a row. `settle()` takes what is typed, or is false if that is no label. */
export const answerControls = (choose, signal, verb = "Save") =>
  isRegression() ? numberField(choose, verb) : classButtons(choose, signal);

function numberField(choose, verb) {
  const input = el("input.number", { enterkeyhint: "done", autocomplete: "off", "aria-label": job.project.target, placeholder: job.project.target });
  const fault = el("p.fault", { role: "alert" });
  function submit() {
    if (!input.value.trim()) return true;
    fault.textContent = faultIn(input.value);
    if (fault.textContent) return false;
    choose(input.value.trim());
    return true;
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
      el(`button.class.${tone(name)}`, { onclick: () => choose(name), "aria-keyshortcuts": key }, kbd(key), el("bdi", name));
    fill(buttons, keyedClasses().map(button));
    buttons.classList.toggle("many", job.classes.length > 4);
    search.node.hidden = !isSearched();
  }
  job.addEventListener("change", draw, { signal });
  draw();
  const commands = () => ({ ...classCommands(choose), "/": search.focus });
  return { node: el("div.answers", buttons, search.node), reset: search.clear, focus() {}, settle: () => true, commands };
}

function classSearch(choose) {
  const id = `found-${++searches}`;
  const purpose = job.project.fixed_classes ? "Find a class" : "Find or add a class";
  const list = el("ul.found", { id, role: "listbox", "aria-label": "Classes", hidden: true });
  const input = el("input", {
    role: "combobox", "aria-controls": id, "aria-expanded": "false", "aria-label": purpose, placeholder: purpose,
    autocomplete: "off", oninput: find, onblur: clear, onkeydown,
  });
  let found = [];
  let active = 0;

  function find() {
    const text = folded(input.value);
    const rank = (name) => (folded(name) === text ? -1 : folded(name).indexOf(text));
    found = text ? job.classes.filter((name) => folded(name).includes(text)) : [];
    found = found.sort((one, other) => rank(one) - rank(other)).slice(0, MOST_FOUND);
    if (text && !job.project.fixed_classes && classNamed(text) === undefined) found.push(input.value.trim());
    active = 0;
    draw();
  }
  function draw() {
    const option = (name, place) => {
      const onmousedown = (event) => {
        event.preventDefault();
        take(name);
      };
      const text = job.classes.includes(name) ? name : `Add the class "${name}"`;
      return el("li", { id: `${id}-${place}`, role: "option", "aria-selected": String(place === active), onmousedown }, text);
    };
    fill(list, found.length ? found.map(option) : el("li.quiet", { role: "option", "aria-disabled": "true" }, "No such class"));
    list.hidden = !input.value.trim();
    input.setAttribute("aria-expanded", !list.hidden);
    if (found.length) input.setAttribute("aria-activedescendant", `${id}-${active}`);
    else input.removeAttribute("aria-activedescendant");
  }
  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || !found.length || event.isComposing) return;
    event.preventDefault();
    if (!step) return take(found[active]);
    active = (active + step + found.length) % found.length;
    draw();
  }
  function take(name) {
    input.closest("dialog, main").focus({ preventScroll: true });
    addClass(name);
    choose(name);
  }
  function clear() {
    input.value = "";
    find();
  }
  return { node: el("div.class-search", input, kbd("/"), list), clear, focus: () => input.focus() };
}
