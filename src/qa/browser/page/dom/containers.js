// Finds the row, form, dialog and section around a control. They tell it apart from controls with the same name.

import { contentName, labelOf, nameOf, roleOf } from './aria.js';
import { isRoot } from './layout.js';
import { unicodePattern } from './patterns.js';
import { contextText, foldSpaces, isListItem, plainText, textOutside, textOutsideNestedItems } from './text.js';
import { closest, closestAmong, containsDeep, displayOf, memoized, parentOf, queryDeep } from './tree.js';

const HINT_WORD = unicodePattern('[\\p{L}]{2,}', 'g');
const ROW_ROLES = new Set(['row', 'listitem', 'article', 'treeitem', 'option']);
const ROW_FIELDS = 'input:not([type=hidden], [type=checkbox], [type=radio], [type=submit], [type=button]), textarea';
const ROW_CONTROLS = 'a, button, input, [role=button], [role=checkbox]';
const LONGEST_ROW = 600;
const LONGEST_NEARBY_TEXT = 80;

/** @param {Element} element @param {?Element} other @returns {boolean} */
function isSameKind(element, other) {
  if (other?.localName !== element.localName) return false;
  if (!element.classList.length) return !other.classList.length;
  return [...element.classList].some((name) => other.classList.contains(name));
}

const similarSiblingsOf = memoized((element) =>
  [element.previousElementSibling, element.nextElementSibling].filter((other) => isSameKind(element, other)),
);

/** @param {Element} element @returns {boolean} */
export function isRow(element) {
  if (ROW_ROLES.has(roleOf(element))) return true;
  if (element.childElementCount < 2 || element.localName === 'button') return false;
  return !displayOf(element).startsWith('inline') && similarSiblingsOf(element).length > 0;
}

/** Returns true if an element is too large a part of the page to be about one record. @param {Element} element @returns {boolean} */
function isPageSection(element) {
  return roleOf(element) === 'main' || element.querySelector('main, h1, :scope > :is(h2 ~ h2, h3 ~ h3, h4 ~ h4)') !== null;
}

/** Returns true if the elements beside this one repeat the control. @param {Element} outer @param {Element} control @returns {boolean} */
function isRepeatedAround(outer, control) {
  const label = contextText(control);
  return similarSiblingsOf(outer).some((other) => (label ? contextText(other).includes(label) : other.querySelector(control.localName)));
}

/** A row may show its record's name only as the value of a field. @param {Element} outer @param {Element} control @returns {boolean} */
function showsMoreThan(outer, control) {
  if (contextText(outer) !== contextText(control)) return true;
  return outer.querySelector(ROW_FIELDS) !== null && (roleOf(outer) === 'row' || outer.querySelectorAll(`${ROW_CONTROLS}, select`).length > 1);
}

/**
 * Finds a row that the markup does not declare. The smallest candidate wins, because a row that included its
 * neighbour's text would attract the clicks that are meant for that neighbour.
 * @param {Element} control @returns {?Element}
 */
function cardOf(control) {
  const label = contextText(control);
  let firstWithText = null;
  let levelsLeft = 6;
  for (let outer = parentOf(control); outer && !isRoot(outer) && levelsLeft-- > 0; outer = parentOf(outer)) {
    if (outer.childElementCount > 20 || contextText(outer).length > LONGEST_ROW || isPageSection(outer)) break;
    const hasText = plainText(outer).replace(label, '').trim() !== '';
    if (hasText && (similarSiblingsOf(outer).length || outer.getAttribute('draggable') === 'true')) return outer;
    if (isRepeatedAround(outer, control) && showsMoreThan(outer, control)) return outer;
    if (!hasText || firstWithText) continue;
    firstWithText = outer;
    levelsLeft = Math.min(levelsLeft, 2);
  }
  return firstWithText;
}

/** Returns the table row, list item or card around a control, which may be the control itself. */
export const rowElementOf = memoized((control) => {
  if (isRow(control)) return control;
  return closest(parentOf(control), (outer) => ROW_ROLES.has(roleOf(outer)) && showsMoreThan(outer, control)) ?? cardOf(control);
});

/** Returns true if a control's row is one of a list, and not only the text around it. @param {Element} control @returns {boolean} */
export function isRealRow(control) {
  const row = rowElementOf(control);
  if (!row || row === control || ROW_ROLES.has(roleOf(row))) return row !== null;
  // The lines of a form look alike too, but each has a field with another label.
  const isFormLine = control.matches('input, select, textarea, [role=combobox]') && labelOf(control) && contextText(row).startsWith(contextText(control.labels?.[0] ?? row));
  return !isFormLine && isRow(row) && similarSiblingsOf(row).some((other) => other.querySelector(control.localName));
}

/** Returns the rows inside a row that repeat one of its own controls, or that are a list with controls. Their text is not its own. @type {(row: Element) => Set<Element>} */
export const innerRowsOf = memoized((row) => {
  const kindOf = (control) => (control.matches('[type=checkbox], [role=checkbox]') ? 'checkbox' : `${control.localName} ${contextText(control) || control.ariaLabel}`);
  const repeated = [...Map.groupBy(row.querySelectorAll(ROW_CONTROLS), kindOf).values()].filter((same) => same.length > 1);
  const rows = repeated.filter((same) => same.some((control) => rowElementOf(control) === row)).flat().filter(isRealRow).map(rowElementOf);
  const listed = [...row.querySelectorAll('li, tr')].filter((inner) => inner.querySelector('button, input') && rowElementOf(inner.querySelector('button, input')) === inner);
  return new Set([...rows, ...listed].filter((inner) => inner !== row && row.contains(inner)));
});

/** Returns the fields whose values may name a row. @type {(row: Element) => Element[]} */
export const fieldsOfRow = memoized((row) => [...row.querySelectorAll(`${ROW_FIELDS}, select`)].slice(0, 12).filter((field) => field.checkVisibility() && rowElementOf(field) === row));

export const rowOf = memoized((control) => {
  const [label, row] = [contextText(control), rowElementOf(control)];
  if (row === control) return label.slice(0, LONGEST_ROW);
  if (!row) return '';
  if (innerRowsOf(row).size) return textOutside(row, innerRowsOf(row)).slice(0, LONGEST_ROW);
  // In a tree, a child's name must not lead to its parent's buttons.
  const own = isListItem(row) && textOutsideNestedItems(row);
  return (own && own !== label ? own : contextText(row)).slice(0, LONGEST_ROW);
});

/** Returns the part of the page that a heading is about: its parent, skipping any wrapper around the heading alone. */
const sectionElementOf = memoized((heading) =>
  closest(parentOf(heading), (outer) => isRoot(outer) || outer.childElementCount > 3 || (outer.localName !== 'header' && plainText(outer) !== plainText(heading))),
);

/** @param {Element} control @param {Element[]} headings The headings before it. Those whose section has ended are removed. @returns {string} */
export function sectionOf(control, headings) {
  while (headings.length && !containsDeep(sectionElementOf(headings.at(-1)), control)) headings.pop();
  return headings.length ? contextText(headings.at(-1)).slice(0, LONGEST_NEARBY_TEXT) : '';
}

const titleOf = memoized((container) => {
  const heading = queryDeep('h1, h2, h3, h4, h5, h6, legend, [role=heading], [class*=title], [class*=header]', container)
    .filter((candidate) => candidate.checkVisibility() && !candidate.matches('[aria-hidden=true] > legend'))
    .map(contentName)
    .find((text) => text && text.length <= LONGEST_NEARBY_TEXT * 2);
  return labelOf(container) || heading || '';
});

/** @param {Element} dialog @returns {string} */
export function dialogName(dialog) {
  return titleOf(dialog) || contextText(dialog).slice(0, LONGEST_NEARBY_TEXT * 2);
}

/** @param {Element} element @returns {boolean} */
export function isDialog(element) {
  return roleOf(element) === 'dialog' || roleOf(element) === 'alertdialog';
}

export const dialogOf = closestAmong('dialog, [role*=dialog]', isDialog);
const enclosingFormOf = closestAmong('form, search, [role*=form], [role*=search]', (outer) => ['form', 'search'].includes(roleOf(outer)));

/** @param {Element} element @returns {?Element} */
export function formOf(element) {
  return element.form instanceof HTMLFormElement ? element.form : enclosingFormOf(element);
}

export const formName = memoized((form) => {
  const before = form.previousElementSibling;
  // The first of several legends names only its own part of the form.
  const legends = [...form.querySelectorAll(':not([aria-hidden=true]) > legend')];
  if (legends.length > 1 && titleOf(form) === contentName(legends[0])) return '';
  const heading = before && roleOf(before) === 'heading' ? contentName(before) : '';
  return titleOf(form) || heading || foldSpaces(form.getAttribute('name'));
});

/** Returns the legend or label of the group around a radio or checkbox. @param {Element} element @returns {string} */
export function groupOf(element) {
  const group = closest(element, (outer) => roleOf(outer) === 'group' || roleOf(outer) === 'radiogroup');
  return group ? nameOf(group) || (roleOf(group) === 'radiogroup' ? nearbyText(group) : '') : '';
}

/** Returns the label of the listbox around an option. @param {Element} option @returns {string} */
export function listNameOf(option) {
  const list = closest(option, (outer) => roleOf(outer) === 'listbox');
  return list ? listName(list) : '';
}

const listName = memoized((list) => nameOf(list));

/** Returns the text beside a control that has no name. @param {Element} control @returns {string} */
export function nearbyText(control) {
  const labelFollows = control.matches('[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]');
  const sides = labelFollows ? ['nextSibling', 'previousSibling'] : ['previousSibling', 'nextSibling'];
  let element = control;
  for (let level = 0; level < 3 && element && !isRoot(element) && roleOf(element) !== 'row'; level++, element = parentOf(element)) {
    for (const side of level === 0 ? sides : sides.slice(0, 1)) {
      const text = textToward(element, side);
      if (text) return text.length <= LONGEST_NEARBY_TEXT ? text : '';
    }
  }
  return '';
}

/** @param {Element} element @param {string} side @returns {string} */
function textToward(element, side) {
  const control = 'input:not([type=hidden]), select, textarea, button';
  for (let node = element[side]; node; node = node[side]) {
    const isElement = node.nodeType === Node.ELEMENT_NODE;
    if (isElement && displayOf(node) === 'none') continue;
    // Text beyond another control belongs to that one.
    if (isElement && (node.matches(control) || node.querySelector(control))) break;
    const text = isElement ? contextText(node) : node.nodeType === Node.TEXT_NODE && foldSpaces(node.data);
    if (text) return text;
  }
  return '';
}

/** Returns words from the ids, classes and icons of a control that shows no words. @param {Element} control @returns {string} */
export function hintOf(control) {
  const parts = [control, ...[...control.querySelectorAll('i, span, svg, use, img')].slice(0, 3)];
  const marks = parts.flatMap((part) => ['id', 'class', 'name', 'data-testid', 'data-icon'].map((name) => part.getAttribute(name)));
  const files = parts.map((part) => part.getAttribute('src') ?? (part === control ? null : part.getAttribute('href')));
  const icons = files.map((file) => (file?.startsWith('data:') ? '' : file?.split(/[/#]/).at(-1).split('.')[0]));
  const spaced = [...marks, ...icons].join(' ').replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  const words = spaced.match(HINT_WORD(spaced));
  return [...new Set(words)].slice(0, 12).join(' ');
}
