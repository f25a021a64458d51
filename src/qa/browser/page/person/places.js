// @ts-check
// Says where the element of a gesture is: on the screen, and as a selector.

import { rowElementOf } from '../dom/containers.js';
import { frameOwners, observed } from '../dom/registry.js';
import { containsDeep, elementAt } from '../dom/tree.js';
import { ownSelectorsOf, pathFrom, selectorFor } from '../read/pointing.js';
import { rowTextsOf } from '../read/rows.js';
import { touchedElement } from './gestures.js';

/** Returns where a person pressed, unless something else is there now. @param {number} id @param {[number, number]} offset @returns {?object} */
export function pressedPoint(id, [left, top]) {
  const element = touchedElement(id);
  if (!element?.isConnected) return null;
  const box = element.getBoundingClientRect();
  const point = { x: box.x + left, y: box.y + top };
  return containsDeep(element, elementAt(point.x, point.y)) ? point : null;
}

/**
 * Returns a selector for an element. A row of the run's own is named by its text, because its place will differ.
 * @param {number} id @param {string} runId @returns {?object}
 */
export function selectorOfTouched(id, runId) {
  const element = touchedElement(id) ?? observed.get(id)?.element;
  if (!element?.isConnected) return null;
  const row = rowElementOf(element);
  const name = row && row !== element && rowTextsOf(element).find((text) => text.includes(runId));
  if (!row || !name) return { css: selectorFor(element) };
  const css = ownSelectorsOf(element).find((own) => row.querySelectorAll(own).length === 1) ?? pathFrom(row, element);
  const rowCss = row.hasAttribute('role') ? `[role=${CSS.escape(row.getAttribute('role') ?? '')}]` : ownSelectorsOf(row).find((own) => own.includes('.'));
  return { css, within: { css: (!row.matches('tr, li') && rowCss) || row.localName, has_text: name } };
}

/** @param {string} frameId @returns {?string} */
export function selectorOfFrame(frameId) {
  const frame = frameOwners.get(frameId);
  return frame ? selectorFor(frame) : null;
}
