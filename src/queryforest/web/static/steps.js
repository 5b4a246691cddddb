// What this person did, in order, kept in localStorage for undo and redo.
//
// A step is {change}, as the outbox sent it, {edits} of drafts, or a {reversal} from History. Each is an item of its
// own, so adding one costs the same however many there are.
// Those from `first` up to `next` are done, and those from there up to `end` are undone.

import { job, recall, remember, storageName } from "./job.js";

const MOST_STEPS = 200;
const MOST_CHARACTERS = 500_000; // A tenth of what a browser allows. The latest step stays, whatever its size.

const itemName = (place) => `steps:${place}:${job.person}`;
const range = () => recall(itemName("range")) ?? { first: 0, next: 0, end: 0, size: 0 };

/** Fires "change", and before it "add" with a new step. */
export const steps = Object.assign(new EventTarget(), {
  last: () => recall(itemName(range().next - 1)),
  undone: () => recall(itemName(range().next)),
  canUndo: () => range().next > range().first,
  add(step) {
    const at = range();
    while (at.end > at.next) forget(at, --at.end);
    const size = JSON.stringify(step).length;
    while (at.first < at.next && (at.next - at.first >= MOST_STEPS || at.size + size > MOST_CHARACTERS))
      forget(at, at.first++);
    try {
      write(at, step);
      at.end = ++at.next;
    } catch {
      // The storage is full. Answers need the room more, and an undo must not take an older step for this one.
      while (at.first < at.next) forget(at, at.first++);
    }
    steps.dispatchEvent(new CustomEvent("add", { detail: step }));
    keep(at);
  },
  back() {
    const at = range();
    keep({ ...at, next: at.next - 1 });
  },
  /** The undone step is done again, as `step`. */
  forward(step) {
    const at = range();
    forget(at, at.next);
    write(at, step);
    keep({ ...at, next: at.next + 1 });
  },
});

addEventListener("storage", ({ key }) => {
  if (job.project?.ready && key === storageName(itemName("range"))) steps.dispatchEvent(new Event("change"));
});

let latest = null; // What `latestChanges` found, until a step changes.
steps.addEventListener("change", () => (latest = null));

/** The latest changes that are not undone, the newest first. */
export function latestChanges(most) {
  if (latest?.person === job.person && latest.most === most) return latest.changes;
  const { first, next } = range();
  const changes = [];
  for (let place = next - 1; place >= first && changes.length < most; place--) {
    const change = recall(itemName(place))?.change;
    if (change) changes.push(change);
  }
  latest = { person: job.person, most, changes };
  return changes;
}

function write(at, step) {
  remember(itemName(at.next), step);
  at.size += JSON.stringify(step).length;
}

function forget(at, place) {
  const name = storageName(itemName(place));
  at.size -= localStorage.getItem(name)?.length ?? 0;
  localStorage.removeItem(name);
}

function keep(at) {
  remember(itemName("range"), at);
  steps.dispatchEvent(new Event("change"));
}
