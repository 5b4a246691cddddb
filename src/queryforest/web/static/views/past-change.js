// The dialog that shows what undoing or redoing a change would do, before it is done.

import { get } from "../api.js";
import { labelChip } from "../chips.js";
import { dialog, el, openDialog, scroller, table } from "../dom.js";
import { job } from "../job.js";
import { warn } from "../notices.js";
import { sendReversal } from "../outbox.js";
import { counted, moment, whole } from "../wording.js";

export async function showPastChange(number, signal, reversed) {
  const change = await get(`history/${number}`, { viewer: job.person }).catch(warn);
  if (!change || signal.aborted || openDialog()) return;
  const { person, time, file, size, undone, revision, rows } = change;
  const verb = undone ? "Redo" : "Undo";
  const said = (answer) =>
    answer ? [labelChip(answer.label), " ", el("small", el("bdi", answer.person))] : el("i.quiet", "no answer");
  const line = ({ id, now, then }) =>
    el("tr", el("th", { scope: "row" }, el("bdi", id)), el("td", said(now)), el("td", said(then)));
  const confirm = el("button.primary", { onclick }, `${verb} ${counted(size, "answer")}`);
  const node = dialog(
    `${verb} this change?`,
    el(
      "p",
      [el("bdi", person), ` gave ${size > 1 ? `these ${whole(size)} answers together` : "this answer"}`],
      file && [", in ", el("bdi", file), ","],
      ` on ${moment(time)}.`,
      rows.length < size && ` ${whole(rows.length)} of them are listed.`,
    ),
    scroller(
      "div.effects",
      "The change's rows",
      table([job.project.id_name, "Now", "Afterwards"], el("tbody", rows.map(line))),
    ),
    el("div.bar", el("small", "Nothing is erased. You can take this back too."), confirm),
  );
  node.classList.add("past-change");
  confirm.focus();

  function onclick() {
    sendReversal({ number: change.number, undone: !undone, seen: revision, size });
    node.close();
    reversed();
  }
}
