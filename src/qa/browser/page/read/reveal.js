// @ts-check
// Reads what a page shows only once it is scrolled to: a section that fades in, or a lazy image or frame.

import { isInViewport, isPainted, isVisible } from '../dom/layout.js';
import { boxOf, closest, forgetMemos, parentOf, queryDeep } from '../dom/tree.js';
import { isSeen } from '../visibility/seen.js';

const REVEAL_POLL_MS = 15;
// Pages throttle their scroll handlers.
const LEAST_REVEAL_MS = 200;
const LONGEST_REVEAL_MS = 2000;
const LONGEST_FRAME_MS = 500;

/** @type {WeakSet<Element>} The elements that stayed hidden when they were scrolled to. */
const stayedHidden = new WeakSet();
/** @type {WeakSet<Element>} */
const eagerFrames = new WeakSet();

/** Waits until `isDone`, for at most `longest` ms. @param {() => boolean} isDone @param {number} longest @returns {Promise<boolean>} */
export async function pollPage(isDone, longest) {
  const began = performance.now();
  for (let pause = 0; ; pause = REVEAL_POLL_MS) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    forgetMemos();
    if (isDone()) return true;
    if (performance.now() - began > longest) return false;
  }
}

/** Lets the page draw a frame. A tab that is not in front may draw none. @returns {Promise<void>} */
export async function awaitFrame() {
  await new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, LONGEST_FRAME_MS);
  });
  forgetMemos();
}

/** @param {Element} element @returns {boolean} */
function awaitsImage(element) {
  return [element, ...queryDeep('img', element)].some((image) => image instanceof HTMLImageElement && !image.complete);
}

/** @param {Element} element One that is not seen. @returns {boolean} */
export function mayAppearInView(element) {
  // Scrolling in a frame would move the pages around it too, and we could not put those back.
  if (window !== top || stayedHidden.has(element) || !element.checkVisibility() || isInViewport(element)) return false;
  const isBelowOrAbove = boxOf(element).left < innerWidth && boxOf(element).right > 0;
  const isFixed = closest(element, (outer) => getComputedStyle(outer).position === 'fixed' && !isInViewport(outer));
  return isBelowOrAbove && !isFixed && (!isPainted(element) || awaitsImage(element) || element.matches('img:not([src], [srcset])'));
}

/**
 * Scrolls to an element, calls `read` if it appears there, and scrolls back.
 * @template T
 * @param {Element} element @param {() => T} read @returns {Promise<?T>}
 */
export async function readInView(element, read) {
  const starts = [];
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) starts.push({ outer, top: outer.scrollTop, left: outer.scrollLeft });
  element.scrollIntoView({ block: 'center', behavior: 'instant' });
  const isAppearing = () => awaitsImage(element) || closest(element, (outer) => outer.getAnimations().some((each) => each.playState === 'running')) !== null;
  await pollPage(() => isSeen(element) || isAppearing(), LEAST_REVEAL_MS);
  await pollPage(() => isSeen(element) || !isAppearing(), LONGEST_REVEAL_MS);
  const result = isSeen(element) ? read() : null;
  if (!result && !awaitsImage(element)) stayedHidden.add(element);
  for (const { outer, top, left } of starts) outer.scrollTo({ top, left, behavior: 'instant' });
  forgetMemos();
  return result;
}

/** @param {Element} element @returns {boolean} */
export function hasStayedHidden(element) {
  return stayedHidden.has(element);
}

/**
 * Starts to load the lazy frames of the page's own origin. Those of other origins may be outside the policy.
 * @param {Element[]} frames @returns {boolean} Whether any of them has yet to load.
 */
export function loadLazyFrames(frames) {
  const isWaiting = (/** @type {HTMLIFrameElement} */ frame) =>
    (frame.loading === 'lazy' || eagerFrames.has(frame)) && frame.contentDocument?.URL === 'about:blank' && URL.parse(frame.src)?.origin === location.origin;
  const waiting = frames.filter((frame) => frame instanceof HTMLIFrameElement).filter((frame) => isWaiting(frame) && isVisible(frame));
  for (const frame of waiting.filter((each) => !eagerFrames.has(each))) {
    eagerFrames.add(frame);
    frame.loading = 'eager';
  }
  return waiting.length > 0;
}
