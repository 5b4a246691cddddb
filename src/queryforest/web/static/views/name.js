// Asks who is labelling.

import { datalist, el, field, fill, form } from "../dom.js";
import { job } from "../job.js";
import { counted, findName, folded } from "../wording.js";

const FIRST_LABELS = "table"; // The person of the labels that came with the rows.

export function nameView(root, signal, done) {
  const { target, rows } = job.project;
  const people = job.project.people.filter((name) => name !== FIRST_LABELS);
  // Under a second spelling, a person would be asked for second opinions on their own labels.
  const bare = (name) => folded(name).replace(/\s/g, "");
  const known = (typed) => findName(people, typed) ?? people.find((name) => bare(name) === bare(typed)) ?? typed;
  const oninput = () =>
    input.setCustomValidity(
      input.value.trim() === FIRST_LABELS ? "That name is kept for the labels that came with the table." : "",
    );
  const input = el("input", {
    required: true,
    pattern: ".*\\S.*",
    maxlength: 100,
    autocomplete: "nickname",
    list: "people",
    value: job.person,
    oninput,
  });
  fill(
    root,
    form(
      "form.card.welcome",
      () => done(known(input.value.trim())),
      el("h1", "Who is labelling?"),
      el(
        "p.quiet",
        `The table has ${counted(rows, "row")}. You will fill in the column `,
        el("b", el("bdi", target)),
        " for the rows that teach the model most.",
      ),
      field("Your name", input, "It is stored with your labels, and each person gets rows of their own."),
      datalist("people", people),
      el("button.primary", { type: "submit" }, "Start labelling"),
    ),
  );
  input.focus();
  input.select();
}
