// @ts-check
// What a document is still doing: its timers and frames, its transitions, and regions marked busy.

import { watchEffects } from './effects.js';
import { isMessage } from '../read/messages.js';
import { askPage } from './ask_page.js';
import { fold, leadingText } from '../dom/text.js';
import { boxOf, forgetMemos, queryDeep, rootsIn } from '../dom/tree.js';

/** A longer delay or countdown is a long timer, which holds nothing up. */
const SHORT_TIME = 1000;
const PAINT_ONLY = /^(offset|computedOffset|easing|composite)$|color|shadow|outline|background|fill|stroke/i;

/** @type {WeakSet<Element | Animation>} The busy regions and the animations that were there before the input. */
let fromBefore = new WeakSet();
/** @type {WeakMap<Element | Animation, number>} When each was first found. */
let firstFound = new WeakMap();
/** @type {WeakMap<Element, number>} When each element's first animation was found. */
let firstAnimated = new WeakMap();
let wasAnimating = false;

/** Lets the tasks that the page has already queued run first. @returns {Promise<void>} */
export function nextTask() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve();
    port2.postMessage(null);
  });
}

/** As the next frame, for a document that may be out of view and get none. @returns {Promise<unknown>} */
export function nextFrameIfDrawn() {
  return new Promise((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 250);
  }).then(nextTask);
}

const busyRegions = () => queryDeep('[aria-busy=true]').filter((region) => region.checkVisibility());
const allAnimations = () => rootsIn(document).flatMap((root) => /** @type {Document} */ (root).getAnimations());

/** @template {object} T @param {WeakMap<T, number>} times @param {T} key @returns {number} */
function firstTime(times, key) {
  if (!times.has(key)) times.set(key, performance.now());
  return Number(times.get(key));
}

/** @param {Animation} animation @param {number} patience @returns {boolean} */
function isTransition(animation, patience) {
  const { effect } = animation;
  if (animation.playState !== 'running' || !(effect instanceof KeyframeEffect) || !effect.target) return false;
  const { endTime, delay = 0 } = effect.getComputedTiming();
  if (typeof endTime !== 'number' || endTime > patience || delay > SHORT_TIME) return false;
  const keyframes = effect.getKeyframes();
  if (keyframes.every((keyframe) => Object.keys(keyframe).every((property) => PAINT_ONLY.test(property)))) return false;
  const fadesAway = keyframes.at(-1)?.opacity === '0' && !effect.target.querySelector('a, button, input, select');
  if (endTime > SHORT_TIME && (fadesAway || isMessage(effect.target))) return false;
  // An element that is animated again and again is in an endless animation.
  return firstTime(firstFound, animation) - firstTime(firstAnimated, effect.target) < SHORT_TIME;
}

/** Tells the document that a step's input begins. @param {number} round */
export function beginInput(round) {
  askPage('beginRound', round);
  fromBefore = new WeakSet([...busyRegions(), ...allAnimations()]);
  [firstFound, firstAnimated] = [new WeakMap(), new WeakMap()];
  watchEffects();
}

/**
 * See `Activity` in settle.rs.
 * @param {number} from The first round that counts; 0 is the document's load.
 * @param {?number} patience In milliseconds. Without it, only the page's responses are asked about.
 */
export async function activity(from, patience) {
  // A transition's last event comes with the frame after its end.
  await (wasAnimating && patience ? nextFrameIfDrawn() : nextTask());
  const { isWorking = false, unread = [] } = askPage('work', from) ?? {};
  if (!patience) return { unread };
  forgetMemos();
  /** @param {Element | Animation} each */
  const counts = (each) => from === 0 || !fromBefore.has(each);
  const hadAnimation = wasAnimating;
  wasAnimating = allAnimations().some((animation) => counts(animation) && isTransition(animation, patience));
  const busy = busyRegions().filter(counts);
  const overdue = busy.filter((region) => performance.now() - firstTime(firstFound, region) >= patience);
  return {
    isWorking: isWorking || wasAnimating || hadAnimation,
    isBusy: busy.length > overdue.length,
    stuckRegion: overdue.length ? `<${overdue[0].localName}>` : null,
    unread,
  };
}

/** Whether a person sees nothing at all. @returns {boolean} */
export function isBlank() {
  /** @param {Element} element */
  const isDrawn = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && boxOf(element).height > 1;
  return !fold(leadingText(document.documentElement, 20)) && !queryDeep('img, canvas, video, iframe, input, button, select, textarea').some(isDrawn);
}
