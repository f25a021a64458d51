// @ts-check
// Watches how a page reacts to files that are dragged over it.

import { isReachable } from '../dom/layout.js';
import { idOf, observed } from '../dom/registry.js';
import { queryDeep, referencedBy } from '../dom/tree.js';
import { identityOf } from '../read/observe.js';
import { elementOf } from './edit.js';

/** @type {{over?: DragEvent, isOwn: boolean, sizes: ?number[], hasChanged: boolean}} */
let fileDrag = { isOwn: false, sizes: null, hasChanged: false };
const changesAfterDrop = new MutationObserver(() => {
  fileDrag.hasChanged = true;
  changesAfterDrop.disconnect();
});

/** @param {DragEvent} event */
function noteDragOver(event) {
  fileDrag.over = event;
  fileDrag.isOwn = true;
}

/** Many pages accept a drag everywhere, only so that a stray file is not opened. @param {DragEvent} event */
function noteDragAtRoot(event) {
  fileDrag.isOwn = event.defaultPrevented;
}

/** @param {DragEvent} event */
function noteDrop(event) {
  fileDrag.sizes = [...(event.dataTransfer?.files ?? [])].map((file) => file.size);
  changesAfterDrop.observe(document, { subtree: true, childList: true, characterData: true });
}

/** Returns the drop zone that a heading labels, or else the element itself. @param {number} id @returns {number} */
export function dropZoneOf(id) {
  const isLabelled = (/** @type {Element} */ zone) => referencedBy(zone, 'aria-labelledby').includes(elementOf(id)) && isReachable(zone);
  const [zone, ...others] = queryDeep('[aria-labelledby]').filter(isLabelled);
  if (!zone || others.length || idOf(zone) === id) return id;
  if (!observed.has(idOf(zone))) observed.set(idOf(zone), { element: zone, role: 'text', identity: identityOf(zone, 'text') });
  return idOf(zone);
}

export function watchFileDrag() {
  fileDrag = { isOwn: false, sizes: null, hasChanged: false };
  addEventListener('dragover', noteDragOver, { capture: true });
  document.documentElement.addEventListener('dragover', noteDragAtRoot);
  addEventListener('drop', noteDrop, { capture: true });
}

/** @returns {{isAccepted: boolean, isOwn: boolean, sizes: ?number[], hasChanged: boolean}} */
export function fileDragState() {
  const { over, isOwn, sizes, hasChanged } = fileDrag;
  return { isAccepted: over?.defaultPrevented ?? false, isOwn, sizes, hasChanged };
}
