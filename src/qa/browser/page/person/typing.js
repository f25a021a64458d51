// @ts-check
// Follows what a person types and chooses in fields. The page gets that input itself.

import { isDisabled } from '../dom/aria.js';
import { comboboxOf } from '../dom/combobox.js';
import { chosenOf, fieldKindOf, valueOf } from '../dom/fields.js';
import { isReachable } from '../dom/layout.js';
import { fieldAround, findFieldsInParts } from '../dom/parts.js';
import { observed } from '../dom/registry.js';
import { closest, containsDeep, focusedElement, forgetMemos } from '../dom/tree.js';
import { holdGesture, person, spotOf, tellGesture, touchedElement } from './gestures.js';

/** @type {?{field: Element, before: string, value: string, isChanged: boolean}} The field that the person is in. */
let typing = null;
let isAppending = false;

/** Returns the field that takes this element's presses and keys itself. @param {?Element} hit @returns {?Element} */
export function typedFieldAt(hit) {
  findFieldsInParts();
  const isButton = (/** @type {Element} */ outer) => outer.matches('button, a[href], [role=button]') && !(/** @type {HTMLElement} */ (outer).isContentEditable);
  const found = closest(hit, (outer) => isButton(outer) || fieldKindOf(outer) === 'text' || outer.localName === 'select');
  if (!found || isButton(found) || isDisabled(found) || found.matches('input[readonly], textarea[readonly]')) return null;
  return fieldAround(found) ?? found;
}

/** @param {Element} field @returns {boolean} */
export const isInField = (field) => typing?.field === field;

/** Tells the runner that the person has come to a field. Their next keys wait until it has seen the page. @param {Element} field */
export function enterField(field) {
  if (isInField(field)) return;
  const value = valueOf(field) ?? '';
  typing = { field, before: value, value, isChanged: false };
  holdGesture({ kind: 'enter' }, spotOf(field), person.source === 'relay');
}

/** Returns true if the runner must see a text before its field loses the focus. @param {?Element} next @returns {boolean} */
export function leavesTypedText(next) {
  return Boolean(typing?.isChanged) && typing?.field !== next && containsDeep(/** @type {Element} */ (typing?.field), focusedElement());
}

/** A gesture ends the entry. More typing in the same field is a new one. */
export function endTyping() {
  typing = null;
}

/** Tells the runner what the field holds, if that has changed. @param {Event} event */
export function followTyping(event) {
  if (!typing || isAppending || person.source === 'runner' || typing.field.localName === 'select') return;
  const { field, before } = typing;
  let value = valueOf(field) ?? '';
  // An editor with a hidden input keeps no value in it.
  if (field.localName === 'textarea' && !isReachable(field)) {
    if (!(event instanceof InputEvent)) return;
    value = event.inputType === 'deleteContentBackward' ? typing.value.slice(0, -1) : typing.value + (event.data ?? '\n');
  }
  if (value === typing.value) return;
  Object.assign(typing, { value, isChanged: true });
  tellGesture({ kind: 'typed', text: value, before }, field);
}

/** Types at the end of a field that has the focus. @param {number} id @param {string} text @returns {boolean} Whether it took the text. */
export function appendText(id, text) {
  const field = touchedElement(id);
  if (!field || !containsDeep(field, focusedElement())) return false;
  const input = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? field : null;
  const before = valueOf(field) ?? '';
  if (input && input.maxLength >= 0 && before.length + text.length > input.maxLength) return false;
  const wasValid = input?.validity.valid;
  if (input) input.setSelectionRange(before.length, before.length);
  else getSelection()?.modify('move', 'forward', 'documentboundary');
  isAppending = true;
  document.execCommand('insertText', false, text);
  const isTaken = valueOf(field) === before + text && !(wasValid && !input?.validity.valid);
  if (!isTaken && valueOf(field) !== before) document.execCommand('undo');
  isAppending = false;
  forgetMemos();
  return isTaken;
}

/** Returns what a select shows as chosen, and whether its list is open, if it says so. @param {number} id @returns {?object} */
export function listState(id) {
  const field = touchedElement(id) ?? observed.get(id)?.element ?? listFields.get(id);
  if (!field?.isConnected) return null;
  listFields.set(id, field);
  const { ariaExpanded } = comboboxOf(field);
  return { chosen: (chosenOf(field) ?? []).map(({ label }) => label), isOpen: ariaExpanded === null ? null : ariaExpanded === 'true' };
}

/** @type {Map<number, Element>} An open list may hide its field from the next observation. */
const listFields = new Map();
