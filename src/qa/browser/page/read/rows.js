// @ts-check
// Splits a row into its separate texts. A name in a goal must begin and end where one of them does.

import { roleOf } from '../dom/aria.js';
import { innerRowsOf, isRow, rowElementOf, rowOf } from '../dom/containers.js';
import { contextText, foldSpaces, isListItem, labelKey, textOutsideNestedItems } from '../dom/text.js';
import { childrenOf, closest, isUndisplayed, memoized, styleOf } from '../dom/tree.js';
import { select } from './selectors.js';

const HOLDS_NO_ROW_TEXT = new Set(['script', 'style', 'noscript', 'template', 'textarea', 'select']);
const LONGEST_ROW_TEXTS = 700;
const PANELS = 'section, form, details, fieldset, dialog, nav, aside, table, ul, ol';

/** @param {Element} row @param {(inner: Element) => boolean} skips @returns {string[]} */
function separateTexts(row, skips) {
  /** @type {string[]} */
  const texts = [];
  let [open, length] = ['', 0];
  const close = () => {
    const text = foldSpaces(open);
    if (text) texts.push(text.slice(0, LONGEST_ROW_TEXTS));
    [open, length] = ['', length + text.length];
  };
  const add = (/** @type {string} */ data, /** @type {Element} */ owner) => {
    // Templates split one name into several nodes, so only punctuation separates two nodes that touch.
    if (/^\s*[(·•|]|^[,:;]\s|^\s+[-–—/]\s/.test(data)) close();
    const keepsLines = /\S\s*\n\s*\S/.test(data) && /^(pre|break)/.test(styleOf(owner).whiteSpace);
    (keepsLines ? data.split('\n') : [data]).forEach((line, index) => {
      if (index) close();
      open += line;
    });
  };
  const visit = (/** @type {Element} */ element) => {
    for (const child of childrenOf(element)) {
      if (length > LONGEST_ROW_TEXTS) return;
      if (child instanceof Text) add(child.data, element);
      if (!(child instanceof Element) || HOLDS_NO_ROW_TEXT.has(child.localName) || isUndisplayed(child)) continue;
      // A search highlights part of a name.
      const isApart = child.localName !== 'mark' && child.localName !== 'wbr';
      if (isApart) close();
      if (!skips(child)) visit(child);
      if (isApart) close();
    }
  };
  visit(row);
  close();
  return texts;
}

const separateTextsOf = memoized((/** @type {Element} */ row) => separateTexts(row, () => false));

/** Returns the separate texts of a control's row, or else of the control itself. @param {Element} control @returns {string[]} */
export function rowTextsOf(control) {
  const row = rowElementOf(control);
  if (row && row !== control && innerRowsOf(row).size) return separateTexts(row, (inner) => innerRowsOf(row).has(inner));
  // In a tree, a row's text leaves out its children's.
  if (row && isListItem(row) && row !== control && rowOf(control) === textOutsideNestedItems(row) && rowOf(control) !== contextText(row)) return separateTexts(row, isListItem);
  return row || !control.matches('[contenteditable]') ? separateTextsOf(row ?? control) : [];
}

/** @typedef {{has_text?: string, within?: Scope}} Scope */

/**
 * Returns the rows around a match that the scope picked by `has_text`.
 * @param {Scope} scope @param {Element} match @returns {{name: string, texts: string[]}[]}
 */
export function rowsOfScope(scope, match) {
  const rows = [];
  for (let /** @type {Scope | undefined} */ level = scope; level; level = level.within) {
    if (level.has_text == null) continue;
    const matches = level === scope ? [match] : select(level);
    const row = closest(match, (outer) => matches.includes(outer));
    const isRecord = row && isRow(row) && !row.matches(PANELS) && !/dialog|region|group|form|alert|status|tabpanel/.test(roleOf(row));
    if (isRecord) rows.push({ name: level.has_text, texts: separateTextsOf(row) });
  }
  return rows;
}

/** Of the rows "Bob Stone" and "Bob Stone Jr", the scope "Bob Stone" means the first. @param {Scope} scope @param {Element[]} matches @returns {Element[]} */
export function closestScopes(scope, matches) {
  if (matches.length < 2) return matches;
  const isWhole = (/** @type {{name: string, texts: string[]}} */ { name, texts }) => texts.some((text) => labelKey(text) === labelKey(name));
  const exact = matches.filter((match) => rowsOfScope(scope, match).every(isWhole));
  return exact.length ? exact : matches;
}
