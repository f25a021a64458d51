// @ts-check
// Scrolls a page or a pane to its end, or until some text appears.

import { isDialog } from '../dom/containers.js';
import { isInViewport, isReachable, isScroller } from '../dom/layout.js';
import { findModal } from '../dom/modal.js';
import { frameIds, observed } from '../dom/registry.js';
import { contextText, hasWords } from '../dom/text.js';
import { boxOf, closest, containsDeep, elementAt, queryDeep, styleOf } from '../dom/tree.js';

/** A page that moves no further than this has only a margin to show. */
const NEGLIGIBLE_SCROLL = 40;
const MOST_SCROLL_STEPS = 40;

/** @type {Element[]} */
let panesToScroll = [];

/** Returns the share of the window that an element fills. @param {Element} element @returns {number} */
function shareOfWindow(element) {
  const { left, right, top, bottom } = boxOf(element);
  return ((Math.min(right, innerWidth) - Math.max(left, 0)) * (Math.min(bottom, innerHeight) - Math.max(top, 0))) / (innerWidth * innerHeight);
}

/** Returns what a person would scroll by default: an open dialog, or else the page, or else its largest pane. @returns {Element[]} */
function mainPanes() {
  const { documentElement: root, body, scrollingElement: page } = document;
  const bodyScrolls = body && body !== page && /auto|scroll/.test(styleOf(body).overflowY) && styleOf(root).overflowY !== 'visible';
  /** @type {Element[]} */
  const panes = queryDeep('*').filter((/** @type {Element} */ each) => isScroller(each) && isReachable(each) && isInViewport(each));
  if (bodyScrolls && body.scrollHeight > body.clientHeight + 2) panes.push(body);
  panes.sort((one, other) => shareOfWindow(other) - shareOfWindow(one));
  const modal = findModal(queryDeep('a[href], button, input'), queryDeep('dialog, [role*=dialog]').filter(isDialog));
  if (modal) return panes.filter((pane) => containsDeep(modal, pane) || containsDeep(pane, modal)).slice(0, 1);
  const overflow = styleOf(styleOf(root).overflowY === 'visible' && body ? body : root).overflowY;
  const room = page && !/hidden|clip/.test(overflow) ? page.scrollHeight - page.clientHeight : 0;
  const largest = panes.slice(0, 1).filter((pane) => room <= NEGLIGIBLE_SCROLL || shareOfWindow(pane) > 0.5);
  return page && room > 2 ? [page, ...largest] : largest;
}

/** @param {?number} id The pane, or null for the main one. @returns {boolean} Whether anything scrolls. */
export function beginScroll(id) {
  panesToScroll = id === null ? mainPanes() : [observed.get(id)?.element].filter((pane) => pane !== undefined);
  return panesToScroll.length > 0;
}

/** Moves by a screen or so, since pages watch for what comes into view. @param {boolean} isDown @returns {boolean} Whether it moved. */
export function scrollOnce(isDown) {
  return panesToScroll.some((pane) => {
    const before = pane.scrollTop;
    const step = Math.max(pane.clientHeight * 0.9, pane.scrollHeight / MOST_SCROLL_STEPS);
    pane.scrollBy({ top: isDown ? step : -step, behavior: /** @type {ScrollBehavior} */ ('instant') });
    return pane.scrollTop !== before;
  });
}

/** @type {{scrollers: Element[], starts: number[], index: number, rewound: boolean, stalls: number}} */
let scrollSearch = { scrollers: [], starts: [], index: 0, rewound: false, stalls: 0 };

/**
 * Scrolls one step further in a search for the words, through each scroller in turn and then the page.
 * @param {string} words @param {boolean} restart @returns {'found' | 'moved' | 'exhausted'}
 */
export function scrollToward(words, restart) {
  if (hasWords(contextText(document.documentElement).toLowerCase(), words.toLowerCase())) return 'found';
  if (restart) {
    const scrollers = [...queryDeep('*').filter((element) => isScroller(element) && isReachable(element)), /** @type {Element} */ (document.scrollingElement)];
    scrollSearch = { scrollers, starts: scrollers.map((scroller) => scroller.scrollTop), index: 0, rewound: false, stalls: 0 };
  }
  const scroller = scrollSearch.scrollers[scrollSearch.index];
  if (!scroller) return 'exhausted';
  const before = scroller.scrollTop;
  scroller.scrollTo({ top: scrollSearch.rewound ? before + scroller.clientHeight * 0.9 : 0, behavior: 'instant' });
  scrollSearch.stalls = scrollSearch.rewound && scroller.scrollTop === before ? scrollSearch.stalls + 1 : 0;
  scrollSearch.rewound = true;
  // A list may load more when it reaches its end, so the end is tried twice.
  if (scrollSearch.stalls < 2) return 'moved';
  scroller.scrollTo({ top: scrollSearch.starts[scrollSearch.index], behavior: 'instant' });
  scrollSearch = { ...scrollSearch, index: scrollSearch.index + 1, rewound: false, stalls: 0 };
  return 'moved';
}

/** Returns a point where the wheel scrolls the page, and not a list or a frame in it. @returns {{x: number, y: number}} */
export function pageWheelPoint() {
  const points = [0.5, 0.01, 0.98].map((share) => ({ x: innerWidth * share, y: innerHeight / 2 }));
  const isTaken = (/** @type {{x: number, y: number}} */ { x, y }) => closest(elementAt(x, y), (outer) => isScroller(outer) || frameIds.has(outer));
  const pageMoves = (document.scrollingElement?.scrollHeight ?? 0) > innerHeight;
  return (pageMoves && points.find((point) => !isTaken(point))) || points[0];
}
