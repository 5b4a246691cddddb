// A field that finds a class by a part of its name, or adds one.

import { el, fill, kbd } from "./dom.js";
import { addClass, classNamed, job } from "./job.js";
import { folded } from "./wording.js";

const MOST_FOUND = 8;
let searches = 0;

export function classSearch(choose) {
  const id = `found-${++searches}`;
  const purpose = job.project.fixed_classes ? "Find a class" : "Find or add a class";
  const list = el("ul.found", { id, role: "listbox", "aria-label": "Classes", hidden: true });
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
      return el(
        "li",
        { id: `${id}-${place}`, role: "option", "aria-selected": String(place === active), onmousedown },
        text,
      );
    };
    fill(
      list,
      found.length ? found.map(option) : el("li.quiet", { role: "option", "aria-disabled": "true" }, "No such class"),
    );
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
