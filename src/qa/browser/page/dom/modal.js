// Finds what a person would call the open modal, whether or not the markup says so.

import { isDialog } from './containers.js';
import { isInViewport, isReachable, isRoot } from './layout.js';
import { boxOf, closest, containsDeep, elementAt, styleOf } from './tree.js';

const SAMPLES = [0.03, 0.5, 0.97];

/** @param {Element} element @returns {?Element} */
function elementAtCentreOf(element) {
  const { x, y, width, height } = boxOf(element);
  return elementAt(x + width / 2, y + height / 2);
}

/** @param {Element} element @returns {boolean} */
function isOnTop(element) {
  return isInViewport(element) && containsDeep(element, elementAtCentreOf(element));
}

/** @param {Element} element @returns {boolean} */
function isBackdrop(element) {
  const { width, height } = boxOf(element);
  if (isRoot(element) || width < innerWidth * 0.9 || height < innerHeight * 0.9) return false;
  return styleOf(element).position === 'fixed';
}

/** @param {Element[]} overlays @returns {?Element} */
function declaredModal(overlays) {
  const modals = overlays.filter((overlay) => isDialog(overlay) && isReachable(overlay) && isInViewport(overlay))
    .filter((dialog) => dialog.matches(':modal') || dialog.ariaModal === 'true');
  return modals.findLast(isOnTop) ?? modals.at(-1) ?? null;
}

/** Finds a backdrop that covers some control, or the panel that lies on that backdrop. @param {Element[]} controls @returns {?Element} */
function undeclaredModal(controls) {
  const hits = SAMPLES.flatMap((x) => SAMPLES.map((y) => elementAt(x * innerWidth, y * innerHeight)));
  const backdrop = hits.map((hit) => closest(hit, isBackdrop)).find(Boolean);
  if (!backdrop) return null;
  const outside = controls.filter((control) => isInViewport(control) && !containsDeep(backdrop, control));
  if (!outside.some((control) => containsDeep(backdrop, elementAtCentreOf(control)))) return null;
  if (controls.some((control) => control !== backdrop && containsDeep(backdrop, control))) return backdrop;
  const floats = (element) => ['fixed', 'absolute'].includes(styleOf(element).position);
  return closest(outside.findLast(isOnTop) ?? null, (element) => isDialog(element) || floats(element));
}

/** @param {Element[]} controls @param {Element[]} overlays @returns {?Element} */
export function findModal(controls, overlays) {
  return declaredModal(overlays) ?? undeclaredModal(controls);
}

/** A modal's menus are often drawn outside it, but above it. @param {Element} modal @param {Element} control */
export function isUsableUnder(modal, control) {
  if (containsDeep(modal, control) || isOnTop(control)) return true;
  const list = closest(control, (outer) => outer.role === 'listbox' || outer.role === 'menu');
  return list !== null && isOnTop(list);
}
