// A label that is a set of tags. It travels as "a;b", or as "none".

import { classNamed } from "./job.js";
import { folded } from "./wording.js";

export const NO_TAG = "none";

export const tagsOf = (label) => (label && label !== NO_TAG ? label.split(";") : []);

export const tagsLabel = (tags) => [...tags].sort().join(";") || NO_TAG;

/** Why a new tag cannot have this name, if it cannot. */
export function tagFault(name) {
  if (folded(name) === NO_TAG) return 'For a row without tags, choose "No tag"';
  const several = /[;|；]/.test(name) || name.split(/[,，、]/).some((part) => classNamed(part) !== undefined);
  return several ? "Add one tag at a time" : null;
}
