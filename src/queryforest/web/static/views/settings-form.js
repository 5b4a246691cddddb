// What the forms of Settings share: a draft, a change that may take long, and a notice if others got there first.

import { post, randomKey } from "../api.js";
import { dialog, el, fill, form, keepingFocus, listItems } from "../dom.js";
import { drafts } from "../drafts.js";
import { formDrafts } from "../form-drafts.js";
import { releaseRows } from "../hand.js";
import { loadProject } from "../job.js";
import { warn } from "../notices.js";
import { unsent } from "../outbox.js";

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export const card = (title, about, ...children) => [el("div", el("h2", title), el("p.about", about)), children];

/** Resolves to whether the person agreed. */
export const agreed = (title, words, action) =>
  new Promise((resolve) => {
    const buttons = [
      el("button.primary", { onclick: () => node.close("yes") }, action),
      el("button", { onclick: () => node.close() }, "Cancel"),
    ];
    const paragraphs = words.map((text) => el("p", text));
    const node = dialog(title, el("div.question", paragraphs, el("div.buttons", buttons)));
    node.addEventListener("close", () => resolve(node.returnValue === "yes"));
  });

/** Where a form tells how its change went. `run` resolves to the server's reply, or to null after a refusal. */
export function outcome() {
  const state = el("span.quiet", { role: "status" });
  const notes = el("ul.notes");
  const fault = el("p.refusal", { role: "alert" });
  const clear = () => [state, notes, fault].forEach((node) => fill(node));

  /** After a change that `steers` the choice of rows, this person's next rows are chosen anew, unless in use. */
  async function run(path, body, { send = post, steers = true, done = () => "Saved." } = {}) {
    const change = { ...body, key: randomKey() };
    clear();
    fill(state, "Saving…");
    try {
      let reply;
      while (!(reply = await send(path, change)).done) fill(state, "Still working. You can go on labelling meanwhile.");
      if (steers && state.isConnected && !unsent().length && !Object.keys(drafts.get()).length) releaseRows();
      fill(state, done(reply));
      fill(notes, listItems(reply.notes));
      return reply;
    } catch (error) {
      fill(state);
      fill(fault, error.message);
      if (!fault.isConnected) warn(new Error(`A change in Settings was not saved. ${error.message}`));
      return null;
    } finally {
      loadProject().catch(warn);
    }
  }
  return { state, nodes: [notes, fault], clear, run };
}

/**
 * A form whose `draw(values, changed)` gives controls that edit `values` and then call `changed(redraw)`.
 * `save(values, version, outcome)` sends them. `show({values, version}, redraw)` tells it what the project has.
 */
export function draftForm(name, { title, about, draw, save, summary, action = "Save" }) {
  const result = outcome();
  const controls = el("fieldset");
  const overtaken = el("div.overtaken", { role: "alert" });
  const submit = el("button.primary", { type: "submit" }, action);
  const discard = el("button", { onclick: () => begin() }, "Discard");
  let present;
  let own;

  function begin(draft) {
    own = draft ?? structuredClone(present);
    changed(true);
  }
  function changed(redraw) {
    const edited = !same(own.values, present.values);
    if (!edited) own.version = present.version;
    formDrafts.set(name, edited ? own : undefined);
    if (redraw === true) keepingFocus(controls, () => fill(controls, draw(own.values, edit)));
    const stale = own.version !== present.version && !controls.disabled;
    submit.disabled = !edited || stale || controls.disabled;
    discard.hidden = !edited || controls.disabled;
    fill(overtaken, stale && staleNotice());
  }
  function edit(redraw) {
    result.clear();
    changed(redraw);
  }
  function staleNotice() {
    const keep = () => begin({ ...own, version: present.version });
    return [
      el("p", el("b", "Changed elsewhere since you began. "), "The project now has:"),
      el("blockquote", { dir: "auto", tabindex: 0 }, summary(present.values)),
      el(
        "div.buttons",
        el("button", { onclick: () => begin() }, "Take theirs"),
        el("button", { onclick: keep }, "Keep mine"),
      ),
    ];
  }
  async function send() {
    controls.disabled = true;
    changed();
    const sent = structuredClone(own);
    const saved = await save(sent.values, sent.version, result);
    controls.disabled = false;
    if (node.isConnected) saved ? begin() : changed();
    else if (saved && same(formDrafts.get()[name], sent)) formDrafts.set(name, undefined);
  }
  function show(shown, redraw) {
    const before = present;
    present = shown;
    if (!before) begin(formDrafts.get()[name]);
    else if (before.version !== shown.version) same(own.values, before.values) ? begin() : changed(redraw);
    else if (redraw) changed(true);
  }

  const foot = el("div.buttons", submit, discard, result.state);
  const node = form("form.card.step", send, card(title, about, controls, overtaken, result.nodes, foot));
  node.ariaLabel = title;
  return { node, show };
}

/** A text control that keeps `values[name]` as it is typed. */
export function typed(selector, attributes, values, name, changed) {
  const oninput = () => {
    values[name] = control.value;
    changed();
  };
  const control = el(selector, { ...attributes, oninput, dir: "auto", autocomplete: "off" });
  control.value = values[name];
  return control;
}

/** The attributes of a list that keeps `values[name]`, where its empty choice is null. */
export const choosing = (values, name, changed) => ({
  onchange({ target }) {
    values[name] = target.value || null;
    changed(true);
  },
});
