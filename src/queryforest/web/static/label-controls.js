// The ways to give a label: a button for each class, tags to switch on and off, or a number.

import { tone } from "./chips.js";
import { classSearch } from "./class-search.js";
import { el, fill, form, kbd, keyButton } from "./dom.js";
import { isRegression, isTags, job } from "./job.js";
import { classCommands, isSearched, keyedClasses } from "./keys.js";
import { NO_TAG, tagsLabel, tagsOf } from "./tags.js";
import { numbersMeant, numberText } from "./typed-numbers.js";

/**
 * `reset(label)` readies the controls for a row. A number or tags are put together before they are chosen: the node
 * fires "input" meanwhile, and `settle(take)` gives them to `take`, or is false if what is typed is no label.
 */
export function labelControls(choose, signal, verb = "Save") {
  if (isRegression()) return numberField(choose, verb);
  if (isTags()) return tagSwitches(choose, signal, verb);
  const { buttons, search, commands } = classButtons(choose, signal);
  return { node: el("div.answers", buttons, search.node), reset: search.clear, focus() {}, settle: () => true, commands };
}

function numberField(choose, verb) {
  let given = null;
  const fault = el("p.fault", { role: "alert" });
  const input = el("input.number", {
    enterkeyhint: "done",
    autocomplete: "off",
    "aria-label": job.project.target,
    placeholder: job.project.target,
    oninput: () => fill(fault),
  });
  function settle(take = choose) {
    const text = input.value.trim();
    if (!text) return true;
    const meant = given && text === numberText(given) ? [given] : numbersMeant(text);
    const offer = (label) => el("button", { onclick: () => choose(label) }, numberText(label));
    if (meant.length === 1) take(meant[0]);
    else if (meant.length) fill(fault, "Do you mean ", offer(meant[0]), " or ", offer(meant[1]), "?");
    else fill(fault, `Type a number such as ${numberText("1234.5")}, with no unit.`);
    return meant.length === 1;
  }
  function reset(label) {
    given = label;
    input.value = numberText(label ?? "");
    fill(fault);
    focus();
  }
  function focus() {
    input.focus({ preventScroll: true });
    input.select();
  }
  const node = form("form.answers", settle, input, el("button.primary", { type: "submit" }, verb, kbd("Enter")), fault);
  return { node, reset, focus, settle, commands: () => ({}) };
}

function tagSwitches(choose, signal, verb) {
  let chosen = new Set();
  const { buttons, search, commands, mark } = classButtons(toggle, signal, (name) => chosen.has(name), add);
  const none = keyButton("No tag", "-", () => choose(NO_TAG));
  const confirm = keyButton(el("span"), "Enter", () => settle());
  confirm.classList.add("primary");
  const node = el("div.answers.tags", buttons, search.node, el("div.confirm", none, confirm));
  // A click leaves the focus where it is, so that Enter confirms, and does not press the same button again.
  node.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

  function show(tags) {
    chosen = new Set(tags);
    mark();
    confirm.disabled = !chosen.size;
    confirm.firstChild.textContent = `${verb} ${chosen.size || ""} tag${chosen.size === 1 ? "" : "s"}`;
  }
  function change(tags) {
    show(tags);
    node.dispatchEvent(new Event("input", { bubbles: true }));
  }
  function add(name) {
    change([...chosen, name]);
  }
  function toggle(name) {
    change(chosen.delete(name) ? chosen : [...chosen, name]);
  }
  function settle(take = choose) {
    if (chosen.size) take(tagsLabel(chosen));
    return true;
  }
  function reset(label) {
    search.clear();
    show(tagsOf(label));
  }
  show([]);
  const own = { enter: () => settle(), "-": () => choose(NO_TAG) };
  return { node, reset, focus() {}, settle, commands: () => ({ ...commands(), ...own }) };
}

/** With `isOn(name)` the buttons are switches, which `mark()` brings up to date. `found` takes a search's class. */
function classButtons(press, signal, isOn = () => null, found = press) {
  const buttons = el("div.classes");
  const search = classSearch(found);
  let drawn;
  function draw() {
    if (drawn === JSON.stringify(job.classes)) return;
    drawn = JSON.stringify(job.classes);
    const button = ([key, name]) =>
      el(
        `button.class.${tone(name)}`,
        { value: name, onclick: () => press(name), "aria-keyshortcuts": key },
        key && kbd(key),
        el("bdi", name),
      );
    fill(buttons, keyedClasses().map(button));
    buttons.classList.toggle("many", job.classes.length > 4 || isTags());
    search.node.hidden = !isSearched();
    mark();
  }
  function mark() {
    for (const button of buttons.children) button.ariaPressed = isOn(button.value);
  }
  job.addEventListener("change", draw, { signal });
  draw();
  return { buttons, search, mark, commands: () => ({ ...classCommands(press), "/": search.focus }) };
}
