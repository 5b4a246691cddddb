// A field that finds a class by a part of its name, or adds one.

import { el, fill, kbd } from "./dom.js";
import { addClass, classNamed, classNoun, isTags, job } from "./job.js";
import { tagFault } from "./tags.js";
import { folded } from "./wording.js";

let searches = 0;

export function classSearch(choose) {
  const id = `found-${++searches}`;
  const purpose = `Find ${job.project.fixed_classes ? "" : "or add "}a ${classNoun()}`;
  const onmousedown = (event) => event.preventDefault(); // The field keeps the focus, also at the scroll bar.
  const list = el("ul.found", { id, role: "listbox", "aria-label": purpose, hidden: true, onmousedown });
  const input = el("input", {
    role: "combobox",
    "aria-controls": id,
    "aria-expanded": "false",
    "aria-label": purpose,
    placeholder: purpose,
    autocomplete: "off",
    oninput: find,
    onblur: clear,
    onkeydown,
  });
  let found = [];
  let active = 0;
  let fault = null;

  function find() {
    const text = folded(input.value);
    const rank = (name) => (folded(name) === text ? -1 : folded(name).indexOf(text));
    found = text ? job.classes.filter((name) => folded(name).includes(text)) : [];
    found.sort((one, other) => rank(one) - rank(other));
    const isNew = text && !job.project.fixed_classes && classNamed(text) === undefined;
    fault = isNew && isTags() ? tagFault(text) : null;
    // Enter takes what was typed: "relevant" is not "not relevant".
    if (isNew) found = fault ? [] : [input.value.trim(), ...found];
    active = 0;
    draw();
  }
  function draw() {
    const option = (name, place) => {
      const text = job.classes.includes(name) ? name : `Add the ${classNoun()} "${name}"`;
      return el(
        "li",
        { id: `${id}-${place}`, role: "option", "aria-selected": String(place === active), onclick: () => take(name) },
        text,
      );
    };
    const none = el("li.quiet", { role: "option", "aria-disabled": "true" }, fault ?? `No such ${classNoun()}`);
    fill(list, found.length ? found.map(option) : none);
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
    list.children[active].scrollIntoView({ block: "nearest" });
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
