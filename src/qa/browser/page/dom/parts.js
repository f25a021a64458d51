// @ts-check
// Finds the fields that are drawn as several parts: a date or a time in sections, and a code with a box for each
// character.

import { markupNameOf } from './aria.js';
import { foldSpaces } from './text.js';
import { closest, queryDeep } from './tree.js';

const TYPED = 'input:not([type=hidden], [type=checkbox], [type=radio], [type=submit], [type=button], [aria-hidden=true]), textarea, select';
const CODE_BOX = 'input:is([maxlength="1"], [size="1"], [autocomplete=one-time-code]):not([type=hidden])';
const FEWEST_BOXES = 4;
/** @type {[string, RegExp][]} */
const UNIT_NAMES = [
  ['year', /\b(year|yyyy)\b/], ['month', /\bmonth\b/], ['day', /\b(day|dd)\b/], ['hour', /\b(hours?|hh)\b/], ['minute', /\bminutes?\b/],
  ['second', /\b(seconds?|ss)\b/], ['meridiem', /\b(meridiem|am.?pm|dayperiod)\b/],
];
const UNIT_OF_RANGE = new Map([['1-12', 'month'], ['1-28', 'day'], ['1-29', 'day'], ['1-30', 'day'], ['1-31', 'day'], ['0-23', 'hour'], ['0-59', 'minute']]);

/** @typedef {{element: Element, unit: string}} Part */

/** @type {WeakMap<Element, Part[]>} */
let partsByField = new WeakMap();
/** @type {WeakMap<Element, Element>} */
let fieldByPart = new WeakMap();

/** @param {Element} element @returns {Part[] | undefined} */
export const fieldPartsOf = (element) => partsByField.get(element);

/** @param {Element} part @returns {Element | undefined} */
export const fieldAround = (part) => fieldByPart.get(part);

/** A section that is labelled in another language is known by its range. @param {Element} section @returns {string} */
function unitOf(section) {
  const words = [markupNameOf(section).split(',')[0], section.getAttribute('data-type')].join(' ').toLowerCase();
  const named = UNIT_NAMES.find(([, pattern]) => pattern.test(words))?.[0];
  const byRange = section.ariaValueMax === '9999' ? 'year' : UNIT_OF_RANGE.get(`${section.ariaValueMin}-${section.ariaValueMax}`);
  return named ?? byRange ?? (section.getAttribute('placeholder')?.toLowerCase() === 'mm' ? 'month' : '');
}

/** @param {Element} field @param {Part[]} parts */
function registerParts(field, parts) {
  partsByField.set(field, parts);
  for (const { element } of parts) fieldByPart.set(element, field);
}

/** Call this before looking for fields. It spares every other element a search of its descendants. */
export function findFieldsInParts() {
  partsByField = new WeakMap();
  fieldByPart = new WeakMap();
  for (const found of queryDeep(`[role=group], fieldset, ${CODE_BOX}`).reverse()) {
    if (fieldByPart.has(found)) continue;
    if (found.localName === 'input') registerCode(found);
    else registerSections(found);
  }
}

/** @param {Element} group */
function registerSections(group) {
  const sections = [...group.querySelectorAll(`[role=spinbutton], ${TYPED}`)].filter((section) => section.checkVisibility());
  if (sections.length < 2 || sections.length > UNIT_NAMES.length || sections.some((each) => fieldByPart.has(each) || each.localName === 'select')) return;
  const parts = sections.map((element) => ({ element, unit: unitOf(element) }));
  const units = new Set(parts.map(({ unit }) => unit));
  if (!units.has('') && units.size === parts.length) registerParts(group, parts);
}

/** @param {Element} box */
function registerCode(box) {
  const holder = closest(box, (outer) => outer.querySelectorAll(CODE_BOX).length >= FEWEST_BOXES);
  const boxes = [...(holder?.querySelectorAll(TYPED) ?? [])];
  if (!holder || holder === document.body || !boxes.every((each) => each.matches(CODE_BOX))) return;
  const group = holder.parentElement?.closest('fieldset, [role=group]');
  const field = group?.querySelectorAll(TYPED).length === boxes.length ? group : holder;
  registerParts(field, boxes.map((element) => ({ element, unit: 'character' })));
}

/** @param {Element} part @returns {string} */
export function partValueOf(part) {
  return part instanceof HTMLInputElement ? part.value : (part.ariaValueNow ?? foldSpaces(part.textContent));
}

/** Returns the value as it is shown. Sections that show only their placeholders have none. @param {Part[]} parts @returns {string} */
export function joinedValueOf(parts) {
  const values = parts.map(({ element }) => partValueOf(element));
  if (parts[0].unit === 'character') return values.join('');
  if (!values.some((value) => /\d/.test(value))) return '';
  if (parts[0].element instanceof HTMLInputElement) return values.join(parts[0].unit === 'hour' ? ':' : '/');
  return foldSpaces(closest(parts[0].element, (outer) => parts.every(({ element }) => outer.contains(element)))?.textContent ?? '');
}
