// The ways to give a label: a button for each class, tags to switch on and off, or a number.

import { tone } from "./chips.js";
import { classSearch } from "./class-search.js";
import { el, fill, form, kbd, keyButton } from "./dom.js";
import { drafts, editDrafts } from "./drafts.js";
import { addClass, isRegression, isTags, job } from "./job.js";
import { classCommands, isSearched, keyedClasses } from "./keys.js";
import { NO_TAG, tagsLabel, tagsOf } from "./tags.js";
import { numbersMeant, numberText } from "./typed-numbers.js";

/**
 * `reset(label, typed)` readies the controls for a row. A number or tags are put together before they are chosen. With
 * `rowNow`, which gives the row or rows that they are for, they are drafts meanwhile, which begin as `start`. `check()`
 * says on the page what is wrong with them, and is then false.
 */
export function labelControls(choose, signal, verb = "Save", rowNow = () => null, start = {}) {
  let run;
  function keep(label, typed) {
    const drafted = (row) => [row, { ...start, ...drafts.get()[row.row], label, typed }];
    editDrafts([rowNow() ?? []].flat().map(drafted), run);
  }
  const kind = isRegression() ? numberField : isTags() ? tagSwitches : classChoice;
  const controls = kind({ choose, keep, signal, verb });
  function reset(label, typed) {
    run = String(Math.random());
    controls.reset(label, typed);
  }
  return { focus() {}, check: () => true, commands: () => ({}), ...controls, reset };
}

function classChoice({ choose, signal }) {
  const { buttons, search, commands } = classButtons(choose, signal);
  return { node: el("div.answers", buttons, search.node), reset: search.clear, commands };
}

function numberField({ choose, keep, verb }) {
  let given = null;
  const fault = el("p.fault", { role: "alert" });
  const input = el("input.number", {
    enterkeyhint: "done",
    autocomplete: "off",
    "aria-label": job.project.target,
    placeholder: job.project.target,
    oninput,
  });
  const text = () => input.value.trim();
  const meant = () => (given && text() === numberText(given) ? [given] : numbersMeant(text()));

  function oninput() {
    fill(fault);
    if (meant().length === 1) keep(meant()[0]);
    else keep(undefined, text() || undefined);
  }
  function check() {
    const labels = meant();
    if (!text() || labels.length === 1) return true;
    const offer = (label) => el("button", { onclick: () => choose(label) }, numberText(label));
    if (labels.length) fill(fault, "Do you mean ", offer(labels[0]), " or ", offer(labels[1]), "?");
    else fill(fault, `Type a number such as ${numberText("1234.5")}, with no unit.`);
    input.focus({ preventScroll: true });
    return false;
  }
  function submit() {
    if (text() && check()) choose(meant()[0]);
  }
  function reset(label, typed) {
    given = label;
    input.value = typed ?? numberText(label ?? "");
    fill(fault);
    focus();
  }
  function focus() {
    input.focus({ preventScroll: true });
    input.select();
  }
  const node = form("form.answers", submit, input, el("button.primary", { type: "submit" }, verb, kbd("Enter")), fault);
  return { node, reset, focus, check };
}

function tagSwitches({ choose, keep, signal, verb }) {
  let chosen = new Set();
  const { buttons, search, commands, mark } = classButtons(toggle, signal, (name) => chosen.has(name), add);
  const none = keyButton("No tag", "-", () => choose(NO_TAG));
  const confirm = keyButton(el("span"), "Enter", submit);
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
    keep(chosen.size ? tagsLabel(chosen) : undefined);
  }
  function add(name) {
    change([...chosen, name]);
  }
  function toggle(name) {
    change(chosen.delete(name) ? chosen : [...chosen, name]);
  }
  function submit() {
    if (chosen.size) choose(tagsLabel(chosen));
  }
  function reset(label) {
    search.clear();
    tagsOf(label).forEach(addClass); // A new tag may be in a draft alone.
    show(tagsOf(label));
  }
  show([]);
  return { node, reset, commands: () => ({ ...commands(), enter: submit, "-": () => choose(NO_TAG) }) };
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
