// The report, kept up to date, with the labels to review and the team's settings beside it.

import { get } from "../api.js";
import { el, empty, fill } from "../dom.js";
import { job } from "../job.js";
import { warn } from "../notices.js";
import { outbox } from "../outbox.js";
import { moment } from "../wording.js";
import { reviewList } from "./review-list.js";
import { teamForm } from "./team-form.js";

const REFRESHING_MS = 700;
const SETTLED_MS = 4_000;

export function progressView(root, signal) {
  const state = el("p.quiet");
  const report = el("div.report", empty("Working out the figures", "You can go on labelling meanwhile."));
  const review = reviewList(signal);
  let shown = null;
  let timer = 0;
  let asked = 0;

  async function load() {
    const turn = ++asked;
    clearTimeout(timer);
    let pause = SETTLED_MS;
    try {
      if (document.hidden) return;
      const progress = await get("progress", { viewer: job.person });
      if (progress.refreshing) pause = REFRESHING_MS;
      if (turn === asked) draw(progress);
    } catch (error) {
      warn(error);
    } finally {
      if (turn === asked && !signal.aborted) timer = setTimeout(load, pause);
    }
  }
  function draw(progress) {
    const { html, time, refreshing, problem } = progress;
    fill(
      state,
      time && `As of ${moment(time)}. `,
      problem ? `Newer figures failed: ${problem}` : refreshing && "Updating…",
    );
    if (html === null) return;
    review.show(progress);
    if (html === shown) return;
    shown = html;
    const open = [...report.querySelectorAll("details")].map((each) => each.open);
    // The one place where the page takes markup. The server's templates have escaped all that users wrote.
    fill(report, ...new DOMParser().parseFromString(html, "text/html").body.children);
    report.querySelectorAll("details").forEach((each, place) => (each.open = open[place] ?? false));
    for (const each of report.querySelectorAll("[datetime]")) fill(each, moment(each.getAttribute("datetime")));
  }

  fill(root, el("div.heading", el("h1", "Progress"), state), el("div.progress", review.node, report, teamForm(signal)));
  outbox.addEventListener("saved", load, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  load();
}
