// @ts-check
// Finds a step of a run in the editor, where steps may have been added, moved or removed since.

import { difference } from "./lines.js";
import { view } from "./store.js";

/** @typedef {import("./store.js").Outlined} Outlined */

/**
 * Returns the step with the place and the line that it has now. If that is in doubt, its place has no number.
 * @param {Outlined} step @param {Outlined[]} outline The steps that it was one of. @returns {Outlined}
 */
export function inEditor(step, outline) {
  const [then, now] = [outline, view.outline].map((steps) => steps.filter((it) => it.file === step.file && it.is_cleanup === step.is_cleanup));
  if (!now.length) return step;
  const index = then.indexOf(step);
  const { start, oldEnd, newEnd } = difference(then.map((it) => it.summary), now.map((it) => it.summary));
  const alike = now.slice(start, newEnd).filter((it) => it.summary === step.summary);
  let found;
  if (index < start) found = now[index];
  else if (index >= oldEnd) found = now[index + newEnd - oldEnd];
  else if (alike.length === 1) found = alike[0];
  else if (oldEnd === newEnd) found = now[index];
  return { ...step, place: found?.place ?? step.place.replace(/\d+$/, ""), line: found?.line ?? null };
}
