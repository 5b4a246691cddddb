// One value, set against its column.

import { el, svg } from "./dom.js";
import { percent } from "./wording.js";

const RARE = 0.02;
const [WIDTH, HEIGHT] = [120, 26];

export const cellText = (cell) => cell.text ?? "missing";
export const isPlaced = (cell) => cell.text !== null && cell.at !== null;
export const isLong = (column, cell) => column.kind === "text" || cellText(cell).length > 60;

/** Where the value stands, in words, and whether that is unusual. */
export function standing(column, cell) {
  if (cell.text !== null && cell.below !== null) {
    const [lowest, above] = column.kind === "date" ? ["earliest", "later than"] : ["lowest", "above"];
    return { words: cell.below ? `${above} ${percent(cell.below)}` : lowest, unusual: cell.below > 1 - RARE };
  }
  if (cell.share === null) return { words: "", unusual: false };
  const unusual = cell.share < RARE && column.kind === "nominal";
  return { words: `${unusual ? "rare: " : ""}${percent(cell.share)} of rows`, unusual };
}

/** A column's name, value and drawing. It is built once, and `show(cell)` changes only what differs between rows. */
export function cellTile(column) {
  const value = el("span.value", { dir: "auto" });
  const words = el("small");
  const marker = svg("rect", { class: "marker", width: 3, height: HEIGHT, rx: 1.5 });
  const spread = svg("g", {}, svg("path", { class: "bars", d: barsPath(column.bars) }), marker);
  const bar = { y: HEIGHT - 10, height: 7, rx: 3.5 };
  const filled = svg("rect", { class: "marker", ...bar });
  const level = svg("g", {}, svg("rect", { class: "track", width: WIDTH, ...bar }), filled);
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    spread,
    level,
  );
  const against = el(
    "dd.against",
    { title: column.low === null ? null : `From ${column.low} to ${column.high}` },
    drawing,
    words,
  );
  const name = el("dt", el("bdi", column.name), !column.input && el("small", " · not an input"));
  const node = el(column.kind === "vector" ? "div.cell.vector" : "div.cell", name, el("dd.said", value), against);

  function show(cell) {
    const { words: text, unusual } = standing(column, cell);
    const placed = isPlaced(cell);
    value.textContent = cellText(cell);
    words.textContent = text;
    node.classList.toggle("gap", cell.text === null);
    node.classList.toggle("unusual", unusual);
    if (isLong(column, cell)) node.classList.add("long"); // It stays wide, so that the other tiles keep their places.
    against.hidden = !text && !placed;
    spread.classList.toggle("off", !placed);
    level.classList.toggle("off", placed || cell.share === null);
    if (placed) marker.setAttribute("x", cell.at * (WIDTH - 3));
    else filled.setAttribute("width", Math.max(4, cell.share * WIDTH));
  }
  return { node, show };
}

function barsPath(bars) {
  const step = WIDTH / bars.length;
  const bar = (height, place) =>
    `M${place * step} ${HEIGHT}v${-Math.max(1, height * (HEIGHT - 3))}h${step * 0.82}V${HEIGHT}z`;
  return bars.map(bar).join("");
}
