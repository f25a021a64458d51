// @ts-check
// Compares, merges and colours the lines of a scenario.

import { h } from "./dom.js";

const TOKENS = /(?<comment>(?<=^|\s)#.*)|(?<key>(?:"[^"]*"|[\w$][\w .-]*)(?=:(?:\s|$)))|(?<text>"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*')|(?<variable>\{\{[^{}]*\}\})|(?<sign>[{}[\],]|(?<=^\s*)-(?=\s|$)|:(?=\s|$))/g;
const LONGEST_COLOURED = 2000;

/**
 * Returns the one stretch that differs: it begins at `start`, and ends at `oldEnd` and at `newEnd`.
 * @template T @param {ArrayLike<T>} old @param {ArrayLike<T>} changed
 */
export function difference(old, changed) {
  let [start, oldEnd, newEnd] = [0, old.length, changed.length];
  while (start < oldEnd && start < newEnd && old[start] === changed[start]) start++;
  while (oldEnd > start && newEnd > start && old[oldEnd - 1] === changed[newEnd - 1]) [oldEnd, newEnd] = [oldEnd - 1, newEnd - 1];
  return { start, oldEnd, newEnd };
}

/**
 * Joins two changes of one text. Where they touch the same lines, both versions are kept between markers.
 * @param {string} baseText @param {string} mineText @param {string} theirsText
 */
export function merge(baseText, mineText, theirsText) {
  const [base, mine, theirs] = [baseText, mineText, theirsText].map((text) => text.split("\n"));
  const [own, other] = [difference(base, mine), difference(base, theirs)];
  if (own.oldEnd <= other.start && own.start < other.start) return [...mine.slice(0, own.newEnd), ...theirs.slice(own.oldEnd)].join("\n");
  if (other.oldEnd <= own.start && other.start < own.start) return [...theirs.slice(0, other.newEnd), ...mine.slice(other.oldEnd)].join("\n");
  const { start, oldEnd, newEnd } = difference(mine, theirs);
  const both = ["<<<<<<< here", ...mine.slice(start, oldEnd), "=======", ...theirs.slice(start, newEnd), ">>>>>>> on disk"];
  return [...mine.slice(0, start), ...both, ...mine.slice(oldEnd)].join("\n");
}

/** @param {string} line */
export function coloured(line) {
  const element = h("div", {});
  let end = 0;
  for (const match of line.length > LONGEST_COLOURED ? [] : line.matchAll(TOKENS)) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text !== undefined)?.[0];
    const parts = kind === "text" ? match[0].split(/(\{\{[^{}]*\}\})/) : [match[0]];
    const inner = parts.map((part, index) => (index % 2 ? h("span", { class: "is-variable" }, part) : part));
    element.append(line.slice(end, match.index), h("span", { class: `is-${kind}` }, ...inner));
    end = match.index + match[0].length;
  }
  element.append(line.slice(end));
  return element;
}
