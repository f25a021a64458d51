// What a person can see. Checks use a strict rule; acting uses a lenient one, then a hit test.

import { boxOf, childrenOf, displayOf, memoized, parentOf, styleOf } from './tree.js';

const FAINTEST_OPACITY = 0.05;
const SCROLLS = /auto|scroll/;

/** @param {Element} element @returns {boolean} */
export function isRoot(element) {
  return element === document.body || element === document.documentElement;
}

const opacityOf = memoized((element) => {
  const parent = parentOf(element);
  const inherited = parent && !element.matches(':modal, :popover-open') ? opacityOf(parent) : 1;
  return Number(styleOf(element).opacity) * inherited;
});

/** @param {Element} element @returns {boolean} */
function isDrawn(element) {
  if (displayOf(element) === 'contents') return isDrawn(parentOf(element));
  return element.checkVisibility();
}

/** @param {Element} element @returns {boolean} */
function isPainted(element) {
  if (!isDrawn(element) || styleOf(element).visibility !== 'visible') return false;
  return opacityOf(element) >= FAINTEST_OPACITY;
}

/** The ancestor whose overflow applies: positioned elements escape some. */
const containerOf = memoized((element) => {
  const { position } = styleOf(element);
  if (position !== 'fixed' && position !== 'absolute') return parentOf(element);
  if (element.matches(':modal, :popover-open')) return null;
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const style = styleOf(outer);
    if (style.transform !== 'none' || (position === 'absolute' && style.position !== 'static')) return outer;
  }
  return null;
});

const isCutToNothing = memoized((element) => {
  const { clip, clipPath, position } = styleOf(element);
  const edges = position === 'absolute' || position === 'fixed' ? clip.match(/-?[\d.]+/g) : null;
  if (edges?.length === 4 && (edges[1] - edges[3] <= 1 || edges[2] - edges[0] <= 1)) return true;
  return /^(inset\((50|100)%\)|circle\(0(px|%)?[ )])/.test(clipPath);
});

const isCollapsed = memoized((element) => {
  if (isRoot(element)) return false;
  const container = containerOf(element);
  if (isCutToNothing(element) || (container && isCollapsed(container))) return true;
  const { overflowX, overflowY } = styleOf(element);
  if (overflowX === 'visible' && overflowY === 'visible') return false;
  if (displayOf(element) === 'inline' || displayOf(element) === 'contents') return false;
  const { width, height } = boxOf(element);
  return (overflowX !== 'visible' && width <= 1) || (overflowY !== 'visible' && height <= 1);
});

/** The hidden back of a card that flips. */
const isTurnedAway = memoized((element) => {
  const parent = parentOf(element);
  if (parent && isTurnedAway(parent)) return true;
  if (styleOf(element).backfaceVisibility !== 'hidden') return false;
  let facing = 1;
  for (let outer = element; outer; outer = parentOf(outer)) facing *= new DOMMatrix(styleOf(outer).transform).m33;
  return facing < 0;
});

/**
 * Whether scrolling could bring any of `box` into view.
 * @param {DOMRect} box @param {Element} owner @returns {boolean}
 */
function isWithinReach(box, owner) {
  let { left, right, top, bottom } = box;
  let outermost = owner;
  for (let outer = owner; outer && !isRoot(outer); outer = containerOf(outer)) {
    outermost = outer;
    if (displayOf(outer) === 'inline' || displayOf(outer) === 'contents') continue;
    const { overflowX, overflowY } = styleOf(outer);
    const frame = boxOf(outer);
    if (SCROLLS.test(overflowX)) {
      if (right + outer.scrollLeft <= frame.left && styleOf(outer).direction === 'ltr') return false;
      ({ left, right } = frame);
    } else if (overflowX !== 'visible') [left, right] = [Math.max(left, frame.left), Math.min(right, frame.right)];
    if (SCROLLS.test(overflowY)) ({ top, bottom } = frame);
    else if (overflowY !== 'visible') [top, bottom] = [Math.max(top, frame.top), Math.min(bottom, frame.bottom)];
    if (right - left < 1 || bottom - top < 1) return false;
  }
  if (styleOf(outermost).position === 'fixed') return right > 0 && bottom > 0 && left < innerWidth && top < innerHeight;
  const startsLeft = styleOf(document.documentElement).direction === 'ltr';
  const isClipped = [document.documentElement, document.body].some((root) => root && /hidden|clip/.test(styleOf(root).overflowX));
  if (isClipped && left >= innerWidth) return false;
  return bottom + scrollY > 0 && (!startsLeft || right + scrollX > 0);
}

/** @param {Text} node @returns {boolean} */
export function isTextVisible(node) {
  const owner = parentOf(node);
  if (!owner || !isPainted(owner) || isCollapsed(owner) || isTurnedAway(owner)) return false;
  if (owner.localName === 'details' && !owner.open) return false;
  const { webkitTextFillColor, backgroundClip } = styleOf(owner);
  if (/^rgba\(.*, 0\)$/.test(webkitTextFillColor) && backgroundClip !== 'text') return false;
  const range = document.createRange();
  range.selectNode(node);
  const box = range.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && isWithinReach(box, owner);
}

/** @param {Element} element @returns {boolean} */
export function isVisible(element) {
  if (element.localName === 'option' && element.closest('select')) return isVisible(element.closest('select'));
  if (!isDrawn(element) || isCollapsed(element) || isTurnedAway(element)) return false;
  const box = boxOf(element);
  if (box.width > 0 && box.height > 0 && isPainted(element)) return isWithinReach(box, element);
  return childrenOf(element).some((child) =>
    child.nodeType === Node.TEXT_NODE ? isTextVisible(child) : child.nodeType === Node.ELEMENT_NODE && isVisible(child),
  );
}

/** Whether input could be aimed at it, perhaps after scrolling. */
export const isReachable = memoized((element) => {
  if (!isPainted(element) || isCollapsed(element)) return false;
  const box = boxOf(element);
  if (box.width > 1 && box.height > 1) return box.right + scrollX > -innerWidth || isWithinReach(box, element);
  return childrenOf(element).some((child) => child.nodeType === Node.ELEMENT_NODE && isReachable(child));
});

/** @param {Element} element @returns {boolean} */
export function isInViewport(element) {
  const { left, right, top, bottom } = boxOf(element);
  return right > 0 && bottom > 0 && left < viewportOf(document).width && top < viewportOf(document).height;
}

const viewportOf = memoized(() => ({ width: innerWidth, height: innerHeight }));

/** @param {Element} element @returns {{canScrollUp: boolean, canScrollDown: boolean}} */
export function scrollRoom(element) {
  const canScrollDown = element.scrollTop + element.clientHeight < element.scrollHeight - 2;
  return { canScrollUp: element.scrollTop > 0, canScrollDown };
}

/** @param {Element} element @returns {boolean} */
export function isScroller(element) {
  if (isRoot(element) || !SCROLLS.test(styleOf(element).overflowY)) return false;
  return element.scrollHeight > element.clientHeight + 2;
}
