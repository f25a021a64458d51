// @ts-check
// Finds the lists and grids that draw only some of their columns, and scrolls across them.

import { contentsOf, couldMatchIn, SIZERS } from './virtual_lists.js';
import { awaitFrame, pollPage } from './reveal.js';
import { isRoot, isVisible } from '../dom/layout.js';
import { boxOf, closest, holds, memoized, parentOf, queryDeep, styleOf } from '../dom/tree.js';

const LEAST_COLUMN_ROOM = 200;
const COLUMN_STRIDE_SHARE = 0.7;
const COLUMN_REDRAW_MS = 400;

/** @type {WeakMap<Element, number>} Scrollers that drew nothing new when scrolled across, with their width then. */
const stillScrollers = new WeakMap();
/** @type {?{scroller: Element, start: number, hasChanged: boolean, observer: MutationObserver}} */
let crossing = null;
/** @type {Element[]} Those that are still to be crossed. */
let uncrossed = [];

/** @type {(element: Element) => ?Element} */
const sidewaysScrollerOf = memoized((element) => {
  const parent = parentOf(element);
  if (!parent || isRoot(parent)) return null;
  return /auto|scroll/.test(styleOf(parent).overflowX) && parent.scrollWidth > parent.clientWidth + 1 ? parent : sidewaysScrollerOf(parent);
});

/** The left and right edges of what scrolls in it, from the left of its view. @param {Element} scroller @returns {[number, number]} */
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

/** The scrollers that keep room to one side for what they do not draw. @param {import('./selectors.js').Selector} selector @returns {Element[]} */
export function partialScrollers(selector) {
  const scrollers = [...new Set(queryDeep(SIZERS).map(sidewaysScrollerOf))].filter((scroller) => scroller !== null);
  return scrollers.filter((scroller) => {
    if (stillScrollers.get(scroller) === scroller.scrollWidth || !isVisible(scroller) || !couldMatchIn(selector, scroller)) return false;
    const [[left, right], offset] = [drawnSpanOf(scroller), offsetOf(scroller)];
    const room = Math.max(Math.min(offset, offset + left), scroller.scrollWidth - offset - Math.max(right, scroller.clientWidth));
    return left < right && room > LEAST_COLUMN_ROOM;
  });
}

/** Whether some matches lie side by side in one of them, so that more may follow. @param {Element[]} scrollers @param {Element[]} matches */
export function runAcross(scrollers, matches) {
  return scrollers.some((scroller) => new Set(matches.filter((match) => holds(scroller, match)).map((match) => Math.round(boxOf(match).left))).size > 1);
}

/** @param {Element} scroller @param {number} left */
async function scrollAcrossTo(scroller, left) {
  scroller.scrollTo({ left, behavior: 'instant' });
  scroller.dispatchEvent(new Event('scroll'));
  await awaitFrame();
  const fillsView = () => {
    const [from, to] = drawnSpanOf(scroller);
    return from < scroller.clientWidth * (1 - COLUMN_STRIDE_SHARE) && to > scroller.clientWidth * COLUMN_STRIDE_SHARE;
  };
  await pollPage(fillsView, COLUMN_REDRAW_MS);
}

/** Puts the scroller that is being crossed back where it was. @returns {Promise<void>} */
export async function leaveColumns() {
  if (!crossing) return;
  const { scroller, start, observer } = crossing;
  crossing = null;
  observer.disconnect();
  await scrollAcrossTo(scroller, start);
}

/**
 * Scrolls to the next screen of columns.
 * @param {?import('./selectors.js').Selector} selector Given with the first call only.
 * @returns {Promise<boolean>} False once every scroller has been crossed.
 */
export async function nextColumns(selector) {
  if (selector) uncrossed = partialScrollers(selector);
  if (crossing) {
    const { scroller, hasChanged } = crossing;
    const before = scroller.scrollLeft;
    if (scroller.scrollWidth - scroller.clientWidth - offsetOf(scroller) > 1) await scrollAcrossTo(scroller, before + scroller.clientWidth * COLUMN_STRIDE_SHARE);
    if (scroller.scrollLeft > before) return true;
    if (!hasChanged) stillScrollers.set(scroller, scroller.scrollWidth);
    await leaveColumns();
  }
  const scroller = uncrossed.pop();
  if (!scroller) return false;
  const begun = { scroller, start: scroller.scrollLeft, hasChanged: false, observer: new MutationObserver(() => (begun.hasChanged = true)) };
  begun.observer.observe(scroller, { subtree: true, childList: true, characterData: true });
  crossing = begun;
  await scrollAcrossTo(scroller, -scroller.scrollWidth);
  return true;
}
