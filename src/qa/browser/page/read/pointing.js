// @ts-check
// Says what a person points at, and writes a selector for it.

import { labelsOf } from '../dom/aria.js';
import { elementIds, frameIds, observed } from '../dom/registry.js';
import { contextText } from '../dom/text.js';
import { closest, elementAt, queryDeep, styleOf } from '../dom/tree.js';

const NAMING_ATTRIBUTES = ['data-testid', 'data-test', 'data-cy', 'id', 'name', 'aria-label', 'placeholder', 'title', 'href', 'role', 'type'];
// A counter, a hash or a record's number will be another in the next run or the next build.
const GENERATED_NAME = /\d|^[:_«]|^(css|sc|jsx|svelte)-/;
const STATE_CLASS = /active|focus|hover|open|selected|checked|disabled|loading/i;
const LONGEST_ATTRIBUTE = 60;

/** Returns the selectors that describe an element by itself, best first. @param {Element} element @returns {string[]} */
export function ownSelectorsOf(element) {
  const tag = CSS.escape(element.localName);
  const isLasting = (/** @type {string} */ name) => name !== '' && name.length <= LONGEST_ATTRIBUTE && !GENERATED_NAME.test(name) && !/[\n{}]/.test(name);
  const named = NAMING_ATTRIBUTES.flatMap((attribute) => {
    const value = element.getAttribute(attribute) ?? '';
    if (!isLasting(value)) return [];
    return attribute === 'id' ? `#${CSS.escape(value)}` : `${tag}[${attribute}="${value.replace(/["\\]/g, '\\$&')}"]`;
  });
  const classes = [...element.classList].filter((name) => isLasting(name) && !STATE_CLASS.test(name)).slice(0, 3);
  return [...named, ...classes.map((name) => `${tag}.${CSS.escape(name)}`), tag];
}

/**
 * Returns a short CSS selector that matches only this element. CSS cannot cross a shadow root, so twins in different
 * roots share one.
 * @param {Element} element @returns {string}
 */
export function selectorFor(element) {
  const isOnly = (/** @type {string} */ css) => queryDeep(css).length === 1;
  const own = ownSelectorsOf(element);
  const alone = own.find(isOnly);
  if (alone) return alone;
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    const anchor = ownSelectorsOf(outer).find(isOnly);
    const inside = anchor && own.map((css) => `${anchor} ${css}`).find(isOnly);
    if (inside) return inside;
    if (anchor) return `${anchor} > ${pathFrom(outer, element)}`;
  }
  return pathFrom(null, element);
}

/** @param {?Element} outer @param {Element} element @returns {string} */
export function pathFrom(outer, element) {
  const steps = [];
  for (let /** @type {?Element} */ at = element; at && at !== outer; at = at.parentElement) {
    const tag = at.localName;
    const siblings = [...(at.parentNode?.children ?? [])].filter((sibling) => sibling.localName === tag);
    steps.unshift(CSS.escape(tag) + (siblings.length > 1 ? `:nth-of-type(${siblings.indexOf(at) + 1})` : ''));
  }
  return steps.join(' > ');
}

/**
 * Returns what is at a point. For a frame, it returns the same point in that frame.
 * @param {number} x @param {number} y
 * @returns {?{frame?: string, x?: number, y?: number, control?: number, selector?: string, text?: string}}
 */
export function pointAt(x, y) {
  const hit = elementAt(x, y);
  if (!hit) return null;
  if (frameIds.has(hit)) {
    const box = hit.getBoundingClientRect();
    const { paddingLeft, paddingTop } = styleOf(hit);
    return { frame: frameIds.get(hit), x: x - box.x - hit.clientLeft - parseFloat(paddingLeft), y: y - box.y - hit.clientTop - parseFloat(paddingTop) };
  }
  const label = closest(hit, (outer) => outer.localName === 'label');
  const labelled = label && [...observed.values()].find(({ element }) => labelsOf(element).some((own) => own === label))?.element;
  const control = closest(hit, (outer) => outer === label ? labelled : observed.has(elementIds.get(outer) ?? 0));
  const element = (control === label ? labelled : null) ?? control ?? hit;
  return { control: control ? elementIds.get(element) : undefined, selector: selectorFor(element), text: contextText(element) };
}
