// Building elements. A string child always becomes a text node, so users' text cannot become markup.

/** `el("a.quiet", {href, onclick}, "text", child)`. Attributes and children that are null or false are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (tag === "button") node.type = "button";
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export const kbd = (key) => el("kbd", { "aria-hidden": "true" }, key);

export const keyButton = (text, key, onclick) =>
  el("button", { onclick, "aria-keyshortcuts": key }, text, kbd(key.replace("+", " ")));

export const field = (name, control, hint) =>
  el("div.control", el("label", el("span", name), control), hint && el("small", hint));

/** Options are values, or pairs of a value and its text. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return el(
    "select",
    attributes,
    pairs.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
}

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el(selector, { onsubmit }, children);
}

export const table = (headings, body) =>
  el(
    "table",
    el(
      "thead",
      el(
        "tr",
        headings.map((text) => el("th", { scope: "col" }, text)),
      ),
    ),
    body,
  );

export const listItems = (texts) => texts.map((text) => el("li", text));

export const datalist = (id, values) =>
  el(
    "datalist",
    { id },
    values.map((value) => el("option", { value })),
  );

/** A part that scrolls by itself. It can take the focus, so that keys scroll it too. */
export const scroller = (selector, name, ...children) =>
  el(selector, { tabindex: 0, role: "group", "aria-label": name }, children);

export const empty = (title, text, ...more) => el("div.empty", el("h2", title), el("p", text), more);

/** Shows a modal dialog, which leaves the document when it closes. */
export function dialog(title, ...children) {
  const close = el("button.plain", { onclick: () => node.close() }, "Close", kbd("Esc"));
  const node = el("dialog", { "aria-label": title, tabindex: -1, onclose: () => node.remove() });
  fill(node, el("div.bar", el("h2", title), close), children);
  document.body.append(node);
  node.showModal();
  node.focus();
  return node;
}

export const openDialog = () => document.querySelector("dialog[open]");

/** A keydown listener that calls `act` for these keys, in place of what they would do. */
export const onKeys = (keys, act) => (event) => {
  if (!keys.includes(event.key) || event.isComposing) return;
  event.preventDefault();
  act();
};

/** After `redraw()`, the focus is on the control that has the same place within the node. */
export function keepingFocus(node, redraw) {
  const controls = () => [...node.querySelectorAll("input, select, textarea, button")];
  const place = controls().indexOf(document.activeElement);
  redraw();
  controls()[place]?.focus();
}
