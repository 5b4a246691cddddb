// More rows from a file, and starting over.

import { post, put, randomKey } from "../api.js";
import { el, field, fill, form } from "../dom.js";
import { drafts } from "../drafts.js";
import { job } from "../job.js";
import { refused, unsent } from "../outbox.js";
import { counted } from "../wording.js";
import { readingOptions } from "./file-options.js";
import { agreed, card, outcome } from "./settings-form.js";

export function moreRows() {
  const result = outcome();
  const file = el("input", { type: "file", required: true, onchange: result.clear });
  const options = readingOptions(result.clear);
  const submit = el("button.primary", { type: "submit" }, "Add the rows");
  const upload = randomKey();

  async function add() {
    const [chosen] = file.files;
    let sent = false;
    const send = async (path, change) => {
      if (!sent) await put(`more/file?${new URLSearchParams({ upload, name: chosen.name })}`, chosen, { slow: true });
      sent = true;
      return post(path, change);
    };
    const done = ({ number }) => `${counted(number, "row")} added.`;
    submit.disabled = true;
    if (await result.run("more/rows", { ...options.chosen(), upload }, { send, done })) file.value = "";
    submit.disabled = false;
  }
  // A browser reports no change for the same name, and cannot send a file that was saved again since it was chosen.
  file.addEventListener("click", () => (file.value = ""));
  const about =
    "From a file with the same columns. Rows with an id that is known are left out. Rows cannot be removed.";
  const foot = el("div.buttons", submit, result.state);
  const controls = [el("div.drop", field("File", file)), options.node, result.nodes, foot];
  return form("form.card.step", add, card("More rows", about, controls));
}

export function startOver() {
  const fault = el("p.refusal", { role: "alert" });
  const why = el("span.quiet");
  const button = el("button.grave", { onclick: ask }, "Start over");

  async function ask() {
    const words = [
      `This deletes the project “${job.project.name}” for everyone: its copy of the table, its settings and its hints.`,
      "You then choose a file again, so make sure that you still have it.",
    ];
    if (!(await agreed("Start over?", words, "Delete the project"))) return;
    try {
      await post("start-over", { project: job.project.key }, { slow: true });
      history.replaceState(null, "", "#label");
      location.reload();
    } catch (error) {
      fill(fault, error.message);
    }
  }
  function show({ must_stay }) {
    const kept = unsent().length + refused().length + Object.keys(drafts.get()).length > 0;
    const cause = must_stay ?? (kept ? "This browser holds answers that are not saved yet. Discard them first." : null);
    button.disabled = cause !== null;
    fill(why, cause);
  }
  const about = "For a wrong file or target. It is possible until the first row is labelled or skipped.";
  return { node: el("section.card.step", card("Start over", about, fault, el("div.buttons", button, why))), show };
}
