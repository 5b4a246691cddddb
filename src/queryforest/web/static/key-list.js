// The dialog that lists the keys.

import { dialog, el } from "./dom.js";
import { classNoun, isRegression, isTags, job } from "./job.js";
import { isSearched, keyedClasses } from "./keys.js";

export function showKeyList() {
  const search = isSearched() ? [["/", `Find a ${classNoun()}${job.project.fixed_classes ? "" : ", or add one"}`]] : [];
  const classes = [...keyedClasses().filter(([key]) => key), ...search];
  if (isTags()) classes.push(["Enter", "Confirm the tags"], ["-", "No tag"]);
  const answers = isRegression() ? [["Enter", "Save the number"]] : classes;
  const groups = {
    Answer: [...answers, ["S", "Skip the row"], ["U", "Undo"], ["Shift U", "Redo"]],
    Label: [
      ["N", "Write a note"],
      ["G", "Show the model's guess"],
      ["F", "Filter the columns"],
      ["M", "Show all columns"],
      ["↑ ↓", "Scroll the values"],
      ["O", "Sort the columns anew"],
      ["Esc", "Leave a field"],
    ],
    Grid: [
      ["↑ ↓", "Move between rows"],
      ["N", "Write a note"],
      ["V", "See the whole row"],
      ["X", "Clear the answer"],
      ["Shift D", "Fill down"],
      [isRegression() || isTags() ? "Shift Enter" : "Enter", "Save the batch"],
    ],
    "Go to": [
      ["Shift L", "Label"],
      ["Shift G", "Grid"],
      ["Shift E", "Explore"],
      ["Shift H", "History"],
      ["Shift P", "Progress"],
      ["Shift F", "Finish"],
      ["Shift S", "Settings"],
      ["?", "This list"],
    ],
  };
  const group = ([title, keys]) =>
    el(
      "section",
      el("h3", title),
      el(
        "dl",
        keys.map(([key, does]) => [el("dt", el("kbd", key)), el("dd", does)]),
      ),
    );
  dialog("Keys", el("div.key-list", Object.entries(groups).map(group)));
}
