// Marks the words of a search in a text. They are read as the server reads them.

import { el } from "./dom.js";

/** What matches any of a search's words, or null if it has none. Words in quotes stay together. */
export function wordPattern(search) {
  const found = [...search.matchAll(/["“„]([^"“”]*)["“”]|([^\s"“”„]+)/g)].map(([, phrase, word]) =>
    (phrase ?? word).trim(),
  );
  const escaped = found.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.length ? new RegExp(`(${escaped.join("|")})`, "i") : null;
}

export const marked = (text, pattern) =>
  pattern ? text.split(pattern).map((piece, place) => (place % 2 ? el("mark", piece) : piece)) : text;
