// @ts-check
// Finds the lists and grids that draw only the columns that are in view, and scrolls across them.

import { isRoot, isVisible } from '../dom/layout.js';
import { boxOf, closest, containsDeep, memoized, parentOf, queryDeep, styleOf } from '../dom/tree.js';
import { awaitFrame, pollPage } from './reveal.js';
import { contentsOf, couldMatchIn, SIZERS } from './virtual_lists.js';

const LEAST_COLUMN_ROOM = 200;
const COLUMN_STEP_SHARE = 0.7;
const COLUMN_REDRAW_MS = 400;

/** @type {WeakMap<Element, number>} Scrollers that drew nothing new when scrolled across, with their width then. */
const staticScrollers = new WeakMap();
/** @type {?{scroller: Element, start: number, hasChanged: boolean, observer: MutationObserver}} */
let columnWalk = null;
/** @type {Element[]} The scrollers that are still to be searched. */
let scrollersToWalk = [];

/** @type {(element: Element) => ?Element} */
const sidewaysScrollerOf = memoized((element) => {
  const parent = parentOf(element);
  if (!parent || isRoot(parent)) return null;
  return /auto|scroll/.test(styleOf(parent).overflowX) && parent.scrollWidth > parent.clientWidth + 1 ? parent : sidewaysScrollerOf(parent);
});

/**
 * Returns the left and right edges of a scroller's drawn content, measured from the left of its view.
 * @param {Element} scroller @returns {[number, number]}
 */
function drawnSpanOf(scroller) {
  const isStuck = (/** @type {Element} */ outer) => styleOf(outer).position === 'sticky' && (styleOf(outer).left !== 'auto') !== (styleOf(outer).right !== 'auto');
  const boxes = contentsOf(scroller).filter((each) => closest(each, (outer) => outer === scroller || isStuck(outer)) === scroller).map(boxOf);
  const { left } = boxOf(scroller);
  return [boxes.reduce((edge, box) => Math.min(edge, box.left), Infinity) - left, boxes.reduce((edge, box) => Math.max(edge, box.right), -Infinity) - left];
}

/** @param {Element} scroller @returns {number} How much of its content lies to the left of its view. */
function offsetOf(scroller) {
  return scroller.scrollLeft + (styleOf(scroller).direction === 'rtl' ? scroller.scrollWidth - scroller.clientWidth : 0);
}

/**
 * Returns the scrollers that reserve space on one side for columns that they do not draw.
 * @param {import('./selectors.js').Selector} selector @returns {Element[]}
 */
export function partialScrollers(selector) {
  const scrollers = [...new Set(queryDeep(SIZERS).map(sidewaysScrollerOf))].filter((scroller) => scroller !== null);
  return scrollers.filter((scroller) => {
    if (staticScrollers.get(scroller) === scroller.scrollWidth || !isVisible(scroller) || !couldMatchIn(selector, scroller)) return false;
    const [[left, right], offset] = [drawnSpanOf(scroller), offsetOf(scroller)];
    const room = Math.max(Math.min(offset, offset + left), scroller.scrollWidth - offset - Math.max(right, scroller.clientWidth));
    return left < right && room > LEAST_COLUMN_ROOM;
  });
}

/**
 * Returns true if some matches lie side by side in one of the scrollers, so that more may follow.
 * @param {Element[]} scrollers @param {Element[]} matches
 */
export function areSideBySide(scrollers, matches) {
  return scrollers.some((scroller) => new Set(matches.filter((match) => containsDeep(scroller, match)).map((match) => Math.round(boxOf(match).left))).size > 1);
}

/** @param {Element} scroller @param {number} left */
async function scrollAcrossTo(scroller, left) {
  scroller.scrollTo({ left, behavior: 'instant' });
  scroller.dispatchEvent(new Event('scroll'));
  await awaitFrame();
  const fillsView = () => {
    const [from, to] = drawnSpanOf(scroller);
    return from < scroller.clientWidth * (1 - COLUMN_STEP_SHARE) && to > scroller.clientWidth * COLUMN_STEP_SHARE;
  };
  await pollPage(fillsView, COLUMN_REDRAW_MS);
}

/** Scrolls the current scroller back to where it was. @returns {Promise<void>} */
export async function leaveColumns() {
  if (!columnWalk) return;
  const { scroller, start, observer } = columnWalk;
  columnWalk = null;
  observer.disconnect();
  await scrollAcrossTo(scroller, start);
}

/**
 * Scrolls to the next screen of columns.
 * @param {?import('./selectors.js').Selector} selector Given with the first call only.
 * @returns {Promise<boolean>} False once every scroller has been searched.
 */
export async function nextColumns(selector) {
  if (selector) scrollersToWalk = partialScrollers(selector);
  if (columnWalk) {
    const { scroller, hasChanged } = columnWalk;
    const before = scroller.scrollLeft;
    if (scroller.scrollWidth - scroller.clientWidth - offsetOf(scroller) > 1) await scrollAcrossTo(scroller, before + scroller.clientWidth * COLUMN_STEP_SHARE);
    if (scroller.scrollLeft > before) return true;
    if (!hasChanged) staticScrollers.set(scroller, scroller.scrollWidth);
    await leaveColumns();
  }
  const scroller = scrollersToWalk.pop();
  if (!scroller) return false;
  const begun = { scroller, start: scroller.scrollLeft, hasChanged: false, observer: new MutationObserver(() => (begun.hasChanged = true)) };
  begun.observer.observe(scroller, { subtree: true, childList: true, characterData: true });
  columnWalk = begun;
  await scrollAcrossTo(scroller, -scroller.scrollWidth);
  return true;
}
