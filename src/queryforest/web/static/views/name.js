// Asks who is labelling.

import { el, field, fill, form } from "../dom.js";
import { job } from "../job.js";
import { counted } from "../words.js";

export function nameView(root, signal, done) {
  const { target, rows, people } = job.project;
  const input = el("input", { required: true, pattern: ".*\\S.*", maxlength: 100, autocomplete: "nickname", list: "people", value: job.person });
  fill(root, form(
    "form.card.welcome",
    () => done(input.value.trim()),
    el("h1", "Who is labelling?"),
    el("p.quiet", `The table has ${counted(rows, "row")}. You will be asked for `, el("b", el("bdi", target)), " on those that teach the model most."),
    field("Your name", input, "It is stored with your labels, and each person gets rows of their own."),
    el("datalist", { id: "people" }, people.map((value) => el("option", { value }))),
    el("button.primary", { type: "submit" }, "Start labelling"),
  ));
  input.focus();
  input.select();
}
