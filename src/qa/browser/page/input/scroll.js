// @ts-check
// Takes a page or a pane to its top or bottom.

import { isDialog } from '../dom/containers.js';
import { findModal } from '../dom/modal.js';
import { observed } from '../read/observe.js';
import { isInViewport, isReachable, isScroller } from '../dom/layout.js';
import { boxOf, holds, queryDeep, styleOf } from '../dom/tree.js';

/** A page that moves no further than this has only a margin to show. */
const SLIGHT_ROOM = 40;
const MOST_STRIDES = 40;

/** @type {Element[]} */
let panesToScroll = [];

/** The share of the window that an element fills. @param {Element} element @returns {number} */
function shareOfWindow(element) {
  const { left, right, top, bottom } = boxOf(element);
  return ((Math.min(right, innerWidth) - Math.max(left, 0)) * (Math.min(bottom, innerHeight) - Math.max(top, 0))) / (innerWidth * innerHeight);
}

/** What a person who is told only to scroll would move: an open dialog, else the page, else its largest pane. @returns {Element[]} */
function mainPanes() {
  const { documentElement: root, body, scrollingElement: page } = document;
  const bodyScrolls = body && body !== page && /auto|scroll/.test(styleOf(body).overflowY) && styleOf(root).overflowY !== 'visible';
  /** @type {Element[]} */
  const panes = queryDeep('*').filter((/** @type {Element} */ each) => isScroller(each) && isReachable(each) && isInViewport(each));
  if (bodyScrolls && body.scrollHeight > body.clientHeight + 2) panes.push(body);
  panes.sort((one, other) => shareOfWindow(other) - shareOfWindow(one));
  const modal = findModal(queryDeep('a[href], button, input'), queryDeep('dialog, [role*=dialog]').filter(isDialog));
  if (modal) return panes.filter((pane) => holds(modal, pane) || holds(pane, modal)).slice(0, 1);
  const overflow = styleOf(styleOf(root).overflowY === 'visible' && body ? body : root).overflowY;
  const room = page && !/hidden|clip/.test(overflow) ? page.scrollHeight - page.clientHeight : 0;
  const largest = panes.slice(0, 1).filter((pane) => room <= SLIGHT_ROOM || shareOfWindow(pane) > 0.5);
  return page && room > 2 ? [page, ...largest] : largest;
}

/** @param {?number} id The pane, or null for the main one. @returns {boolean} Whether anything scrolls. */
export function beginScroll(id) {
  panesToScroll = id === null ? mainPanes() : [observed.get(id)?.element].filter((pane) => pane !== undefined);
  return panesToScroll.length > 0;
}

/** Moves by a screen or so, since pages watch for what comes into view. @param {boolean} isDown @returns {boolean} Whether it moved. */
export function scrollOneStride(isDown) {
  return panesToScroll.some((pane) => {
    const before = pane.scrollTop;
    const stride = Math.max(pane.clientHeight * 0.9, pane.scrollHeight / MOST_STRIDES);
    pane.scrollBy({ top: isDown ? stride : -stride, behavior: /** @type {ScrollBehavior} */ ('instant') });
    return pane.scrollTop !== before;
  });
}
