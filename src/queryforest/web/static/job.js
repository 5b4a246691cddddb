// What the page knows of the project, its columns and classes, and the person at the keyboard.

import { get } from "./api.js";
import { findName, folded } from "./wording.js";

const PERSON = "queryforest:person";

export const job = Object.assign(new EventTarget(), {
  project: null,
  columns: [],
  order: [], // The latest, most telling first. A view keeps its own copy, so that columns stay where they are.
  layout: null, // The project's, when the columns were fetched.
  classes: [],
  person: sessionStorage.getItem(PERSON) ?? localStorage.getItem(PERSON),
});

export const storageName = (name) => `queryforest:${job.project.key}:${name}`;
export const recall = (name) => JSON.parse(localStorage.getItem(storageName(name)));
export const remember = (name, value) => localStorage.setItem(storageName(name), JSON.stringify(value));

export const isRegression = () => job.project.task === "regression";
export const isTags = () => job.project.task === "tags";
export const classNoun = () => (isTags() ? "tag" : "class");
export const rowName = (row) => `${job.project.id_name} ${row.id}`;
export const classNamed = (text) => findName(job.classes, text);

export function setPerson(name) {
  job.person = name;
  for (const storage of [sessionStorage, localStorage]) storage.setItem(PERSON, name);
}

export async function loadProject() {
  const project = await get("project");
  // Another project at this address: the rows on the page are not its rows.
  if (job.project?.ready && project.key !== job.project.key) return location.reload();
  if (project.layout !== job.project?.layout) job.classes = []; // Some may have been renamed or merged.
  job.project = project;
  if (project.ready) arrangeClasses();
}

export async function loadColumns() {
  const { layout } = job.project;
  const { columns, order } = await get("columns");
  const names = (list) => JSON.stringify(list.map(({ name }) => name));
  // Cells are matched to columns by place, so the rows on the page would be misread.
  if (job.columns.length && names(columns) !== names(job.columns)) return location.reload();
  const changed = layout !== job.layout;
  Object.assign(job, { columns, order, layout });
  if (changed) job.dispatchEvent(new Event("layout"));
  job.dispatchEvent(new Event("columns"));
}

export function addClass(name) {
  if (classNamed(name) !== undefined) return;
  job.classes = [...job.classes, name];
  arrangeClasses();
}

/** A class keeps its place, and so its key, when others join: the server sorts those that are not fixed. */
function arrangeClasses() {
  const named = job.project.classes.map(({ name }) => name);
  if (job.project.fixed_classes || isRegression()) {
    job.classes = named;
  } else {
    const spelling = new Map(named.map((name) => [folded(name), name]));
    // A class that was mistyped and undone stays only until the page is loaded again.
    const earlier = job.classes.length
      ? job.classes
      : (recall("classes") ?? []).filter((name) => spelling.has(folded(name)));
    const known = earlier.map((name) => (named.includes(name) ? name : (spelling.get(folded(name)) ?? name)));
    job.classes = [...new Set([...known, ...named])];
    remember("classes", job.classes);
  }
  job.dispatchEvent(new Event("change"));
}
