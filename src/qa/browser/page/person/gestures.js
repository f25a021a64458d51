// @ts-check
// Tells the runner of a person's gestures, and counts those that the page has yet to get.

import { idOf } from '../dom/registry.js';
import { columnOf } from '../dom/tables.js';
import { contextText } from '../dom/text.js';
import { closest, parentOf } from '../dom/tree.js';

const LONGEST_MENTION = 120;
const MOST_HOVERED = 60;

/** @type {Map<number, WeakRef<Element>>} The elements that a gesture has named. They outlast an observation. */
const touched = new Map();
/** @type {Element[]} What the pointer has been over since the last gesture, the latest first. */
let hovered = [];

/** `held` gestures wait for the runner. `source` is where the latest input that the page got came from. */
export const person = { held: 0, source: /** @type {'person' | 'runner' | 'relay'} */ ('person') };

/** @param {Element} element @returns {number} */
function touch(element) {
  touched.set(idOf(element), new WeakRef(element));
  return idOf(element);
}

/** @param {number} id @returns {Element | undefined} */
export const touchedElement = (id) => touched.get(id)?.deref();

/** @param {Element} element */
export function noteHovered(element) {
  const around = outwardFrom(element);
  hovered = [...new Set([...around, ...hovered])].slice(0, MOST_HOVERED);
}

/** Returns an element and all that hold it. A label is followed by its field. @param {Element} inner @returns {Element[]} */
function outwardFrom(inner) {
  const path = [];
  for (let /** @type {?Element} */ at = inner; at; at = parentOf(at)) {
    if (at instanceof HTMLLabelElement && at.control) path.push(at.control);
    path.push(at);
  }
  return path;
}

/** See `Spot` in `state/gestures.rs`. @param {Element} hit @param {MouseEvent} [event] @returns {object} */
export function spotOf(hit, event) {
  const box = hit.getBoundingClientRect();
  const text = contextText(closest(hit, (outer) => outer instanceof HTMLElement) ?? hit);
  return {
    path: outwardFrom(hit).map(touch),
    text: text.length <= LONGEST_MENTION ? text : '',
    column: columnOf(hit),
    offset: event ? [event.clientX - box.x, event.clientY - box.y] : [box.width / 2, box.height / 2],
  };
}

/** Tells of input that the page gets itself. @param {object} input @param {Element} field */
export function tellGesture(input, field) {
  sendGesture({ input, spot: spotOf(field), isRelayed: person.source === 'relay' });
}

/** Tells of input that was kept from the page. @param {object} input @param {object} spot @param {boolean} isRelayed */
export function holdGesture(input, spot, isRelayed) {
  person.held++;
  sendGesture({ input, spot, isRelayed, isHeld: true, hovered: hovered.map(touch) });
  hovered = [];
}

/** Only this world has the binding, so the page cannot make up a gesture. @param {object} gesture */
function sendGesture(gesture) {
  Reflect.get(globalThis, 'jevqaGesture')(JSON.stringify(gesture));
}

/** The runner has dealt with one held gesture. */
export function releaseGesture() {
  person.held = Math.max(0, person.held - 1);
}
