// Reads the text of elements, and compares texts.

import { isTextVisible } from './layout.js';
import { unicodePattern } from './patterns.js';
import { childrenOf, displayOf, isUndisplayed, memoized, shadowOf } from './tree.js';

const TAGS_WITHOUT_TEXT = new Set(['script', 'style', 'noscript', 'template', 'textarea', 'select', 'head']);
const WITHIN_A_WORD = new Set(['b', 'i', 'em', 'strong', 'mark', 'u', 's', 'sub', 'sup', 'wbr']);
const NEEDS_FOLDING = /^ | $| {2}|[^ -~]/;
// Direction marks, optional breaks, and the private-use characters of icon fonts.
const FORMATTING_CHARACTERS = unicodePattern('[\\p{Bidi_Control}\u200b\u00ad\u2060-\u2064\ufeff\ue000-\uf8ff]', 'g');
const INVISIBLE = unicodePattern('[\\p{Default_Ignorable_Code_Point}]', 'g');
const AMOUNT = unicodePattern('^[\\p{Sc}]?\\d');
const SIGN_BEFORE = unicodePattern('(^|[^\\p{L}\\p{N}])[-−–][\\p{Sc}]?$');
const DIGITS_BEFORE = unicodePattern('\\d[.,\'\u202f]?$|(^|[\\s\\p{Sc}(+−-])\\.$');
const DIGIT_GROUP_SPACE = '\u202f';
// Scripts that are written without spaces have no word edges to respect.
const WORD_CHARACTER = unicodePattern('(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}]');

/** Collapses whitespace, and drops invisible formatting characters. @param {?string} text @returns {string} */
export function foldSpaces(text) {
  if (!text || !NEEDS_FOLDING.test(text)) return text ?? '';
  return text.replace(FORMATTING_CHARACTERS(text), '').replace(/\s+/g, ' ').trim();
}

/** Returns the form in which labels are compared. @param {string} text @returns {string} */
export function labelKey(text) {
  return normalizeSpelling(foldSpaces(text)).toLowerCase().replace(/^\* ?(?=[^*])|[\s:*]+$/g, '');
}

/** Gives each accent and quotation mark one spelling, and drops invisible characters. @param {string} text @returns {string} */
export function normalizeSpelling(text) {
  if (!/[^\s -~]/.test(text)) return text;
  return text.replace(INVISIBLE(text), '').normalize('NFC').replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

/**
 * Returns true if `text` contains these whole words. "$10" is not in "$10.99" or "-$10", and "500" is not in "1,500".
 * The judge applies the same rule to numbers in a `contains` check.
 * @param {string} text @param {string} words @returns {boolean}
 */
export function hasWords(text, words) {
  const [whole, part] = [normalizeSpelling(text), normalizeSpelling(foldSpaces(words))];
  const joins = (left = '', right = '') => WORD_CHARACTER(left).test(left) && WORD_CHARACTER(right).test(right);
  if (!part) return true;
  const searched = whole.replaceAll(DIGIT_GROUP_SPACE, ' ');
  for (let at = searched.indexOf(part); at >= 0; at = searched.indexOf(part, at + 1)) {
    const end = at + part.length;
    const [before, after] = [whole.slice(Math.max(at - 8, 0), at), whole.slice(end, end + 2)];
    if (!cutsNumber(before, part, after) && !joins(before.at(-1), part[0]) && !joins(part.at(-1), after[0])) return true;
  }
  return false;
}

/** @param {string} text @returns {boolean} */
export const startsWithAmount = (text) => AMOUNT(text).test(text);

/** Returns true if a number at either end of `part` continues outside it. @param {string} before @param {string} part @param {string} after */
export function cutsNumber(before, part, after) {
  if (startsWithAmount(part) && SIGN_BEFORE(before).test(before)) return true;
  if (/^\d/.test(part) && DIGITS_BEFORE(before).test(before)) return true;
  return /\d$/.test(part) && /^[.,'\u202f]?\d/.test(after);
}

/** Like `foldSpaces`, but keeps a no-break space between groups of digits, so that they stay one number. @param {string} text @returns {string} */
export function foldProse(text) {
  return text.split(/(?<=\d)[\u00a0\u2009\u202f](?=\d{3})/).map(foldSpaces).join(DIGIT_GROUP_SPACE);
}

/**
 * @param {(element: Element) => boolean} isApart Whether its text is a separate word from its neighbours'.
 * @param {(element: Element) => boolean} isSkipped
 * @returns {(element: Element) => string}
 */
function textReader(isApart, isSkipped) {
  const readAll = (element) => {
    let text = '';
    if (TAGS_WITHOUT_TEXT.has(element.localName)) return text;
    if (!element.firstElementChild && element.localName !== 'slot' && !shadowOf(element)) return element.textContent;
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.TEXT_NODE) text += child.data.trim() ? child.data : ' ';
      else if (child.nodeType !== Node.ELEMENT_NODE || isSkipped(child)) continue;
      else text += isApart(child) ? ` ${unfolded(child)} ` : unfolded(child);
    }
    return text;
  };
  const remembered = memoized(readAll);
  const unfolded = (element) => (element.childElementCount > 1 ? remembered(element) : readAll(element));
  return memoized((element) => foldSpaces(unfolded(element)));
}

/** @param {Element} element @returns {boolean} */
export function isBlock(element) {
  return element.localName === 'br' || !['inline', 'contents'].includes(displayOf(element));
}

const labelsTextField = (element) => element.localName === 'label' && element.control?.matches(':not([type=checkbox], [type=radio])');
const isOwnWord = (element) => !WITHIN_A_WORD.has(element.localName);

/** Returns an element's text quickly, without checking visibility. Adjacent cells, badges and buttons stay separate words. */
export const contextText = textReader(isOwnWord, isUndisplayed);
export const isListItem = (element) => element.localName === 'li' || element.role === 'treeitem';
export const textOutsideNestedItems = textReader(isOwnWord, (element) => isUndisplayed(element) || isListItem(element));
/** Like `contextText`, but without the text of these descendants. @param {Element} element @param {Set<Element>} skipped @returns {string} */
export function textOutside(element, skipped) {
  const read = (node) => {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : '';
    if (skipped.has(node) || isUndisplayed(node)) return ' ';
    return ` ${[...skipped].some((inner) => node.contains(inner)) ? childrenOf(node).map(read).join('') : contextText(node)} `;
  };
  return foldSpaces(read(element));
}
/** Like `contextText`, but without the text of controls and status messages. */
export const plainText = textReader(
  isOwnWord,
  (element) => isUndisplayed(element) || element.matches('a, button, [role=button], [role=menuitem], [role=status], [role=alert]') || labelsTextField(element),
);

/** Returns the visible text, up to about `limit` characters. @param {Element} root @param {number} limit @returns {string} */
export function leadingText(root, limit) {
  let text = '';
  const visit = (element) => {
    if (TAGS_WITHOUT_TEXT.has(element.localName) || isUndisplayed(element) || element.isContentEditable) return;
    const gap = isBlock(element) ? '\n' : '';
    text += text.endsWith('\n') ? '' : gap;
    for (const child of childrenOf(element)) {
      if (text.length > limit) return;
      if (child.nodeType === Node.ELEMENT_NODE) visit(child);
      else if (child.nodeType !== Node.TEXT_NODE) continue;
      else if (!child.data.trim()) text += /\s$/.test(text) ? '' : ' ';
      else if (isTextVisible(child)) text += child.data.replace(/\s+/g, ' ');
    }
    text += text.endsWith('\n') ? '' : gap;
  };
  visit(root);
  return text.replace(/ *\n\s*/g, '\n').trim();
}
