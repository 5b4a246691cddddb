// What has been chosen on the start page. It is kept for this tab, so a reload loses nothing.

const ITEM = "queryforest:start";

export const draft = {
  upload: null, // The token under which the server has the file.
  name: null,
  options: {},
  kinds: [], // Pairs of a column and its kind.
  ignored: [],
  target: "",
  task: "classification",
  classes: "",
  suggested: "", // The classes that were found last. While they are unchanged, new ones take their place.
  id_column: "",
  group_column: "",
  cost_column: "",
  ...JSON.parse(sessionStorage.getItem(ITEM)),
};

export const keep = (changes) => sessionStorage.setItem(ITEM, JSON.stringify(Object.assign(draft, changes)));

export const dropDraft = () => sessionStorage.removeItem(ITEM);
