// Single-key commands.

import { openDialog } from "./dom.js";
import { job } from "./job.js";

const CLASS_KEYS = [..."1234567890qwertyipad"];
const REPEATING = ["arrowup", "arrowdown", "pageup", "pagedown"];
const LEAVE_A_NUMBER = [...REPEATING, "escape", "shift+enter", "shift+d"];

/** Every class, after its key while keys last. A class such as "3" or "3 stars" has the key 3. */
export function keyedClasses() {
  const digitOf = (name) => name.match(/^(\d)(\.0*)?($|[\s:)=])/)?.[1];
  const owners = new Map(job.classes.toReversed().map((name) => [digitOf(name), name]));
  for (const name of job.classes) if (name === digitOf(name)) owners.set(name, name);
  const free = CLASS_KEYS.filter((key) => !owners.has(key));
  const owns = (name) => digitOf(name) && owners.get(digitOf(name)) === name;
  const pairs = job.classes.map((name) => [owns(name) ? digitOf(name) : free.shift(), name]);
  return job.classes.every(owns) ? pairs.sort(([one], [other]) => one - other) : pairs;
}

export const isSearched = () => !job.project.fixed_classes || job.classes.length > 6;

export const classCommands = (choose) =>
  Object.fromEntries(keyedClasses().flatMap(([key, name]) => (key ? [[key, () => choose(name)]] : [])));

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
  if (control.matches("input:not([type=checkbox]), textarea, select")) return key !== "escape";
  return ["enter", " "].includes(key) && control.matches("button, a, summary");
}
