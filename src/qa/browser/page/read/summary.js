// @ts-check
// Reads what a document says, for the report of a step that did not pass.

import { labelOf } from '../dom/aria.js';
import { foldSpaces, leadingText } from '../dom/text.js';
import { containsDeep, queryDeep, referencedBy, styleOf } from '../dom/tree.js';
import { isMessage } from './messages.js';

const ANNOUNCED = '[role=alert], [role=alertdialog], [role=status], [aria-live=polite], [aria-live=assertive]';

/** @param {HTMLInputElement} field @param {number} limit @returns {string} What an invalid field complains of. */
function complaintOf(field, limit) {
  /** @type {Element[]} */
  const notes = [...referencedBy(field, 'aria-errormessage'), ...referencedBy(field, 'aria-describedby')];
  // Chrome shows its own message in a bubble, which is in neither the page nor a screenshot.
  const own = field.form?.noValidate ? '' : field.validationMessage;
  const complaint = own || notes.map((note) => leadingText(note, limit)).find(Boolean);
  return complaint ? [labelOf(field), complaint].filter(Boolean).join(': ') : '';
}

/** @param {number} limit @returns {{url: string, text: string, alerts: string[]}} */
export function summary(limit) {
  const toasts = [...document.querySelectorAll('body > *, body > * > *')].filter((box) => styleOf(box).position === 'fixed');
  /** @type {Element[]} */
  const boxes = [...queryDeep(ANNOUNCED), ...toasts].filter((box) => box.matches('[role=alertdialog]') || isMessage(box));
  const innermost = boxes.filter((box) => !boxes.some((other) => other !== box && containsDeep(box, other)));
  const invalid = /** @type {HTMLInputElement[]} */ (queryDeep(':user-invalid, [aria-invalid=true]'));
  const complaints = invalid.filter((field) => field.checkVisibility()).map((field) => foldSpaces(complaintOf(field, limit)));
  const messages = innermost.map((box) => foldSpaces(leadingText(box, limit)));
  const alerts = [...messages.filter((message) => !complaints.some((complaint) => complaint.endsWith(message))), ...complaints];
  return { url: location.href, text: leadingText(document.documentElement, limit), alerts: [...new Set(alerts.filter(Boolean))] };
}
