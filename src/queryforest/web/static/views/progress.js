// The report, kept up to date, with the labels to review, the downloads and the team's settings beside it.

import { labelChip } from "../answer-controls.js";
import { address, get } from "../api.js";
import { correct } from "../correction.js";
import { el, empty, fill } from "../dom.js";
import { job, rowName } from "../job.js";
import { warn } from "../notices.js";
import { moment } from "../words.js";
import { teamForm } from "./team.js";

const REFRESHING_MS = 700;
const SETTLED_MS = 4_000;

export function progressView(root, signal) {
  const state = el("p.quiet.freshness");
  const report = el("div.report", empty("Working out the figures", "You can go on labelling meanwhile."));
  const review = reviewList(signal);
  let [shown, timer] = [null, 0];

  async function load() {
    let pause = SETTLED_MS;
    try {
      if (document.hidden) return;
      const progress = await get("progress", { viewer: job.person });
      if (progress.refreshing) pause = REFRESHING_MS;
      draw(progress);
    } catch (error) {
      warn(error);
    } finally {
      if (!signal.aborted) timer = setTimeout(load, pause);
    }
  }
  function draw({ html, time, refreshing, problem, doubts, conflicts }) {
    state.dataset.refreshing = refreshing;
    fill(state, time && `As of ${moment(time)}. `, problem ? `Newer figures failed: ${problem}` : refreshing && "Updating…");
    if (html === null) return;
    review.show(conflicts, doubts);
    if (html === shown) return;
    shown = html;
    const open = [...report.querySelectorAll("details")].map((each) => each.open);
    // The one place where the page takes markup. The server's templates have escaped all that users wrote.
    fill(report, ...new DOMParser().parseFromString(html, "text/html").body.children);
    report.querySelectorAll("details").forEach((each, place) => (each.open = open[place] ?? false));
  }

  const side = el("div.side", review.node, downloads(), teamForm());
  fill(root, el("div.heading", el("h1", "Progress"), state), el("div.progress", report, side));
  signal.addEventListener("abort", () => clearTimeout(timer));
  load();
}

function reviewList(signal) {
  const list = el("ul.reviews", el("li.quiet", "Looking for labels to check."));
  const settled = new Set(); // The figures trail the labels, and still list these for a while.
  let drawn;

  function show(conflicts, doubts) {
    const content = JSON.stringify([conflicts, doubts]);
    if (content === drawn || document.querySelector("dialog[open]")) return;
    drawn = content;
    const focused = list.contains(document.activeElement) && document.activeElement.dataset.row;
    const disputed = new Set(conflicts.map(({ row }) => row));
    const all = [...conflicts, ...doubts.filter(({ row }) => !disputed.has(row))].filter((each) => !settled.has(JSON.stringify(each)));
    fill(list, all.length ? all.map(line) : el("li.quiet", "No label is in doubt or in dispute."));
    [...list.querySelectorAll("button")].find((button) => button.dataset.row === focused)?.focus();
  }
  function line(each) {
    const words = () =>
      each.answers
        ? each.answers.map(({ person, label }) => el("span", el("bdi", person), " says ", labelChip(label)))
        : [el("span", labelChip(each.label)), el("span", "the model expects ", labelChip(each.suggested))];
    const onclick = () => correct(each.row, { label: each.label, about: words() }, signal, answered);
    const item = el("li", el("div", el("b", rowName(each)), el("small", words())), el("button", { onclick, "data-row": each.row, "aria-label": `Review ${rowName(each)}` }, "Review"));
    function answered() {
      settled.add(JSON.stringify(each));
      (item.nextElementSibling ?? item.previousElementSibling)?.querySelector("button").focus();
      item.remove();
      drawn = null;
    }
    return item;
  }
  return { node: el("section.card", el("h2", "To review"), list), show };
}

function downloads() {
  const link = (name, text) => el("li", el("a", { href: address(`downloads/${name}.csv`), download: "" }, `${name}.csv`), el("small", text));
  const links = [link("labels", "The rows labelled so far."), link("predictions", `The model's ${job.project.target} for each row.`)];
  return el("section.card", el("h2", "Download"), el("ul.downloads", links));
}
