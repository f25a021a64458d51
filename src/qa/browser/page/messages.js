// @ts-check
// Messages: toasts and live regions. They may go once they are seen, and an old one proves nothing new.

import { fold } from './text.js';
import { boxOf, closest, holds, memoized, queryDeep, styleOf } from './tree.js';

const LIVE = '[role=alert], [role=status], [aria-live=polite], [aria-live=assertive], output';
const RECORD = 'li, tr, article, [role=row], [role=listitem], [role=article], [role=option], [role=treeitem]';
const FIXTURE = 'dialog, form, header, nav, main, table, input, select, textarea, [role=dialog], [role=alertdialog], [role=menu], [role=listbox], [role=navigation], [role=banner]';
const LONGEST_MESSAGE = 400;
const SHOWN = { opacityProperty: true, visibilityProperty: true };

/** @type {Set<Element>} The messages that checks have matched since the last input began. */
let matched = new Set();
/** @type {Set<Element>} Those that were matched before it, and that it has not written again. */
let leftOver = new Set();
/** @type {string[]} What the messages said before it, such as "Ready". */
let restingLines = [];

/** @param {Element} box @returns {boolean} */
const holdsOnlyMessages = (box) => !box.matches(FIXTURE) && !box.querySelector(FIXTURE) && fold(box.textContent ?? '').length <= LONGEST_MESSAGE;

/** @param {Element} element @returns {boolean} */
const floats = (element) => styleOf(element).position === 'fixed';

/** Whether an element is a message or a part of one. A live list of records is none. @type {(element: Element) => boolean} */
export const isMessage = memoized((element) => {
  const floating = closest(element, floats);
  if (floating && holdsOnlyMessages(floating)) return true;
  const region = closest(element, (outer) => outer.matches(LIVE));
  if (!region) return false;
  const record = closest(element, (outer) => outer === region || outer.matches(RECORD));
  return region.matches('[role=alert]') || (record === region && holdsOnlyMessages(region));
});

/** @param {Element} match A check's match that a person can see. @returns {{message: boolean, leftOver: boolean}} */
export function messageFactsOf(match) {
  const message = isMessage(match);
  if (message) matched.add(match);
  return { message, leftOver: leftOver.has(match) };
}

/** @returns {string[]} */
function shownLines() {
  const boxes = [...queryDeep(LIVE), ...[...document.querySelectorAll('body > *, body > * > *')].filter(floats)];
  // An announcement for screen readers takes no room.
  const shown = boxes.filter((box) => box.checkVisibility(SHOWN) && boxOf(box).width > 1 && isMessage(box));
  return shown.flatMap((box) => (box instanceof HTMLElement ? box.innerText.split('\n') : [])).map(fold).filter(Boolean);
}

/** Each line of the messages that are showing, but for a region's words at rest. @returns {string[]} */
export function messageLines() {
  return shownLines().filter((line) => !restingLines.includes(line));
}

export function markMessagesAsOld() {
  // A count that returns to its old number has been taken back.
  restingLines = shownLines().filter((line) => !/\d/.test(line));
  [leftOver, matched] = [matched, new Set()];
}

/** A message that the input wrote again, or hid in order to show it again, is a new one. @param {MutationRecord[]} changes */
export function renewMessages(changes) {
  /** @param {MutationRecord} change @returns {?Element} */
  const writtenIn = ({ type, target, addedNodes }) => {
    if (type === 'characterData') return target.parentElement;
    return target instanceof Element && [...addedNodes].some((node) => node.textContent?.trim()) ? target : null;
  };
  const written = leftOver.size ? changes.map(writtenIn) : [];
  for (const message of leftOver) {
    if (!message.checkVisibility(SHOWN) || written.some((element) => holds(message, element))) leftOver.delete(message);
  }
}

export const hasOldMessages = () => leftOver.size > 0;
