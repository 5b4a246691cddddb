// Single-key commands.

import { openDialog } from "./dom.js";
import { job } from "./job.js";

const CLASS_KEYS = [..."1234567890qwertyipad"];
const REPEATING = ["arrowup", "arrowdown", "pageup", "pagedown"];
const LEAVE_A_NUMBER = [...REPEATING, "escape", "shift+enter"];

/** Pairs of a key and a class. Past twenty classes, the first ten have keys and the rest are searched. */
export function keyedClasses() {
  const keyed = job.classes.length > CLASS_KEYS.length ? job.classes.slice(0, 10) : job.classes;
  return keyed.map((name, place) => [CLASS_KEYS[place], name]);
}

export const isSearched = () => !job.project.fixed_classes || job.classes.length > 6;

export const classCommands = (choose) =>
  Object.fromEntries(keyedClasses().map(([key, name]) => [key, () => choose(name)]));

/** `commands()` maps keys, such as "s" or "shift+g", to functions. With a dialog open, only its own commands work. */
export function bindKeys(target, commands, signal) {
  const onKey = (event) => {
    if (event.repeat && ["Enter", " "].includes(event.key) && event.target.matches("button")) event.preventDefault();
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !event.key)
      return;
    if (target === document && openDialog()) return;
    const shifted = event.shiftKey && /^([a-z]|enter)$/i.test(event.key);
    const key = (shifted ? "shift+" : "") + event.key.toLowerCase();
    const command = commands()[key];
    if (!command || belongsTo(event.target, key)) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.includes(key)) command();
  };
  target.addEventListener("keydown", onKey, { signal });
}

function belongsTo(control, key) {
  if (control.matches("input.number")) {
    // Once a number is begun, a letter is text: the "s" of "12 s" must not skip the row.
    const begun = control.selectionEnd - control.selectionStart < control.value.length;
    return !LEAVE_A_NUMBER.includes(key) && (begun || !/^((shift\+)?[a-z]|\?)$/.test(key));
  }
  if (control.matches("input, textarea, select")) return key !== "escape";
  return ["enter", " "].includes(key) && control.matches("button, a, summary");
}
