// @ts-check
// Finds the lists that draw only some of their rows, and scrolls through them.

import { nameOf, roleOf } from '../dom/aria.js';
import { contentAnchorOf, scrollsContent } from '../visibility/paint.js';
import { awaitFrame, pollPage } from './reveal.js';
import { containersOf } from './selectors.js';
import { isRoot, isVisible } from '../dom/layout.js';
import { boxOf, childrenOf, closest, holds, memoized, parentOf, queryDeep, styleOf } from '../dom/tree.js';

/** @typedef {{top: number, bottom: number}} Span */
/** @typedef {Span & {parent: Element, pitch: number}} Rows Like elements, one above another. */
/**
 * @typedef {object} PartialList
 * @property {Element} scroller
 * @property {Element} scope It holds the rows and what keeps room for the others.
 * @property {Rows} rows
 * @property {number} lead How far from the start of the scroller's content the list begins.
 * @property {number} tail How far from its end the list ends.
 * @property {boolean} isDeclared The page says that it has more rows, and offers no pager.
 */
/**
 * @typedef {object} ListWalk
 * @property {PartialList[]} lists
 * @property {number} index
 * @property {?{start: number, from: number, to: number, hasChanged: boolean, observer: MutationObserver}} stride
 * @property {WeakSet<Element>} counted
 */

export const SIZERS = '[style*=px]:not(img, svg *, canvas, video, iframe)';
const MOST_SCREENS = 400;
const STRIDE_SHARE = 0.9;
// How many rows' worth of empty space is room for rows that are not drawn.
const LEAST_ROOM = 1.5;
const REDRAW_MS = { usual: 400, first: 1000, longest: 3000 };
const NEVER_IN_A_ROW = ['dialog', 'alertdialog', 'banner', 'main', 'navigation', 'contentinfo', 'complementary', 'search', 'tabpanel'];
const LISTS = '[role=list], [role=feed], [role=listbox], [role=tree], [role=treegrid], :is(ul, ol):not([role])';
const PAGER_NAME = /\b(next|previous|pages?|pagination|more)\b|^[›»>→]+$/i;
const CANNOT_SCROLL = 'a list says that it has rows that it does not draw, and scrolling does not bring them';

/** @type {WeakMap<Element, number>} Scopes that drew nothing new when scrolled, with their scroller's height then. */
const stillScopes = new WeakMap();
/** @type {Set<string>} Selectors that have matched outside the lists of this document. */
const foundOutsideLists = new Set();
/** @type {?ListWalk} */
let listWalk = null;

/** @param {Element} scroller @returns {Span} */
function viewOf(scroller) {
  const top = scroller === document.scrollingElement ? 0 : boxOf(scroller).top + scroller.clientTop;
  return { top, bottom: top + scroller.clientHeight };
}

/** @param {Element} scroller @returns {Span} Where all of its content lies. */
function contentSpanOf(scroller) {
  const isReversed = styleOf(scroller).flexDirection === 'column-reverse';
  const top = viewOf(scroller).top - scroller.scrollTop - (isReversed ? scroller.scrollHeight - scroller.clientHeight : 0);
  return { top, bottom: top + scroller.scrollHeight };
}

/** Some lists hide their overflow and scroll by script. @param {?Element} start @returns {?Element} */
function scrollerAround(start) {
  const overflows = (/** @type {Element} */ outer) => outer.clientHeight > 0 && outer.scrollHeight > outer.clientHeight + 1;
  return closest(start, (outer) => overflows(outer) && (isRoot(outer) ? scrollsContent(outer) : /auto|scroll|hidden/.test(styleOf(outer).overflowY)));
}

/** The elements in a scroller that show text or a picture of their own, from the top. @type {(scroller: Element) => Element[]} */
export const contentsOf = memoized((scroller) => {
  const hasText = (/** @type {Element} */ element) => childrenOf(element).some((child) => child instanceof Text && child.data.trim());
  const shows = (/** @type {Element} */ element) => boxOf(element).height > 0 && (hasText(element) || element.matches('img, svg, canvas, video, iframe, input, textarea'));
  return queryDeep('*', scroller).filter(shows).sort((one, other) => boxOf(one).top - boxOf(other).top);
});

/** The tallest run of rows at or below an element. @type {(element: Element) => ?Rows} */
const rowRunIn = memoized((parent) => {
  const children = childrenOf(parent).filter((child) => child instanceof Element);
  const tallest = scrollerAround(parent)?.clientHeight ?? innerHeight;
  const isRow = (/** @type {Element} */ child) => boxOf(child).height > 0 && boxOf(child).height < tallest && (child.textContent?.trim() || child.querySelector('img, input'));
  const rows = children.length > 1 ? children.filter(isRow) : [];
  const boxes = rows.filter((row) => row.localName === rows[rows.length >> 1].localName).map(boxOf);
  const [top, bottom] = [Math.min(...boxes.map((box) => box.top)), Math.max(...boxes.map((box) => box.bottom))];
  const lines = new Set(boxes.map((box) => Math.round(box.top))).size;
  const own = lines > 1 ? { parent, top, bottom, pitch: (bottom - top) / lines } : null;
  const height = (/** @type {?Rows} */ each) => (each ? each.bottom - each.top : 0);
  return children.map(rowRunIn).reduce((best, each) => (height(each) > height(best) ? each : best), own);
});

/** The empty space above and below some rows. @param {Rows} rows @param {Element} scroller @returns {[Span, Span]} */
function roomAround(rows, scroller) {
  const boxes = contentsOf(scroller).filter((element) => !isPinnedIn(scroller, element, rows)).map(boxOf);
  const whole = contentSpanOf(scroller);
  const above = boxes.reduce((edge, box) => (box.bottom <= rows.top ? Math.max(edge, box.bottom) : edge), whole.top);
  return [{ top: above, bottom: rows.top }, { top: rows.bottom, bottom: boxes.find((box) => box.top >= rows.bottom)?.top ?? whole.bottom }];
}

/** Whether it stays in view while the rows scroll, as a header does. @param {Element} scroller @param {Element} element @param {Rows} rows */
function isPinnedIn(scroller, element, rows) {
  const anchor = contentAnchorOf(element);
  if (!anchor) return scroller === document.scrollingElement;
  return styleOf(anchor).position === 'sticky' && holds(scroller, anchor) && !holds(anchor, rows.parent);
}

/** @param {Element} scroller @param {Element} scope @param {Rows} rows @param {boolean} isDeclared @returns {PartialList} */
function partialList(scroller, scope, rows, isDeclared) {
  const [[above, below], whole] = [roomAround(rows, scroller), contentSpanOf(scroller)];
  return { scroller, scope, rows, lead: above.top - whole.top, tail: whole.bottom - below.bottom, isDeclared };
}

/** A script keeps room for the rows that it leaves out, by giving some element a size. @param {Element} sizer @returns {?PartialList} */
function listSizedBy(sizer) {
  const scroller = scrollerAround(parentOf(sizer));
  if (!scroller) return null;
  const [view, box, style] = [viewOf(scroller), boxOf(sizer), styleOf(sizer)];
  const [top, bottom] = [box.top - parseFloat(style.marginTop), box.bottom + parseFloat(style.marginBottom)];
  if (top >= view.top && bottom <= view.bottom) return null;
  const scope = closest(sizer, (outer) => outer === scroller || rowRunIn(outer));
  const rows = scope && rowRunIn(scope);
  if (!scope || !rows || scrollerAround(rows.parent) !== scroller || stillScopes.get(scope) === scroller.scrollHeight || !isVisible(scope)) return null;
  const isKept = (/** @type {Span} */ room) => {
    const shared = Math.min(room.bottom, bottom) - Math.max(room.top, top);
    const isOutOfView = room.top < view.top || room.bottom > view.bottom;
    return isOutOfView && room.bottom - room.top > rows.pitch * LEAST_ROOM && (shared > rows.pitch || (shared >= 0 && !sizer.firstChild));
  };
  return roomAroundRowsOf(scope).some(isKept) ? partialList(scroller, scope, rows, false) : null;
}

/** @type {(scope: Element) => Span[]} */
const roomAroundRowsOf = memoized((scope) => {
  const rows = rowRunIn(scope);
  const scroller = rows && scrollerAround(rows.parent);
  return rows && scroller ? roomAround(rows, scroller) : [];
});

/** A paged table declares the rows of all its pages, but a check is about the page that is shown. @param {Element} table */
function hasPager(table) {
  let levels = 3;
  const around = closest(table, (outer) => levels-- === 0 || isRoot(outer)) ?? table;
  const isPager = (/** @type {Element} */ control) => PAGER_NAME.test(nameOf(control)) && !closest(control, (outer) => roleOf(outer) === 'row');
  return queryDeep('nav, a, button, [role=button], [role=navigation]', around).some(isPager);
}

/** The tables and lists that say that they have more rows than they draw. @returns {Element[]} */
function declaredTables() {
  // A header may be counted and not marked as a row.
  const lacksRows = (/** @type {Element} */ table) => Number(table.ariaRowCount) > queryDeep('tr, [role=row]', table).length + 1;
  const items = queryDeep('[aria-setsize]:is(li, article, [role=listitem], [role=article], [role=option], [role=treeitem], [role=row])');
  const sets = [...Map.groupBy(items, (item) => closest(parentOf(item), (outer) => outer.matches(LISTS)))];
  const lists = sets.flatMap(([list, drawn]) => (list && drawn.some((item) => Number(item.ariaSetSize) > drawn.length) ? [list] : []));
  return [...queryDeep('[aria-rowcount]').filter(lacksRows), ...lists].filter((table) => isVisible(table) && !hasPager(table));
}

/** @param {import('./selectors.js').Selector} selector @param {Element} scope @returns {boolean} */
export function couldMatchIn(selector, scope) {
  if (NEVER_IN_A_ROW.includes(selector.role ?? '')) return false;
  if (!selector.within) return true;
  const containers = containersOf(selector, null);
  return containers.length ? containers.some((outer) => holds(outer, scope) || holds(scope, outer)) : couldMatchIn(selector.within, scope);
}

/**
 * Gets ready to scroll through the lists whose rows the selector could match.
 * @param {import('./selectors.js').Selector} selector @param {Element[]} matches
 * @returns {{hasLists: boolean, unread?: string}} `unread` says why some rows are out of reach.
 */
export function planListWalk(selector, matches) {
  /** @type {Map<Element, PartialList>} */
  const found = new Map();
  let unread;
  for (const sizer of queryDeep(SIZERS)) {
    const list = listSizedBy(sizer);
    if (list && !found.has(list.scroller) && couldMatchIn(selector, list.scope)) found.set(list.scroller, list);
  }
  for (const table of declaredTables().filter((each) => couldMatchIn(selector, each))) {
    const rows = rowRunIn(table);
    const scroller = rows && scrollerAround(rows.parent);
    if (rows && scroller) found.set(scroller, partialList(scroller, table, rows, true));
    else unread = CANNOT_SCROLL;
  }
  const lists = [...found.values()];
  // A dialog or a spinner that was once found elsewhere is not looked for in a list of any length.
  const key = JSON.stringify(selector);
  if (lists.some((list) => matches.some((match) => holds(list.scope, match)))) foundOutsideLists.delete(key);
  else if (matches.length && (selector.css || selector.testid) && !selector.has_text) foundOutsideLists.add(key);
  const short = lists.filter(({ scroller }) => scroller.scrollHeight <= scroller.clientHeight * MOST_SCREENS);
  if (short.length < lists.length && !foundOutsideLists.has(key)) unread = 'a list draws only some of its rows, and is too long to scroll through';
  listWalk = { lists: short, index: 0, stride: null, counted: new WeakSet() };
  return { hasLists: short.length > 0, unread };
}

/** @param {PartialList} list @returns {'drawn' | 'partly' | 'missing'} The state of the rows in view. */
function stateOfRows({ scroller, scope, rows, lead, tail }) {
  if (scope.ariaBusy === 'true' || scope.querySelector('[aria-busy=true]')) return 'missing';
  const [view, whole] = [viewOf(scroller), contentSpanOf(scroller)];
  const [top, bottom] = [Math.max(view.top, whole.top + lead), Math.min(view.bottom, whole.bottom - tail)];
  if (bottom - top <= rows.pitch * LEAST_ROOM) return 'drawn';
  const shown = contentsOf(scroller).filter((each) => boxOf(each).bottom > top && boxOf(each).top < bottom && !isPinnedIn(scroller, each, rows));
  if (!shown.length) return 'missing';
  let [edge, widest] = [top, 0];
  for (const box of [...shown.map(boxOf), { top: bottom, bottom }]) [widest, edge] = [Math.max(widest, box.top - edge), Math.max(edge, box.bottom)];
  // Rows that are on their way all say the same.
  const last = shown.slice(-3);
  const isPlaceholder = new Set(last.map((each) => boxOf(each).top)).size === 3 && new Set(last.map((each) => each.textContent)).size === 1;
  return widest > rows.pitch * LEAST_ROOM || isPlaceholder ? 'partly' : 'drawn';
}

/** A list may leave out the rows that lie under its header. @param {PartialList} list @returns {number} */
function headerHeightOf({ scroller, rows }) {
  const { top, bottom } = viewOf(scroller);
  const pinned = contentsOf(scroller).filter((each) => isPinnedIn(scroller, each, rows)).map((each) => boxOf(contentAnchorOf(each) ?? each).bottom - top);
  return Math.ceil(Math.max(0, ...pinned.filter((height) => height < (bottom - top) / 2)));
}

/** How far to scroll next: most of a screen, but not past a row that is yet to be drawn. @param {PartialList} list @returns {number} */
function strideOf(list) {
  const { scroller, rows } = list;
  const { top, bottom } = viewOf(scroller);
  const shown = contentsOf(scroller).filter((each) => boxOf(each).top < bottom && !isPinnedIn(scroller, each, rows));
  const drawn = shown.reduce((edge, each) => Math.max(edge, boxOf(each).bottom - top - 1), 0);
  return Math.min(drawn > rows.pitch + headerHeightOf(list) ? drawn : Infinity, (bottom - top) * STRIDE_SHARE);
}

/** The event is sent at once, since Chrome's own would cost a frame for each screen. @param {Element} scroller @param {number} top */
function scrollListTo(scroller, top) {
  scroller.scrollTo({ top, behavior: 'instant' });
  const isPage = scroller === document.scrollingElement;
  (isPage ? document : scroller).dispatchEvent(new Event('scroll', { bubbles: isPage }));
}

/** Puts the list that is being walked back where it was. @returns {Promise<void>} */
export async function leaveList() {
  if (!listWalk?.stride) return;
  const [list, { start, observer }] = [listWalk.lists[listWalk.index++], listWalk.stride];
  listWalk.stride = null;
  observer.disconnect();
  scrollListTo(list.scroller, start);
  await pollPage(() => stillScopes.has(list.scope) || stateOfRows(list) === 'drawn', REDRAW_MS.usual);
}

/** Scrolls to the next screen of rows. @returns {Promise<boolean>} False once every list has been walked. */
export async function nextRows() {
  if (listWalk?.stride?.to === Infinity) await leaveList();
  const list = listWalk?.lists[listWalk.index];
  if (!listWalk || !list) return false;
  const { scroller, scope } = list;
  if (!listWalk.stride) {
    const observer = new MutationObserver(() => (stride.hasChanged = true));
    const stride = { start: scroller.scrollTop, from: -Infinity, to: -Infinity, hasChanged: false, observer };
    observer.observe(scope, { subtree: true, childList: true, characterData: true });
    listWalk.stride = stride;
  }
  listWalk.stride.from = listWalk.stride.to;
  scrollListTo(scroller, Math.max(listWalk.stride.from - headerHeightOf(list), -scroller.scrollHeight));
  await pollPage(() => stateOfRows(list) === 'drawn', REDRAW_MS.usual);
  return true;
}

/**
 * Call this once the requests that `nextRows` caused have ended.
 * @param {boolean} hasFetched @returns {Promise<?string>} Why the rows cannot be read.
 */
export async function awaitRows(hasFetched) {
  if (!listWalk?.stride) return null;
  const [list, stride] = [listWalk.lists[listWalk.index], listWalk.stride];
  const { scroller, scope, isDeclared } = list;
  if (hasFetched) await pollPage(() => stateOfRows(list) === 'drawn', REDRAW_MS.usual);
  const isThere = () => stateOfRows(list) !== 'missing';
  const isDrawn = isThere() || (await pollPage(isThere, REDRAW_MS.first)) || (stride.hasChanged && (await pollPage(isThere, REDRAW_MS.longest)));
  // Until it has drawn a frame, a list may place its rows by a guess at their height, and would skip some.
  await awaitFrame();
  if (!scroller.isConnected) return 'a list was replaced while it was being scrolled through';
  if (!isDrawn && stride.hasChanged) return 'a list draws only some of its rows, and the others did not come when it was scrolled';
  const isAtEnd = () => contentSpanOf(scroller).bottom - viewOf(scroller).bottom < 2;
  // The last rows may move the end once they are measured.
  if (isAtEnd()) await awaitFrame();
  // The odd fraction keeps the edge of a row off the border between two screens.
  stride.to = isAtEnd() || !isDrawn ? Infinity : scroller.scrollTop + Math.floor(strideOf(list)) + 0.37;
  if (stride.to <= stride.from) return 'a list draws only some of its rows, and does not stay where it is scrolled to';
  if (stride.to < Infinity || stride.hasChanged) return null;
  if (isDeclared) return CANNOT_SCROLL;
  stillScopes.set(scope, scroller.scrollHeight);
  return null;
}

/** Whether this screen is the one on which a match is counted. @param {Element} match @returns {boolean} */
export function isNewInListWalk(match) {
  if (!listWalk?.stride) return true;
  const { lists, index, stride, counted } = listWalk;
  const isIn = (/** @type {PartialList} */ { scroller, rows }) =>
    holds(scroller, match) && !holds(match, rows.parent) && match !== scroller && !isPinnedIn(scroller, match, rows);
  // The page's own scroller holds every other list.
  const [list] = lists.filter(isIn).sort((one, other) => (holds(one.scroller, other.scroller) ? 1 : -1));
  if (!list) return !counted.has(match) && Boolean(counted.add(match));
  // Lists reuse the elements of their rows, so a row is known by its place.
  const placed = closest(match, (outer) => outer.getClientRects().length > 0) ?? match;
  const place = boxOf(placed).top - viewOf(list.scroller).top + list.scroller.scrollTop;
  return list === lists[index] && stride.from <= place && place < stride.to;
}
