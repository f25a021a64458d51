// Finds a point where input reaches its target, and watches that it does.

import { isDisabled, labelsOf, roleOf, sketch } from '../dom/aria.js';
import { fieldKindOf, surfaceOf } from '../dom/fields.js';
import { hoverAnchorOf } from '../dom/hover.js';
import { elementIds, identityOf, observed } from '../read/observe.js';
import { isReachable } from '../dom/layout.js';
import { contextText } from '../dom/text.js';
import { childrenOf, closest, elementAt, forgetMemos, holds, parentOf, styleOf } from '../dom/tree.js';

/** @typedef {{x: number, y: number}} Point */

const SPOTS = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.05, 0.5], [0.95, 0.5], [0.5, 0.15], [0.5, 0.85], [0.05, 0.1], [0.95, 0.9]];
// Other alignments move a target out from under a sticky header or footer.
const ALIGNMENTS = ['center', 'end', 'start'];
const PRESS_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick', 'auxclick', 'contextmenu'];
const OWN_ACTION = 'a[href], button, input, select, textarea, [role=button], [role=link], [role=checkbox], [role=menuitem], [role=option]';
const MOVING_PROPERTY = /transform|translate|scale|rotate|left|right|top|bottom|width|height|margin|padding|inset/i;

/** The observed element, unless it has gone or now stands for something else. @param {number} id @returns {?Element} */
export function currentElement(id) {
  const known = observed.get(id);
  return known?.element.isConnected && identityOf(known.element, known.role) === known.identity ? known.element : null;
}

/** @param {Element} element @param {?Element} hit @returns {boolean} */
function reaches(element, hit) {
  const surfaces = [surfaceOf(element) ?? element, ...labelsOf(element)];
  const surface = closest(hit, (outer) => surfaces.includes(outer));
  // Slotted text is hit as its host, which holds the real control.
  if (!surface) return hit !== null && hit === element.getRootNode().host && element.querySelector('slot') !== null;
  // A button inside a clickable row would do its own thing.
  const inner = closest(hit, (outer) => outer === surface || outer.matches(OWN_ACTION) || isOtherControl(outer));
  if (inner === surface || inner === element || (roleOf(element) === 'combobox' && holds(element, inner))) return true;
  return contextText(inner) !== '' && contextText(inner) === contextText(surface);
}

/** @param {Element} element @returns {boolean} */
function isOtherControl(element) {
  return observed.get(elementIds.get(element))?.role === 'clickable';
}

/** @param {Element} element @returns {DOMRect[]} */
function boxesOf(element) {
  const own = [...element.getClientRects()].filter((box) => box.width > 1 && box.height > 1);
  return own.length ? own : childrenOf(element).filter((child) => child.nodeType === Node.ELEMENT_NODE).flatMap(boxesOf);
}

/** @param {Element} surface @returns {Point[]} */
function pointsOn(surface) {
  return boxesOf(surface).slice(0, 4).flatMap((box) => {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    return width < 1 || height < 1 ? [] : SPOTS.map(([x, y]) => ({ x: Math.floor(left + width * x), y: Math.floor(top + height * y) }));
  });
}

/** @param {Element} element @returns {boolean} */
function isAnimating(element) {
  const moves = (animation) =>
    animation.playState === 'running' &&
    animation.effect.getComputedTiming().endTime <= 2000 &&
    animation.effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => MOVING_PROPERTY.test(property)));
  return closest(element, (outer) => outer.getAnimations().some(moves)) !== null;
}

/** @param {Element} element @param {number} attempt */
function reveal(element, attempt) {
  element.scrollIntoView({ block: ALIGNMENTS[attempt % ALIGNMENTS.length], inline: 'nearest', behavior: 'instant' });
  forgetMemos();
}

/**
 * @param {number} id
 * @param {{attempt: number, scroll: boolean, anyPart: boolean}} options
 *   `anyPart`: the pointer only has to be over it, as for hovering, scrolling and dropping.
 * @returns {object} A point and a box, or an `obstacle`.
 */
export function aim(id, { attempt, scroll, anyPart }) {
  const element = currentElement(id);
  if (!element) return { obstacle: { kind: 'stale' } };
  if (!anyPart && isDisabled(element)) return { obstacle: { kind: 'disabled' } };
  const anchor = surfaceOf(element) ? null : hoverAnchorOf(element);
  const surface = anchor ?? surfaceOf(element);
  if (!surface) return { obstacle: { kind: 'hidden' } };
  const accepts = (hit) => (anchor || anyPart ? holds(surface, hit) : reaches(element, hit) || isOwnDecoration(element, hit));
  const search = () => pointsOn(surface).find(({ x, y }) => accepts(elementAt(x, y)));
  let point = scroll ? undefined : search();
  const scrolled = !point;
  if (scrolled) {
    reveal(surface, attempt);
    point = search();
  }
  if (!point) return { obstacle: obstacleOver(surface) };
  if (isAnimating(surface)) return { obstacle: { kind: 'moving' } };
  const { x, y, width, height } = surface.getBoundingClientRect();
  const hovered = elementAt(point.x, point.y).matches(':hover');
  return { point, box: { x, y, width, height }, scrolled, hovered, needsHover: anchor !== null };
}

/** A floating label or a select's chosen text lies over its own field. @param {Element} element @param {?Element} hit */
function isOwnDecoration(element, hit) {
  if (!hit || !['text', 'select'].includes(fieldKindOf(element)) || hit.matches(OWN_ACTION)) return false;
  const wrapper = parentOf(element);
  const isSmall = wrapper.getBoundingClientRect().height <= element.getBoundingClientRect().height * 2;
  return isSmall && holds(wrapper, hit) && styleOf(hit).position !== 'fixed' && isReachable(wrapper);
}

/** @param {Element} surface @returns {object} */
function obstacleOver(surface) {
  const [point] = pointsOn(surface);
  const cover = point && elementAt(point.x, point.y);
  return cover ? { kind: 'covered', by: sketch(cover) } : { kind: 'offscreen' };
}

/** Where a point of a frame lies in this document. @param {Element} frame @param {Point} point @returns {Point & {scale: number}} */
export function throughFrame(frame, point) {
  const box = frame.getBoundingClientRect();
  const scale = box.width / (frame.offsetWidth || 1);
  const { paddingLeft, paddingTop } = styleOf(frame);
  const x = box.x + (frame.clientLeft + parseFloat(paddingLeft) + point.x) * scale;
  return { x, y: box.y + (frame.clientTop + parseFloat(paddingTop) + point.y) * scale, scale };
}

/** @param {Element} frame @param {Point} point @returns {?object} */
export function obstacleOverFrame(frame, point) {
  const hit = elementAt(point.x, point.y);
  if (hit === frame) return isAnimating(frame) ? { kind: 'moving' } : null;
  return hit ? { kind: 'covered', by: sketch(hit) } : { kind: 'offscreen' };
}

/** @type {?{element: Element, id: number, pressed?: string, clicked: boolean, listens: boolean, at?: Point}} */
let watch = null;

/** @param {MouseEvent} event */
function onPress(event) {
  if (!watch) return;
  if (!event.isTrusted) {
    watch.listens = true;
    return;
  }
  if (!watch.pressed) {
    forgetMemos();
    watch.at = { x: event.clientX, y: event.clientY };
    const hit = elementAt(event.clientX, event.clientY);
    const isRight = currentElement(watch.id) && (reaches(watch.element, hit) || isOwnDecoration(watch.element, hit));
    watch.pressed = isRight ? 'target' : 'stray';
  }
  watch.clicked ||= ['click', 'contextmenu'].includes(event.type) && watch.element.isConnected;
  if (watch.pressed !== 'stray') return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Cancels the next press if it lands on anything but this element. @param {number} id */
export function watchPress(id) {
  watch = { id, element: observed.get(id).element, clicked: false, listens: false };
  for (const type of [...PRESS_EVENTS, 'jevqa:probe']) addEventListener(type, onPress, { capture: true });
  // No listener runs in a frame that is sandboxed without scripts.
  dispatchEvent(new Event('jevqa:probe'));
}

/** Keeps the release of a press from the page, so that no click comes of it. */
export function cancelPress() {
  watch.pressed = 'stray';
}

/** @returns {'delivered' | 'cancelled' | 'unseen' | 'replaced'} */
export function pressOutcome() {
  const { element, id, pressed, clicked, listens, at } = watch;
  watch = null;
  if (!listens) return 'delivered';
  if (pressed !== 'target') return pressed ? 'cancelled' : 'unseen';
  if (clicked || element.isConnected) return 'delivered';
  // Swapped for a copy between press and release, so the browser made no click of it.
  const { role, identity } = observed.get(id);
  const isCopy = (other) => other.localName === element.localName && identityOf(other, role) === identity;
  return closest(elementAt(at.x, at.y), isCopy) ? 'replaced' : 'delivered';
}
