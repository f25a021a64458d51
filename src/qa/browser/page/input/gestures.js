// @ts-check
// Finds the part of a row that a gesture must use: the arrow that expands it, or the handle that drags it.

import { expandedOf, hasPointerCursor, isDraggable, nameOf } from '../dom/aria.js';
import { hintOf, rowElementOf } from '../dom/containers.js';
import { isReachable } from '../dom/layout.js';
import { hasLetterOrDigit } from '../dom/patterns.js';
import { contextText } from '../dom/text.js';
import { boxOf, closest, queryDeep } from '../dom/tree.js';
import { registerTarget } from '../read/observe.js';
import { elementOf } from './edit.js';

const CHECKABLE_PART = 'label, input, [role=checkbox]';

/** @param {number} id @returns {?boolean} Null if the element has gone, or does not say. */
export function isExpanded(id) {
  const element = elementOf(id);
  return element.isConnected ? (expandedOf(element) ?? null) : null;
}

/** A click on a tree item's text may only select it. @param {number} id @returns {number} The element to click. */
export function expanderOf(id) {
  const item = elementOf(id);
  if (!item.matches('[role=treeitem], [role=row]')) return id;
  for (const part of queryDeep('*', item)) {
    if (hasLetterOrDigit([...part.childNodes].map((node) => (node instanceof Text ? node.data : '')).join(''))) break;
    const isArrow = hasPointerCursor(part) && !hasLetterOrDigit(contextText(part)) && boxOf(part).width <= 2 * boxOf(part).height;
    const isDrawn = part.matches('svg, i, button, :has(svg, i)') || contextText(part) !== '';
    if (isArrow && isDrawn && isReachable(part) && !part.closest(CHECKABLE_PART) && !part.querySelector(CHECKABLE_PART)) return registerTarget(part, 'button');
  }
  return id;
}

/** @param {number} id @returns {number} The element to hold in order to drag this one. */
export function dragHandleOf(id) {
  const element = elementOf(id);
  if (closest(element, isDraggable)) return id;
  const isHandle = (/** @type {Element} */ part) => isDraggable(part) || (!hasLetterOrDigit(contextText(part)) && /drag|handle|grip|reorder/i.test(`${nameOf(part)} ${hintOf(part)}`));
  const row = rowElementOf(element);
  const handle = row && queryDeep('*', row).find((part) => isReachable(part) && isHandle(part));
  return handle ? registerTarget(handle, 'button') : id;
}

/**
 * Returns how far from its middle a row of the same list must be aimed at, so that the dragged row takes its place.
 * @param {number} sourceId @param {number} destinationId @returns {number} A distance downwards, in pixels.
 */
export function dropOffset(sourceId, destinationId) {
  const [from, to] = [sourceId, destinationId].map((id) => rowElementOf(elementOf(id)) ?? elementOf(id));
  if (from.parentElement !== to.parentElement) return 0;
  return Math.sign(boxOf(to).top - boxOf(from).top) * Math.min(boxOf(elementOf(destinationId)).height, boxOf(to).height) / 4;
}
