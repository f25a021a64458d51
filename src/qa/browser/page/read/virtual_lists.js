// @ts-check
// Finds virtual lists, which draw only the rows that are in view, and scrolls through them.

import { nameOf, roleOf } from '../dom/aria.js';
import { isRoot, isVisible } from '../dom/layout.js';
import { boxOf, childrenOf, closest, containsDeep, memoized, parentOf, queryDeep, styleOf } from '../dom/tree.js';
import { contentAnchorOf, scrollsContent } from '../visibility/paint.js';
import { awaitFrame, pollPage } from './reveal.js';
import { containersOf } from './selectors.js';

/** @typedef {{top: number, bottom: number}} Span */
/** @typedef {Span & {parent: Element, rowHeight: number}} Rows Similar elements, one above another. */
/**
 * @typedef {object} PartialList
 * @property {Element} scroller
 * @property {Element} container It contains the rows, and the space that is reserved for the others.
 * @property {Rows} rows
 * @property {number} startOffset How far from the start of the scroller's content the list begins.
 * @property {number} endOffset How far from its end the list ends.
 * @property {boolean} isDeclared The page says that it has more rows, and offers no pager.
 */
/**
 * @typedef {object} ListWalk
 * @property {PartialList[]} lists
 * @property {number} index
 * @property {?{start: number, from: number, to: number, hasChanged: boolean, observer: MutationObserver}} progress
 * @property {WeakSet<Element>} counted
 */

export const SIZERS = '[style*=px]:not(img, svg *, canvas, video, iframe)';
const MOST_SCREENS = 400;
const ROW_STEP_SHARE = 0.9;
// Empty space of more than this many rows is taken to be reserved for rows that are not drawn.
const LEAST_ROOM = 1.5;
const REDRAW_MS = { usual: 400, first: 1000, longest: 3000 };
const NEVER_IN_A_ROW = ['dialog', 'alertdialog', 'banner', 'main', 'navigation', 'contentinfo', 'complementary', 'search', 'tabpanel'];
const LISTS = '[role=list], [role=feed], [role=listbox], [role=tree], [role=treegrid], :is(ul, ol):not([role])';
const PAGER_NAME = /\b(next|previous|pages?|pagination|more)\b|^[›»>→]+$/i;
const CANNOT_SCROLL = 'a list declares more rows than it draws, and scrolling does not show them';

/** @type {WeakMap<Element, number>} Containers that drew nothing new when scrolled, with their scroller's height then. */
const staticContainers = new WeakMap();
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

/** Returns the elements in a scroller that show text or a picture of their own, from the top down. @type {(scroller: Element) => Element[]} */
export const contentsOf = memoized((scroller) => {
  const hasText = (/** @type {Element} */ element) => childrenOf(element).some((child) => child instanceof Text && child.data.trim());
  const shows = (/** @type {Element} */ element) => boxOf(element).height > 0 && (hasText(element) || element.matches('img, svg, canvas, video, iframe, input, textarea'));
  return queryDeep('*', scroller).filter(shows).sort((one, other) => boxOf(one).top - boxOf(other).top);
});

/** Returns the tallest run of rows at or below an element. @type {(element: Element) => ?Rows} */
const rowRunIn = memoized((parent) => {
  const children = childrenOf(parent).filter((child) => child instanceof Element);
  const tallest = scrollerAround(parent)?.clientHeight ?? innerHeight;
  const isRow = (/** @type {Element} */ child) => boxOf(child).height > 0 && boxOf(child).height < tallest && (child.textContent?.trim() || child.querySelector('img, input'));
  const rows = children.length > 1 ? children.filter(isRow) : [];
  const boxes = rows.filter((row) => row.localName === rows[rows.length >> 1].localName).map(boxOf);
  const [top, bottom] = [Math.min(...boxes.map((box) => box.top)), Math.max(...boxes.map((box) => box.bottom))];
  const lines = new Set(boxes.map((box) => Math.round(box.top))).size;
  const own = lines > 1 ? { parent, top, bottom, rowHeight: (bottom - top) / lines } : null;
  const height = (/** @type {?Rows} */ each) => (each ? each.bottom - each.top : 0);
  return children.map(rowRunIn).reduce((best, each) => (height(each) > height(best) ? each : best), own);
});

/** Returns the empty space above and below some rows. @param {Rows} rows @param {Element} scroller @returns {[Span, Span]} */
function roomAround(rows, scroller) {
  const boxes = contentsOf(scroller).filter((element) => !isPinnedIn(scroller, element, rows)).map(boxOf);
  const whole = contentSpanOf(scroller);
  const above = boxes.reduce((edge, box) => (box.bottom <= rows.top ? Math.max(edge, box.bottom) : edge), whole.top);
  return [{ top: above, bottom: rows.top }, { top: rows.bottom, bottom: boxes.find((box) => box.top >= rows.bottom)?.top ?? whole.bottom }];
}

/**
 * Returns true if an element stays in view while the rows scroll, as a header does.
 * @param {Element} scroller @param {Element} element @param {Rows} rows
 */
function isPinnedIn(scroller, element, rows) {
  const anchor = contentAnchorOf(element);
  if (!anchor) return scroller === document.scrollingElement;
  return styleOf(anchor).position === 'sticky' && containsDeep(scroller, anchor) && !containsDeep(anchor, rows.parent);
}

/** @param {Element} scroller @param {Element} container @param {Rows} rows @param {boolean} isDeclared @returns {PartialList} */
function partialList(scroller, container, rows, isDeclared) {
  const [[above, below], whole] = [roomAround(rows, scroller), contentSpanOf(scroller)];
  return { scroller, container, rows, startOffset: above.top - whole.top, endOffset: whole.bottom - below.bottom, isDeclared };
}

/**
 * Finds the virtual list for which an element with an inline size reserves the space of the missing rows.
 * @param {Element} sizer @returns {?PartialList}
 */
function listSizedBy(sizer) {
  const scroller = scrollerAround(parentOf(sizer));
  if (!scroller) return null;
  const [view, box, style] = [viewOf(scroller), boxOf(sizer), styleOf(sizer)];
  const [top, bottom] = [box.top - parseFloat(style.marginTop), box.bottom + parseFloat(style.marginBottom)];
  if (top >= view.top && bottom <= view.bottom) return null;
  const container = closest(sizer, (outer) => outer === scroller || rowRunIn(outer));
  const rows = container && rowRunIn(container);
  if (!container || !rows || scrollerAround(rows.parent) !== scroller || staticContainers.get(container) === scroller.scrollHeight || !isVisible(container)) return null;
  const isReserved = (/** @type {Span} */ room) => {
    const shared = Math.min(room.bottom, bottom) - Math.max(room.top, top);
    const isOutOfView = room.top < view.top || room.bottom > view.bottom;
    return isOutOfView && room.bottom - room.top > rows.rowHeight * LEAST_ROOM && (shared > rows.rowHeight || (shared >= 0 && !sizer.firstChild));
  };
  return roomAroundRowsOf(container).some(isReserved) ? partialList(scroller, container, rows, false) : null;
}

/** @type {(container: Element) => Span[]} */
const roomAroundRowsOf = memoized((container) => {
  const rows = rowRunIn(container);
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

/** Returns the tables and lists whose ARIA attributes declare more rows than they draw. @returns {Element[]} */
function declaredTables() {
  // A header may be counted and not marked as a row.
  const lacksRows = (/** @type {Element} */ table) => Number(table.ariaRowCount) > queryDeep('tr, [role=row]', table).length + 1;
  const items = queryDeep('[aria-setsize]:is(li, article, [role=listitem], [role=article], [role=option], [role=treeitem], [role=row])');
  const sets = [...Map.groupBy(items, (item) => closest(parentOf(item), (outer) => outer.matches(LISTS)))];
  const lists = sets.flatMap(([list, drawn]) => (list && drawn.some((item) => Number(item.ariaSetSize) > drawn.length) ? [list] : []));
  return [...queryDeep('[aria-rowcount]').filter(lacksRows), ...lists].filter((table) => isVisible(table) && !hasPager(table));
}

/** @param {import('./selectors.js').Selector} selector @param {Element} container @returns {boolean} */
export function couldMatchIn(selector, container) {
  if (NEVER_IN_A_ROW.includes(selector.role ?? '')) return false;
  if (!selector.within) return true;
  const containers = containersOf(selector, null);
  return containers.length ? containers.some((outer) => containsDeep(outer, container) || containsDeep(container, outer)) : couldMatchIn(selector.within, container);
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
    if (list && !found.has(list.scroller) && couldMatchIn(selector, list.container)) found.set(list.scroller, list);
  }
  for (const table of declaredTables().filter((each) => couldMatchIn(selector, each))) {
    const rows = rowRunIn(table);
    const scroller = rows && scrollerAround(rows.parent);
    if (rows && scroller) found.set(scroller, partialList(scroller, table, rows, true));
    else unread = CANNOT_SCROLL;
  }
  const lists = [...found.values()];
  // A selector that has matched outside the lists, such as a spinner's, is not blocked by a list that is too long.
  const key = JSON.stringify(selector);
  if (lists.some((list) => matches.some((match) => containsDeep(list.container, match)))) foundOutsideLists.delete(key);
  else if (matches.length && (selector.css || selector.testid) && !selector.has_text) foundOutsideLists.add(key);
  const short = lists.filter(({ scroller }) => scroller.scrollHeight <= scroller.clientHeight * MOST_SCREENS);
  if (short.length < lists.length && !foundOutsideLists.has(key)) unread = 'a list draws only some of its rows, and is too long to scroll through';
  listWalk = { lists: short, index: 0, progress: null, counted: new WeakSet() };
  return { hasLists: short.length > 0, unread };
}

/** @param {PartialList} list @returns {'drawn' | 'partly' | 'missing'} The state of the rows in view. */
function stateOfRows({ scroller, container, rows, startOffset, endOffset }) {
  if (container.ariaBusy === 'true' || container.querySelector('[aria-busy=true]')) return 'missing';
  const [view, whole] = [viewOf(scroller), contentSpanOf(scroller)];
  const [top, bottom] = [Math.max(view.top, whole.top + startOffset), Math.min(view.bottom, whole.bottom - endOffset)];
  if (bottom - top <= rows.rowHeight * LEAST_ROOM) return 'drawn';
  const shown = contentsOf(scroller).filter((each) => boxOf(each).bottom > top && boxOf(each).top < bottom && !isPinnedIn(scroller, each, rows));
  if (!shown.length) return 'missing';
  let [edge, widest] = [top, 0];
  for (const box of [...shown.map(boxOf), { top: bottom, bottom }]) [widest, edge] = [Math.max(widest, box.top - edge), Math.max(edge, box.bottom)];
  // Placeholders for rows that are still loading all have the same text.
  const last = shown.slice(-3);
  const isPlaceholder = new Set(last.map((each) => boxOf(each).top)).size === 3 && new Set(last.map((each) => each.textContent)).size === 1;
  return widest > rows.rowHeight * LEAST_ROOM || isPlaceholder ? 'partly' : 'drawn';
}

/** A list may leave out the rows that lie under its header. @param {PartialList} list @returns {number} */
function headerHeightOf({ scroller, rows }) {
  const { top, bottom } = viewOf(scroller);
  const pinned = contentsOf(scroller).filter((each) => isPinnedIn(scroller, each, rows)).map((each) => boxOf(contentAnchorOf(each) ?? each).bottom - top);
  return Math.ceil(Math.max(0, ...pinned.filter((height) => height < (bottom - top) / 2)));
}

/** Returns how far to scroll next: most of a screen, but not past a row that has not been drawn yet. @param {PartialList} list @returns {number} */
function nextStepOf(list) {
  const { scroller, rows } = list;
  const { top, bottom } = viewOf(scroller);
  const shown = contentsOf(scroller).filter((each) => boxOf(each).top < bottom && !isPinnedIn(scroller, each, rows));
  const drawn = shown.reduce((edge, each) => Math.max(edge, boxOf(each).bottom - top - 1), 0);
  return Math.min(drawn > rows.rowHeight + headerHeightOf(list) ? drawn : Infinity, (bottom - top) * ROW_STEP_SHARE);
}

/** The event is sent at once, since Chrome's own would cost a frame for each screen. @param {Element} scroller @param {number} top */
function scrollListTo(scroller, top) {
  scroller.scrollTo({ top, behavior: 'instant' });
  const isPage = scroller === document.scrollingElement;
  (isPage ? document : scroller).dispatchEvent(new Event('scroll', { bubbles: isPage }));
}

/** Puts the list that is being walked back where it was. @returns {Promise<void>} */
export async function leaveList() {
  if (!listWalk?.progress) return;
  const [list, { start, observer }] = [listWalk.lists[listWalk.index++], listWalk.progress];
  listWalk.progress = null;
  observer.disconnect();
  scrollListTo(list.scroller, start);
  await pollPage(() => staticContainers.has(list.container) || stateOfRows(list) === 'drawn', REDRAW_MS.usual);
}

/** Scrolls to the next screen of rows. @returns {Promise<boolean>} False once every list has been walked. */
export async function nextRows() {
  if (listWalk?.progress?.to === Infinity) await leaveList();
  const list = listWalk?.lists[listWalk.index];
  if (!listWalk || !list) return false;
  const { scroller, container } = list;
  if (!listWalk.progress) {
    const observer = new MutationObserver(() => (progress.hasChanged = true));
    const progress = { start: scroller.scrollTop, from: -Infinity, to: -Infinity, hasChanged: false, observer };
    observer.observe(container, { subtree: true, childList: true, characterData: true });
    listWalk.progress = progress;
  }
  listWalk.progress.from = listWalk.progress.to;
  scrollListTo(scroller, Math.max(listWalk.progress.from - headerHeightOf(list), -scroller.scrollHeight));
  await pollPage(() => stateOfRows(list) === 'drawn', REDRAW_MS.usual);
  return true;
}

/**
 * Call this once the requests that `nextRows` caused have ended.
 * @param {boolean} hasFetched @returns {Promise<?string>} Why the rows cannot be read.
 */
export async function awaitRows(hasFetched) {
  if (!listWalk?.progress) return null;
  const [list, progress] = [listWalk.lists[listWalk.index], listWalk.progress];
  const { scroller, container, isDeclared } = list;
  if (hasFetched) await pollPage(() => stateOfRows(list) === 'drawn', REDRAW_MS.usual);
  const isThere = () => stateOfRows(list) !== 'missing';
  const isDrawn = isThere() || (await pollPage(isThere, REDRAW_MS.first)) || (progress.hasChanged && (await pollPage(isThere, REDRAW_MS.longest)));
  // Until the next frame, a list may place its rows by an estimate of their height, and some would be skipped.
  await awaitFrame();
  if (!scroller.isConnected) return 'a list was replaced while it was being scrolled through';
  if (!isDrawn && progress.hasChanged) return 'a list draws only some of its rows, and the others did not appear when it was scrolled';
  const isAtEnd = () => contentSpanOf(scroller).bottom - viewOf(scroller).bottom < 2;
  // The last rows may move the end once they are measured.
  if (isAtEnd()) await awaitFrame();
  // The odd fraction keeps the edge of a row off the border between two screens.
  progress.to = isAtEnd() || !isDrawn ? Infinity : scroller.scrollTop + Math.floor(nextStepOf(list)) + 0.37;
  if (progress.to <= progress.from) return 'a list draws only some of its rows, and does not stay where it is scrolled to';
  if (progress.to < Infinity || progress.hasChanged) return null;
  if (isDeclared) return CANNOT_SCROLL;
  staticContainers.set(container, scroller.scrollHeight);
  return null;
}

/** Counts a match. Returns false if it belongs to another screen of the list, or has been counted already. @param {Element} match @returns {boolean} */
export function countInListWalk(match) {
  if (!listWalk?.progress) return true;
  const { lists, index, progress, counted } = listWalk;
  const isIn = (/** @type {PartialList} */ { scroller, rows }) =>
    containsDeep(scroller, match) && !containsDeep(match, rows.parent) && match !== scroller && !isPinnedIn(scroller, match, rows);
  // The page's own scroller holds every other list.
  const [list] = lists.filter(isIn).sort((one, other) => (containsDeep(one.scroller, other.scroller) ? 1 : -1));
  if (!list) return !counted.has(match) && Boolean(counted.add(match));
  // Lists reuse the elements of their rows, so a row is known by its place.
  const placed = closest(match, (outer) => outer.getClientRects().length > 0) ?? match;
  const place = boxOf(placed).top - viewOf(list.scroller).top + list.scroller.scrollTop;
  return list === lists[index] && progress.from <= place && place < progress.to;
}
