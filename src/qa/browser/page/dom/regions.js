// @ts-check
// Says in which parts of the page a control is, and where its row is among the others.

import { markupLabelOf, markupRoleOf } from './aria.js';
import { isRealRow, isRow, rowElementOf } from './containers.js';
import { isRoot } from './layout.js';
import { idOf } from './registry.js';
import { contextText, isListItem, textOutsideNestedItems } from './text.js';
import { closest, isUndisplayed, memoized, parentOf } from './tree.js';

const REGION_OF_ROLE = new Map(Object.entries({
  alert: 'message', banner: 'header', complementary: 'sidebar', contentinfo: 'footer', grid: 'table', menu: 'menu',
  menubar: 'menu', navigation: 'navigation', status: 'message', table: 'table', tablist: 'tabs', toolbar: 'toolbar',
  tree: 'tree', treegrid: 'table',
}));
// Pages that declare no landmarks still call their parts by these everyday words.
const REGION_OF_WORD = new Map(Object.entries({
  breadcrumb: 'breadcrumb', footer: 'footer', header: 'header', navbar: 'navigation', pager: 'pagination',
  pagination: 'pagination', sidebar: 'sidebar', snackbar: 'message', toast: 'message', toolbar: 'toolbar',
}));
const REGION_WORDS = new RegExp([...REGION_OF_WORD.keys()].join('|'), 'gi');
const LONGEST_GROUP_NAME = 80;

/** @typedef {{regions: string[], groups: string[]}} Surroundings */

/** Returns the kinds of region, and the names of the labelled groups, that an element is or is in. @type {(element: ?Element) => Surroundings} */
export const surroundingsOf = memoized((element) => {
  if (!element || isRoot(element)) return { regions: [], groups: [] };
  const outer = surroundingsOf(parentOf(element));
  const caption = element.matches('table, fieldset, details') && element.querySelector(':scope > :is(caption, legend, summary)');
  const isLabelled = element.hasAttribute('aria-label') || element.hasAttribute('aria-labelledby');
  const name = (isLabelled && markupLabelOf(element)) || (caption && contextText(caption)) || '';
  const words = `${element.id} ${element.getAttribute('class')} ${name}`.match(REGION_WORDS) ?? [];
  const kinds = [REGION_OF_ROLE.get(markupRoleOf(element)), ...words.map((word) => REGION_OF_WORD.get(word.toLowerCase()))];
  const regions = kinds.filter((kind) => kind !== undefined);
  const isGroup = name && name.length <= LONGEST_GROUP_NAME && (caption || !isRow(element));
  if (!regions.length && !isGroup) return outer;
  return { regions: [...new Set([...outer.regions, ...regions])], groups: isGroup ? [...outer.groups, name] : outer.groups };
});

/** @param {Element} row @returns {boolean} */
const isHeaderRow = (row) => markupRoleOf(row) === 'row' && !row.querySelector('td, [role=cell], [role=gridcell]');

/** Returns the index of each row among its siblings of the same tag. @type {(list: Element) => Map<string, Map<Element, number>>} */
const rowIndexesIn = memoized((list) => {
  const rows = [...list.children].filter((row) => isRow(row) && !isUndisplayed(row) && !isHeaderRow(row));
  return new Map([...Map.groupBy(rows, (row) => row.localName)].map(([tag, same]) => [tag, new Map(same.map((row, index) => [row, index]))]));
});

/** Returns the real row that holds a control. An item that holds nothing else counts too. @param {Element} control @returns {?Element} */
export function listedRowOf(control) {
  if (isRealRow(control)) return rowElementOf(control);
  const parent = parentOf(control);
  return parent && isListItem(parent) ? parent : null;
}

/** @param {Element} control @returns {{list: number, index: number, count: number} | undefined} */
export function rowPositionOf(control) {
  const row = listedRowOf(control);
  const list = row?.parentElement;
  const indexes = list && rowIndexesIn(list).get(row.localName);
  const index = row && indexes?.get(row);
  return list && indexes && index != null ? { list: idOf(list), index, count: indexes.size } : undefined;
}

/** A flat tree gives each item's depth, and draws no item inside another. @param {Element} item @returns {?Element} */
function outerRowOf(item) {
  const level = Number(item.ariaLevel);
  for (let before = item.previousElementSibling; before && level > 1; before = before.previousElementSibling) {
    if (Number(before.ariaLevel) < level) return before;
  }
  return closest(parentOf(item), (outer) => isListItem(outer) || outer.localName === 'tr' || outer.localName === 'article');
}

/** Returns the beginning of the text of each row that this one is nested in. @type {(row: ?Element) => string[]} */
export const outerRowsOf = memoized((row) => {
  const outer = row && outerRowOf(row);
  return outer ? [...outerRowsOf(outer), textOutsideNestedItems(outer).slice(0, LONGEST_GROUP_NAME)] : [];
});
