// Starts the page, and shows the view that the address names.

import { connection } from "./api.js";
import { el, fill, openDialog } from "./dom.js";
import { releaseRows, showFirst, startHolding } from "./hand.js";
import { job, loadColumns, loadProject, setPerson } from "./job.js";
import { showKeyList } from "./key-list.js";
import { bindKeys } from "./keys.js";
import { startNotices, warn } from "./notices.js";
import { outbox, startSending } from "./outbox.js";
import { startUndoing } from "./undo.js";
import { exploreView } from "./views/explore.js";
import { finishView } from "./views/finish.js";
import { gridView } from "./views/grid.js";
import { historyView } from "./views/history.js";
import { labelView } from "./views/label.js";
import { nameView } from "./views/name.js";
import { progressView } from "./views/progress.js";
import { settingsView } from "./views/settings.js";
import { startView } from "./views/start.js";

const VIEWS = {
  label: labelView,
  grid: gridView,
  explore: exploreView,
  history: historyView,
  progress: progressView,
  finish: finishView,
  settings: settingsView,
};
const TICK_MS = 500;
const PROJECT_MS = 4_000;
const COLUMNS_MS = 12_000;

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let life = new AbortController();

/** A view is a function of the element to fill, and a signal that ends its listeners. */
function mount(name, view, ...more) {
  life.abort();
  life = new AbortController();
  showFirst(0);
  openDialog()?.close();
  document.body.dataset.view = name;
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  view(fill(byId("view")), life.signal, ...more);
}

function showNavigation(shown) {
  for (const id of ["views", "tools"]) byId(id).hidden = !shown;
}

function route() {
  if (!job.person) return askName();
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  showNavigation(true);
  fill(byId("person"), el("bdi", job.person));
  for (const tab of byId("views").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · ${job.project.name}`;
  mount(name, VIEWS[name]);
}

function askName() {
  showNavigation(false);
  mount("name", nameView, (name) => {
    if (job.person && job.person !== name) releaseRows();
    setPerson(name);
    route();
  });
}

async function untilItWorks(load) {
  for (;;) {
    try {
      return await load();
    } catch (error) {
      warn(error);
      await pause(PROJECT_MS / 2);
    }
  }
}

async function keepUpToDate() {
  let projectAt = Date.now();
  let columnsAt = Date.now();
  let columnsWait = TICK_MS; // Short at first: a server that has just started is still fitting its model.
  outbox.addEventListener("saved", () => (projectAt = 0));
  for (;;) {
    await pause(TICK_MS);
    if (document.hidden) continue;
    try {
      if (connection.trouble || Date.now() - projectAt > PROJECT_MS) {
        projectAt = Date.now();
        await loadProject();
      }
      if (Date.now() - columnsAt > columnsWait || job.layout !== job.project.layout) {
        columnsWait = Math.min(1.5 * columnsWait, COLUMNS_MS);
        columnsAt = Date.now();
        await loadColumns();
      }
    } catch (error) {
      warn(error);
    }
  }
}

startNotices();
await untilItWorks(loadProject);
if (!job.project.ready) {
  await new Promise((begun) => mount("start", startView, begun));
  await untilItWorks(loadProject);
}
startSending();
await untilItWorks(loadColumns);
byId("project").textContent = job.project.name;
byId("person").addEventListener("click", askName);
byId("keys").addEventListener("click", showKeyList);
addEventListener("hashchange", route);
const jumps = Object.fromEntries(Object.keys(VIEWS).map((name) => [`shift+${name[0]}`, () => (location.hash = name)]));
bindKeys(document, () => ({ ...jumps, "?": showKeyList }));
startHolding();
startUndoing();
route();
keepUpToDate();
