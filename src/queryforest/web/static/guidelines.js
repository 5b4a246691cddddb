// What labellers are told: the project's guidelines, and what its classes mean.

import { get } from "./api.js";
import { labelChip } from "./chips.js";
import { el, fill, scroller } from "./dom.js";
import { job, recall, remember } from "./job.js";
import { warn } from "./notices.js";

let known = { layout: null, told: null };

/** They stay open until this person closes them, and open again when they change. */
export function guidelines(signal) {
  const node = el("details.guidelines", { hidden: true });
  const toggled = ({ currentTarget, detail }) => {
    remember("guidelines-read", node.open ? JSON.stringify(known.told) : null);
    if (detail) currentTarget.blur(); // After a click, Enter is still the view's.
  };

  function draw() {
    const { text, descriptions } = known.told;
    const read = recall("guidelines-read");
    node.hidden = !text && !descriptions.length;
    node.open = read !== JSON.stringify(known.told);
    const meanings = descriptions.map(([name, words]) => [el("dt", labelChip(name)), el("dd", { dir: "auto" }, words)]);
    fill(
      node,
      el("summary", { onclick: toggled }, "Guidelines", read && node.open && el("span.badge", "Changed")),
      scroller(
        "div",
        "Guidelines",
        text !== "" && el("p", { dir: "auto" }, text),
        meanings.length > 0 && el("dl", meanings),
      ),
    );
  }
  async function load() {
    const { layout } = job.project;
    if (known.layout === layout) return;
    try {
      known = { layout, told: await get("guidelines") };
      draw();
    } catch (error) {
      warn(error);
    }
  }

  job.addEventListener("change", load, { signal });
  if (known.told) draw();
  load();
  return node;
}
