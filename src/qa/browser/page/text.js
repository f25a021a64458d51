// Reading text out of elements, and comparing it.

import { isTextVisible } from './sight.js';
import { childrenOf, displayOf, isUndisplayed, memoized, parentOf, shadowOf, styleOf } from './tree.js';

const UNREAD = new Set(['script', 'style', 'noscript', 'template', 'textarea', 'select', 'head']);
const WITHIN_A_WORD = new Set(['b', 'i', 'em', 'strong', 'mark', 'u', 's', 'sub', 'sup', 'wbr']);
const UNFOLDED = /^ | $| {2}|[^ -~]/;
// Scripts that are written without spaces have no word edges to respect.
const WORD_CHARACTER = /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}]/u;

/** Folds spacing, and drops the private-use characters of icon fonts. @param {?string} text @returns {string} */
export function fold(text) {
  if (!text || !UNFOLDED.test(text)) return text ?? '';
  return text.replace(/[\u200b\u00ad\ue000-\uf8ff]/g, '').replace(/\s+/g, ' ').trim();
}

/** The form in which two labels are the same label. @param {string} text @returns {string} */
export function labelKey(text) {
  return spelling(fold(text)).toLowerCase().replace(/[\s:*]+$/, '');
}

/** One spelling for each accent and quotation mark. @param {string} text @returns {string} */
export function spelling(text) {
  return text.normalize('NFC').replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

/** @param {string} text @param {string} words @returns {boolean} */
export function hasWords(text, words) {
  const [whole, part] = [spelling(text), spelling(fold(words))];
  const joins = (left = '', right = '') => WORD_CHARACTER.test(left) && WORD_CHARACTER.test(right);
  if (!part) return true;
  for (let at = whole.indexOf(part); at >= 0; at = whole.indexOf(part, at + 1)) {
    const end = at + part.length;
    // "$10" is not in "$10.99", nor "500" in "1,500".
    const splitsNumber = [whole.slice(Math.max(at - 2, 0), at + 1), whole.slice(end - 1, end + 2)].some((edge) => /^\d[.,]\d$/.test(edge));
    if (!splitsNumber && !joins(whole[at - 1], part[0]) && !joins(part.at(-1), whole[end])) return true;
  }
  return false;
}

/** @param {Text} node @returns {string} */
const asWritten = (node) => node.data;

/**
 * @param {(node: Text) => string} read
 * @param {(element: Element) => boolean} isApart Whether its text is a separate word from its neighbours'.
 * @param {(element: Element) => boolean} isSkipped
 * @returns {(element: Element) => string}
 */
function reader(read, isApart, isSkipped) {
  const readAll = (element) => {
    let text = '';
    if (UNREAD.has(element.localName)) return text;
    if (read === asWritten && !element.firstElementChild && element.localName !== 'slot' && !shadowOf(element)) return element.textContent;
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.TEXT_NODE) text += child.data.trim() ? read(child) : ' ';
      else if (child.nodeType !== Node.ELEMENT_NODE || isSkipped(child)) continue;
      else text += isApart(child) ? ` ${unfolded(child)} ` : unfolded(child);
    }
    return text;
  };
  const remembered = memoized(readAll);
  const unfolded = (element) => (element.childElementCount > 1 ? remembered(element) : readAll(element));
  return memoized((element) => fold(unfolded(element)));
}

/** @param {Element} element @returns {boolean} */
function isBlock(element) {
  return element.localName === 'br' || !['inline', 'contents'].includes(displayOf(element));
}

/** @param {Text} node @returns {string} */
function transformed(node) {
  const transform = styleOf(parentOf(node)).textTransform;
  if (transform === 'uppercase') return node.data.toUpperCase();
  if (transform === 'lowercase') return node.data.toLowerCase();
  if (transform === 'capitalize') return node.data.replace(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase());
  return node.data;
}

const labelsTextField = (element) => element.localName === 'label' && element.control?.matches(':not([type=checkbox], [type=radio])');
const isOwnWord = (element) => !WITHIN_A_WORD.has(element.localName);

export const allText = reader(asWritten, isBlock, () => false);
export const visibleText = reader((node) => (isTextVisible(node) ? node.data : ''), isBlock, isUndisplayed);
export const shownText = reader((node) => (isTextVisible(node) ? transformed(node) : ''), isBlock, isUndisplayed);
/** Quick text for context. Adjacent cells, badges and buttons stay separate words. */
export const contextText = reader(asWritten, isOwnWord, isUndisplayed);
export const isBranch = (element) => element.localName === 'li' || element.role === 'treeitem';
export const textOutsideBranches = reader(asWritten, isOwnWord, (element) => isUndisplayed(element) || isBranch(element));
/** As `contextText`, without what controls and passing messages say. */
export const plainText = reader(
  asWritten,
  isOwnWord,
  (element) => isUndisplayed(element) || element.matches('a, button, [role=button], [role=menuitem], [role=status], [role=alert]') || labelsTextField(element),
);

/** The visible text, read no further than `limit`. @param {Element} root @param {number} limit @returns {string} */
export function leadingText(root, limit) {
  let text = '';
  const visit = (element) => {
    if (UNREAD.has(element.localName) || isUndisplayed(element) || element.isContentEditable) return;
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
