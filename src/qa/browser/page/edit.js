// Focus, values and read-back for the fields that a step fills.

import { checkedOf, contentName, isDisabled, nameOf, roleOf } from './aria.js';
import { backingOf, chosenLabelOf, fieldKindOf, isSecretField, secretFields, valueOf } from './fields.js';
import { elementIds, identityOf, idOf, observed } from './observe.js';
import { isReachable } from './sight.js';
import { fold, labelKey } from './text.js';
import { closest, focusedElement, holds, queryDeep, referencedBy } from './tree.js';

// Their keyboard layout depends on the locale, so they are given their value directly.
const ASSIGNED_TYPES = ['date', 'time', 'datetime-local', 'month', 'week', 'range', 'color'];

/** @type {Map<number, {element: Element, value: string, name: string}>} What was entered and not yet committed. */
const entered = new Map();

/** @param {number} id @returns {Element} */
function elementOf(id) {
  return observed.get(id)?.element ?? entered.get(id).element;
}

/** An editor with a hidden input shows its text elsewhere. @param {Element} element @returns {boolean} */
function keepsNoValue(element) {
  return element.localName === 'textarea' && !isReachable(element);
}

/** @param {number} id @returns {object} */
export function readField(id) {
  const element = elementOf(id);
  const isAssigned = element.localName === 'input' && ASSIGNED_TYPES.includes(element.type);
  const isSlider = !isAssigned && roleOf(element) === 'slider';
  const typing = element.localName === 'input' ? 'keys' : 'paste';
  return {
    connected: element.isConnected,
    entry: (isAssigned && 'assign') || (isSlider && 'slider') || typing,
    value: keepsNoValue(element) ? null : (chosenLabelOf(element) ?? valueOf(element) ?? null),
    secret: isSecretField(element),
    readOnly: element.readOnly === true || element.ariaReadOnly === 'true',
    focused: holds(element, focusedElement()),
    checked: checkedOf(element) ?? null,
    isNativeSelect: element.localName === 'select',
    fileSizes: element.files ? [...element.files].map((file) => file.size) : null,
  };
}

/** @param {number} id @param {boolean} secret @returns {object} */
export function focusField(id, secret) {
  const element = elementOf(id);
  if (secret) secretFields.add(element);
  if (!holds(element, focusedElement())) element.focus({ preventScroll: true });
  return readField(id);
}

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

/** @param {number} id @param {string} value @returns {boolean} Whether the field can hold it. */
export function assignValue(id, value) {
  const element = elementOf(id);
  const before = element.value;
  element.value = value;
  if (element.value.toLowerCase() !== value.toLowerCase().replace(' ', 't')) {
    element.value = before;
    return false;
  }
  announceChange(element);
  return true;
}

/** @param {Element[]} options @param {(option: Element) => string} labelFor @param {string} wanted @returns {Element[]} */
function optionsNamed(options, labelFor, wanted) {
  const tests = [
    (option) => labelFor(option) === fold(wanted),
    (option) => labelKey(labelFor(option)) === labelKey(wanted),
    (option) => (option.getAttribute('value') ?? option.dataset.value) === wanted,
  ];
  return tests.map((test) => options.filter(test)).find((matches) => matches.length) ?? [];
}

/** @param {number} id @param {string} wanted @returns {{found: number, options: string[]}} */
export function chooseNativeOption(id, wanted) {
  const select = elementOf(id);
  const options = [...select.options].filter((option) => !option.matches(':disabled'));
  const named = optionsNamed(options, (option) => fold(option.label), wanted);
  // Lists repeat their common choices at the top.
  const matches = named.filter((option) => option === named[0] || option.value !== named[0].value);
  if (matches.length === 1 && !matches[0].selected) {
    matches[0].selected = true;
    announceChange(select);
  }
  return { found: matches.length, options: options.map((option) => fold(option.label)) };
}

/** Looks in the list that a custom select has opened. @param {number} id @param {string} wanted @returns {object} */
export function findOpenOption(id, wanted) {
  const box = elementOf(id);
  const lists = [box, ...referencedBy(box, 'aria-controls'), ...referencedBy(box, 'aria-owns')];
  const all = queryDeep('[role=option], [role=menuitem], [role=menuitemradio], [role=treeitem]').filter(isReachable);
  const isOwn = (option) => closest(option, (outer) => lists.includes(outer)) !== null;
  const unmarked = () => lists.flatMap((list) => [...list.querySelectorAll('li, [data-value]')]).filter(isReachable);
  const options = [all.filter(isOwn), unmarked(), all].find((each) => each.length) ?? [];
  const labelFor = (option) => nameOf(option) || contentName(option);
  const matches = optionsNamed(options.filter((option) => !isDisabled(option)), labelFor, wanted);
  if (matches.length === 1) observed.set(idOf(matches[0]), { element: matches[0], role: 'option', identity: identityOf(matches[0], 'option') });
  return { found: matches.length, element: elementIds.get(matches[0]), options: options.map(labelFor) };
}

/** Whether typing would filter the list that a custom select has opened. @param {number} id @returns {boolean} */
export function isSearchFocused(id) {
  const [box, focused] = [elementOf(id), focusedElement()];
  if (!focused?.matches('input') || focused.readOnly || fieldKindOf(focused) !== 'text') return false;
  return holds(box, focused) || focused.value === '';
}

/** @param {Element} element @returns {string} */
function fieldName(element) {
  return [element.localName, (backingOf(element) ?? element).getAttribute('name'), nameOf(element)].join('\n');
}

/** @param {number} id */
export function rememberEntry(id) {
  const element = elementOf(id);
  if (element.isConnected && !keepsNoValue(element)) entered.set(id, { element, value: valueOf(element), name: fieldName(element) });
}

/** @param {number} id @returns {?number} The field to fill again, if the page has undone this entry. */
export function lostEntry(id) {
  const entry = entered.get(id);
  if (!entry) return null;
  const copies = () => queryDeep(entry.element.localName).filter((other) => fieldKindOf(other) && fieldName(other) === entry.name);
  const [element, ...others] = entry.element.isConnected ? [entry.element] : copies();
  if (!element || others.length || !isReachable(element)) return null;
  // Formatting on blur is no loss; going back to nothing or to the markup's value is.
  const value = valueOf(element);
  const initial = element.localName === 'select' ? ([...element.options].find((option) => option.defaultSelected) ?? element.options[0])?.value : element.defaultValue;
  if (value === entry.value || (value !== '' && value !== initial) || fold(value) === fold(entry.value)) return null;
  observed.set(idOf(element), { element, role: roleOf(element), identity: identityOf(element, roleOf(element)) });
  return idOf(element);
}
