// Watches that a click lands on its target, and cancels one that does not.

import { observed } from '../dom/registry.js';
import { closest, elementAt, forgetMemos } from '../dom/tree.js';
import { identityOf } from '../read/observe.js';
import { currentElement, isOwnDecoration, reaches } from './aim.js';
import { reviewEntries } from './edit.js';

/** @typedef {import('./aim.js').Point} Point */

const PRESS_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick', 'auxclick', 'contextmenu'];

/** @type {?{element: Element, id: number, pressed?: string, clicked: boolean, listens: boolean, at?: Point}} */
let pressWatch = null;

/** @param {MouseEvent} event */
function onPress(event) {
  if (!pressWatch) return;
  if (!event.isTrusted) {
    pressWatch.listens = true;
    return;
  }
  if (!pressWatch.pressed) {
    forgetMemos();
    pressWatch.at = { x: event.clientX, y: event.clientY };
    const hit = elementAt(event.clientX, event.clientY);
    const isRight = currentElement(pressWatch.id) && (reaches(pressWatch.element, hit) || isOwnDecoration(pressWatch.element, hit));
    pressWatch.pressed = isRight ? 'target' : 'stray';
  }
  pressWatch.clicked ||= ['click', 'contextmenu'].includes(event.type) && pressWatch.element.isConnected;
  if (pressWatch.pressed !== 'stray') return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Cancels the next press if it lands on anything but this element. @param {number} id @returns {boolean} Whether any typed text is still unsent. */
export function beginPress(id) {
  pressWatch = { id, element: observed.get(id).element, clicked: false, listens: false };
  for (const type of [...PRESS_EVENTS, 'jevqa:probe']) addEventListener(type, onPress, { capture: true });
  // No listener runs in a frame that is sandboxed without scripts.
  dispatchEvent(new Event('jevqa:probe'));
  return reviewEntries();
}

/** Hides the release of the button from the page, so that no click happens. */
export function cancelPress() {
  pressWatch.pressed = 'stray';
}

/** @returns {'delivered' | 'cancelled' | 'unseen' | 'replaced'} */
export function pressOutcome() {
  const { element, id, pressed, clicked, listens, at } = pressWatch;
  pressWatch = null;
  if (!listens) return 'delivered';
  if (pressed !== 'target') return pressed ? 'cancelled' : 'unseen';
  if (clicked || element.isConnected) return 'delivered';
  // If the page swapped the element for a copy between press and release, the browser fired no click.
  const { role, identity } = observed.get(id);
  const isCopy = (other) => other.localName === element.localName && identityOf(other, role) === identity;
  return closest(elementAt(at.x, at.y), isCopy) ? 'replaced' : 'delivered';
}
