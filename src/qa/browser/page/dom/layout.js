// Decides from layout alone whether something is drawn where scrolling can reach it. Checks also ask
// `visibility/seen.js` whether a person can see it. Actions use a lenient rule and then a hit test.

import { boxOf, childrenOf, closest, displayOf, memoized, parentOf, styleOf } from './tree.js';

const FAINTEST_OPACITY = 0.05;
const SCROLLS = /auto|scroll/;

/** @param {Element} element @returns {boolean} */
export function isRoot(element) {
  return element === document.body || element === document.documentElement;
}

export const opacityOf = memoized((element) => {
  const parent = parentOf(element);
  const inherited = parent && !element.matches(':modal, :popover-open') ? opacityOf(parent) : 1;
  const { opacity, filter } = styleOf(element);
  return Number(opacity) * Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1) * inherited;
});

/** @param {Element} element @returns {boolean} */
function isDrawn(element) {
  if (displayOf(element) === 'contents') return isDrawn(parentOf(element));
  return element.checkVisibility();
}

/** @param {Element} element @returns {boolean} */
export function isPainted(element) {
  if (!isDrawn(element) || styleOf(element).visibility !== 'visible') return false;
  return opacityOf(element) >= FAINTEST_OPACITY;
}

/** Returns the ancestor whose `overflow` applies to an element. A positioned element skips some ancestors. */
export const containerOf = memoized((element) => {
  const { position } = styleOf(element);
  if (position !== 'fixed' && position !== 'absolute') return parentOf(element);
  if (element.matches(':modal, :popover-open')) return null;
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const style = styleOf(outer);
    if (style.transform !== 'none' || (position === 'absolute' && style.position !== 'static')) return outer;
  }
  return null;
});

const isFullyClipped = memoized((element) => {
  const { clip, clipPath, position } = styleOf(element);
  const edges = position === 'absolute' || position === 'fixed' ? clip.match(/-?[\d.]+/g) : null;
  if (edges?.length === 4 && (edges[1] - edges[3] <= 1 || edges[2] - edges[0] <= 1)) return true;
  return clipPath !== 'none' && clipsEverything(clipPath, boxOf(element));
});

/** @param {string} clipPath @param {DOMRect} box @returns {boolean} */
function clipsEverything(clipPath, { width, height }) {
  const [, shape, inside = ''] = /^(\w+)\(([^()]*)\)/.exec(clipPath) ?? [];
  const lengths = inside.split(/ round | at /)[0].match(/-?[\d.]+%?/g) ?? [];
  const pixels = (length, whole) => parseFloat(length) * (length.endsWith('%') ? whole / 100 : 1);
  if (!lengths.length) return false;
  if (shape === 'inset') {
    const [top, right = top, bottom = top, left = right] = lengths;
    return pixels(top, height) + pixels(bottom, height) >= height || pixels(left, width) + pixels(right, width) >= width;
  }
  if (shape !== 'polygon') return ['circle', 'ellipse'].includes(shape) && lengths.some((length) => parseFloat(length) === 0);
  const isFlat = (whole, axis) => new Set(lengths.filter((_, at) => at % 2 === axis).map((length) => pixels(length, whole))).size === 1;
  return [width, height].some(isFlat);
}

export const isCollapsed = memoized((element) => {
  if (isRoot(element)) return false;
  const container = containerOf(element);
  if (isFullyClipped(element) || (container && isCollapsed(container))) return true;
  const { overflowX, overflowY } = /paint|content|strict/.test(styleOf(element).contain) ? { overflowX: 'clip', overflowY: 'clip' } : styleOf(element);
  if (overflowX === 'visible' && overflowY === 'visible') return false;
  if (displayOf(element) === 'inline' || displayOf(element) === 'contents') return false;
  const { width, height } = boxOf(element);
  return (overflowX !== 'visible' && width <= 1) || (overflowY !== 'visible' && height <= 1);
});

/** Returns true for the hidden back of a card that flips. */
export const showsBackface = memoized((element) => {
  const parent = parentOf(element);
  if (parent && showsBackface(parent)) return true;
  if (styleOf(element).backfaceVisibility !== 'hidden') return false;
  let facing = 1;
  for (let outer = element; outer; outer = parentOf(outer)) facing *= new DOMMatrix(styleOf(outer).transform).m33;
  return facing < 0;
});

/**
 * Returns true if scrolling could bring any part of `box` into view.
 * @param {DOMRect} box @param {Element} owner @returns {boolean}
 */
function isWithinReach(box, owner) {
  let { left, right, top, bottom } = box;
  let outermost = owner;
  for (let outer = owner; outer && !isRoot(outer); outer = containerOf(outer)) {
    outermost = outer;
    if (displayOf(outer) === 'inline' || displayOf(outer) === 'contents') continue;
    const { overflowX, overflowY, textOverflow, webkitLineClamp } = styleOf(outer);
    const frame = boxOf(outer);
    // Text that is cut off by an ellipsis counts as shown.
    if (SCROLLS.test(overflowX) || (overflowX !== 'visible' && textOverflow === 'ellipsis')) {
      if (right + outer.scrollLeft <= frame.left && styleOf(outer).direction === 'ltr') return false;
      ({ left, right } = frame);
    } else if (overflowX !== 'visible') [left, right] = [Math.max(left, frame.left), Math.min(right, frame.right)];
    if (SCROLLS.test(overflowY) || (overflowY !== 'visible' && webkitLineClamp !== 'none')) ({ top, bottom } = frame);
    else if (overflowY !== 'visible') [top, bottom] = [Math.max(top, frame.top), Math.min(bottom, frame.bottom)];
    if (right - left < 1 || bottom - top < 1) return false;
  }
  if (styleOf(outermost).position === 'fixed') return right > 0 && bottom > 0 && left < innerWidth && top < innerHeight;
  const startsLeft = styleOf(document.documentElement).direction === 'ltr';
  const isClipped = [document.documentElement, document.body].some((root) => root && /hidden|clip/.test(styleOf(root).overflowX));
  if (isClipped && left >= innerWidth) return false;
  return bottom + scrollY > 0 && (!startsLeft || right + scrollX > 0);
}

/** Returns true if the letters have a shadow or an outline, or are filled with a background. @param {CSSStyleDeclaration} style @param {Element} owner */
export function hasTextEffect(style, owner) {
  if (style.textShadow !== 'none' || parseFloat(style.webkitTextStrokeWidth) > 0 || style.backgroundClip.includes('text')) return true;
  return closest(owner, (outer) => styleOf(outer).backgroundClip.includes('text')) !== null;
}

/** Returns true if text of this style is drawn in this box. @param {DOMRect} box @param {Element} owner @param {CSSStyleDeclaration} style */
export function drawsText(box, owner, style) {
  if (box.width <= 0 || box.height <= 0 || !isPainted(owner) || isCollapsed(owner) || showsBackface(owner)) return false;
  if (style.contentVisibility === 'hidden' || style.fontSize === '0px') return false;
  if (/^rgba\(.*, 0\)$|\/ 0\)$/.test(style.webkitTextFillColor) && !hasTextEffect(style, owner)) return false;
  return isWithinReach(box, owner);
}

/** @param {Node} node @returns {Range} */
export function rangeAround(node) {
  const range = document.createRange();
  range.selectNode(node);
  return range;
}

/** @param {Text} node @returns {boolean} */
export function isTextVisible(node) {
  const owner = parentOf(node);
  if (!owner || !isPainted(owner) || (owner.localName === 'details' && !owner.open)) return false;
  return drawsText(rangeAround(node).getBoundingClientRect(), owner, styleOf(owner));
}

/** @param {Element} element @returns {boolean} */
export function isVisible(element) {
  if (element.localName === 'option' && element.closest('select')) return displayOf(element) !== 'none' && isVisible(element.closest('select'));
  if (!isDrawn(element) || isCollapsed(element) || showsBackface(element)) return false;
  const box = boxOf(element);
  if (box.width > 0 && box.height > 0 && isPainted(element)) return isWithinReach(box, element);
  return childrenOf(element).some((child) =>
    child.nodeType === Node.TEXT_NODE ? isTextVisible(child) : child.nodeType === Node.ELEMENT_NODE && isVisible(child),
  );
}

/** Returns true if the pointer could reach the element, perhaps after scrolling. */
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
