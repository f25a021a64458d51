// @ts-check
// Decides whether something that is drawn lies under an opaque surface, or has the colour of its background.

import { containerOf, hasTextEffect, isRoot, opacityOf } from '../dom/layout.js';
import { boxOf, closest, containsDeep, displayOf, elementAt, memoized, queryDeep, styleOf } from '../dom/tree.js';
import { colourDrawnBy, colourOf, compareDepths, contentAnchorOf, fillOf, holdsPoint, outerAnchorOf, scrollsContent, surfacesAt } from './paint.js';

/** @typedef {import('./paint.js').Area} Area */
/** @typedef {import('./paint.js').Colour} Colour */
/** @typedef {import('./paint.js').Surface} Surface */
/**
 * @typedef {object} Drawing Some text, or a whole element.
 * @property {Element} owner
 * @property {Area[]} areas
 * @property {number[]} depth
 * @property {boolean} [isWhole] It is the element with all of its content.
 */
/** @typedef {{anchor: ?Element, area: Area, hasMoved: boolean}} Place */

const LEAST_OPAQUE = 0.95;
// A person cannot tell two colours apart if no channel differs by more than this, out of 255.
const SAME_COLOUR = 8;
const SAMPLE_SHARES = [0.5, 0.02, 0.98, 0.25, 0.75];
const OVERLAYS = 'dialog, [role=dialog], [role=alertdialog], [role=menu], [role=listbox]';
const LIVE_REGIONS = '[role=status], [role=alert], [aria-live=polite], [aria-live=assertive], output';

/** @type {?Colour | undefined} What lies behind this document if it is a frame's; null if that is not one colour. */
let colourBehindFrame;

/** @param {?Colour | undefined} colour */
export function setColourBehindFrame(colour) {
  colourBehindFrame = colour;
}

/** @param {Area} area @param {Area} frame @returns {Area} The part of `area` in `frame`, or the nearest edge of `frame`. */
function confined(area, frame) {
  const [left, right] = [area.left, area.right].map((x) => Math.min(Math.max(x, frame.left), frame.right));
  const [top, bottom] = [area.top, area.bottom].map((y) => Math.min(Math.max(y, frame.top), frame.bottom));
  return { left, right, top, bottom };
}

/** Returns the boxes that clip the content of `start`, up to its anchor. @type {(start: Element) => Area[]} */
const clipsOf = memoized((start) => {
  if (isRoot(start) || scrollsContent(start)) return [];
  const container = containerOf(start);
  const { overflowX, overflowY } = styleOf(start);
  const clips = overflowX !== 'visible' && overflowY !== 'visible' && !['inline', 'contents'].includes(displayOf(start));
  return [...(clips ? [boxOf(start)] : []), ...(container ? clipsOf(container) : [])];
});

/** Returns how far a scroller can move its content in each direction, and its visible area. @type {(scroller: Element) => {slack: Area, view: Area}} */
const scrollRangeOf = memoized((scroller) => {
  const { scrollTop, scrollLeft } = scroller;
  const [tall, wide] = [scroller.scrollHeight - scroller.clientHeight, scroller.scrollWidth - scroller.clientWidth];
  // A scroller that starts at its far end counts its offset downward from 0.
  const { flexDirection, direction } = styleOf(scroller);
  const bottom = flexDirection === 'column-reverse' ? tall + scrollTop : scrollTop;
  const right = direction === 'rtl' ? wide + scrollLeft : scrollLeft;
  const view = scroller === document.scrollingElement ? new DOMRect(0, 0, innerWidth, innerHeight) : boxOf(scroller);
  return { slack: { left: wide - right, right, top: tall - bottom, bottom }, view: view.toJSON() };
});

/** Returns the part of a scroller's view through which scrolling can move an area. @param {Area} area @param {Element} scroller @returns {Area} */
function scrolledArea({ left, right, top, bottom }, scroller) {
  const { slack, view } = scrollRangeOf(scroller);
  return confined({ left: left - slack.left, right: right + slack.right, top: top - slack.top, bottom: bottom + slack.bottom }, view);
}

/**
 * Returns where an area lies relative to its own anchor, followed by where it can move relative to each outer anchor.
 * @param {Area} start @param {Element} owner @returns {Place[]}
 */
function placesOf(start, owner) {
  let place = { anchor: contentAnchorOf(owner), area: clipsOf(owner).reduce(confined, start), hasMoved: false };
  const places = [place];
  while (place.anchor) {
    const { anchor, area, hasMoved } = place;
    const scrolls = scrollsContent(anchor);
    place = { anchor: outerAnchorOf(anchor), area: scrolls ? scrolledArea(area, anchor) : area, hasMoved: hasMoved || scrolls };
    places.push(place);
  }
  return places;
}

/** @param {Area} area @returns {{x: number, y: number}[]} */
function samplePointsIn({ left, right, top, bottom }) {
  const heights = (top === bottom ? [0] : SAMPLE_SHARES).map((share) => top + (bottom - top) * share);
  return heights.flatMap((y) => SAMPLE_SHARES.map((share) => ({ x: left + (right - left) * share, y })));
}

/** @param {Surface} surface @returns {?Element} */
function surfaceAnchorOf({ element, style, isPseudo }) {
  if (isPseudo) return style.position === 'fixed' ? null : contentAnchorOf(element);
  return scrollsContent(element) ? outerAnchorOf(element) : contentAnchorOf(element);
}

/** @param {number} x @param {number} y @param {?Element | undefined} anchor Any, if undefined. @returns {Surface[]} */
function shownSurfacesAt(x, y, anchor) {
  return surfacesAt(x, y).filter((surface) => {
    if (surface.area.top === -Infinity) return !anchor;
    const container = surface.isPseudo ? surface.element : containerOf(surface.element);
    const isClipped = container && surface.style.position !== 'fixed' && !clipsOf(container).every((clip) => holdsPoint(clip, x, y));
    return !isClipped && (anchor === undefined || surfaceAnchorOf(surface) === anchor);
  });
}

/** Returns true if a picture has no transparent parts, or undefined if its pixels cannot be read. @type {(element: Element) => boolean | undefined} */
const isOpaquePicture = memoized((element) => {
  if (element instanceof HTMLVideoElement) return element.readyState > 1;
  if (element instanceof HTMLIFrameElement) {
    const inner = element.contentDocument;
    return inner ? [inner.documentElement, inner.body].some((root) => root && fillOf(getComputedStyle(root)).colour[3] === 1) : undefined;
  }
  if (!(element instanceof HTMLImageElement || element instanceof HTMLCanvasElement) || !/fill|cover/.test(styleOf(element).objectFit)) return false;
  try {
    return colourDrawnBy((context) => context.drawImage(element, 0, 0, 8, 8))[3] > LEAST_OPAQUE;
  } catch (error) {
    return error instanceof DOMException && error.name === 'SecurityError' ? undefined : false;
  }
});

/** @param {Surface} surface @returns {number} How much it hides of what is beneath it, ignoring `opacity`. */
function alphaOf({ element, style, fill, isPseudo }) {
  const isFilledByImage = style.backgroundImage.includes('url(') && (/^cover|^100% 100%/.test(style.backgroundSize) || style.backgroundRepeat === 'repeat');
  const isOpaque = isFilledByImage ? undefined : !isPseudo && isOpaquePicture(element);
  // An unreadable picture counts as opaque unless it lets the pointer through, as a watermark does.
  return (isOpaque ?? style.pointerEvents !== 'none') ? 1 : fill.colour[3];
}

/**
 * Returns true if an element may leave part of its box unpainted, or blend with what is beneath it.
 * @param {CSSStyleDeclaration} style @returns {boolean}
 */
function isIrregular({ clipPath, maskImage, mixBlendMode, rotate, transform }) {
  const isTurned = transform.startsWith('matrix') && Math.abs(new DOMMatrix(transform).b) + Math.abs(new DOMMatrix(transform).c) > 0.01;
  return isTurned || rotate !== 'none' || clipPath !== 'none' || maskImage !== 'none' || mixBlendMode !== 'normal';
}

/** Returns a surface's opacity, without the opacity that it shares with `owner`. @param {Surface} surface @param {Element} owner @returns {number} */
function relativeOpacityOf({ element, style, isPseudo }, owner) {
  const shared = closest(element, (outer) => containsDeep(outer, owner));
  return (opacityOf(element) / ((shared && opacityOf(shared)) || 1)) * (isPseudo ? Number(style.opacity) : 1);
}

/** A toast or a tooltip disappears by itself, and a run does not wait for that, so it hides nothing. @param {Surface} surface @returns {boolean} */
function isTemporaryCover({ element, area }) {
  if ((area.right - area.left) * (area.bottom - area.top) > (innerWidth * innerHeight) / 4) return false;
  const isToast = closest(element, (outer) => outer.matches(LIVE_REGIONS)) && closest(element, (outer) => styleOf(outer).position === 'fixed');
  return Boolean(isToast || closest(element, (outer) => outer.role === 'tooltip'));
}

/** @param {Surface} surface @param {Drawing} drawing @returns {number} The share of the drawing that it hides. */
function shareHiddenBy(surface, { owner, depth, isWhole }) {
  const { element, style } = surface;
  if (compareDepths(surface.depth, depth) <= 0 || (isWhole && containsDeep(owner, element)) || isIrregular(style) || isTemporaryCover(surface)) return 0;
  const irregular = closest(element, (outer) => isIrregular(styleOf(outer)));
  return !irregular || containsDeep(irregular, owner) ? alphaOf(surface) * relativeOpacityOf(surface, owner) : 0;
}

/** @param {Place} place @param {Drawing} drawing @returns {?Element} */
function coverAt({ anchor, area, hasMoved }, drawing) {
  let cover;
  for (const { x, y } of samplePointsIn(area)) {
    let shown = 1;
    cover = shownSurfacesAt(x, y, anchor).find((surface) => (shown *= 1 - shareHiddenBy(surface, drawing)) < 1 - LEAST_OPAQUE);
    if (!cover) return null;
    // A hit test is more exact where it can be used. It knows about round corners, for example.
    const canBeHit = !hasMoved && cover.element !== drawing.owner && cover.style.pointerEvents !== 'none' && !cover.element.closest('[inert]');
    if (canBeHit && elementAt(x, y) === drawing.owner) return null;
  }
  return cover?.element ?? null;
}

/** Returns the element that hides all of a drawing, however the page is scrolled. @param {Drawing} drawing @returns {?Element} */
export function coverOver(drawing) {
  let cover = null;
  for (const area of drawing.areas) {
    cover = placesOf(area, drawing.owner).reduce((/** @type {?Element} */ found, place) => found ?? coverAt(place, drawing), null);
    if (!cover) return null;
  }
  return cover;
}

/** Returns true if a drawing lies outside the window of a page that cannot be scrolled. @param {Drawing} drawing @returns {boolean} */
export function isBeyondLockedPage({ owner, areas }) {
  if (!isPageLocked(document)) return false;
  return areas.every((start) => {
    const place = placesOf(start, owner).find(({ anchor }) => !anchor || anchor === document.scrollingElement);
    return place !== undefined && (place.area.top >= innerHeight || place.area.bottom <= 0);
  });
}

/** A dialog or a menu locks the page only while it is open. @type {(root: Document) => boolean} */
const isPageLocked = memoized(({ documentElement, body }) => {
  const source = styleOf(documentElement).overflowY === 'visible' && body ? body : documentElement;
  if (!/hidden|clip/.test(styleOf(source).overflowY) || window !== top) return false;
  const isOverlay = (/** @type {Element} */ element) => element.matches(OVERLAYS) || (styleOf(element).position === 'fixed' && boxOf(element).height >= innerHeight);
  const isCovered = closest(elementAt(innerWidth / 2, innerHeight / 2), isOverlay) !== null;
  return !isCovered && !queryDeep(OVERLAYS).some((overlay) => overlay.checkVisibility({ visibilityProperty: true }));
});

/** @param {Colour} upper @param {Colour} lower An opaque colour. @param {number} opacity @returns {Colour} */
function blended(upper, lower, opacity) {
  const mix = (/** @type {number} */ channel) => lower[channel] + (upper[channel] - lower[channel]) * upper[3] * opacity;
  return [mix(0), mix(1), mix(2), 1];
}

/** @type {(root: Document) => boolean} */
const hasDarkScheme = memoized((root) => {
  const declared = styleOf(root.documentElement).colorScheme;
  const scheme = declared === 'normal' ? (root.querySelector('meta[name=color-scheme]')?.getAttribute('content') ?? '') : declared;
  return scheme.includes('dark') && (!scheme.includes('light') || matchMedia('(prefers-color-scheme: dark)').matches);
});

/** @returns {?Colour} */
function windowColour() {
  if (hasDarkScheme(document)) return window === top ? [18, 18, 18, 1] : null;
  return window === top ? [255, 255, 255, 1] : (colourBehindFrame ?? null);
}

/**
 * Returns the colour behind a point of a drawing, or null if a picture is there.
 * @param {Drawing} drawing @param {number} x @param {number} y @returns {?Colour}
 */
export function colourBehind({ owner, depth, isWhole }, x, y) {
  const beneath = placesOf({ left: x, right: x, top: y, bottom: y }, owner).flatMap(({ anchor, area, hasMoved }) => {
    // Anything may lie behind what is fixed or sticky.
    const isPinned = !hasMoved && (!anchor || !scrollsContent(anchor));
    return shownSurfacesAt((area.left + area.right) / 2, (area.top + area.bottom) / 2, isPinned ? undefined : anchor);
  });
  const stack = [...new Set(beneath)].filter((surface) => compareDepths(surface.depth, depth) < 0).sort((one, other) => compareDepths(other.depth, one.depth));
  /** @type {(index: number) => ?Colour} */
  const colourFrom = (index) => {
    if (index === stack.length) return windowColour();
    const { element, style, fill } = stack[index];
    const isOwnPicture = isWhole && element === owner && style.backgroundImage === 'none';
    const isFiltered = style.filter !== 'none' && !containsDeep(element, owner);
    if ((fill.isPicture && !isOwnPicture) || isFiltered || isIrregular(style)) return null;
    const opacity = relativeOpacityOf(stack[index], owner);
    const lower = fill.colour[3] * opacity >= 1 ? fill.colour : colourFrom(index + 1);
    return lower && blended(fill.colour, lower, opacity);
  };
  return colourFrom(0);
}

/** Returns true if all of a text has the colour of its background. @param {Drawing} drawing @param {CSSStyleDeclaration} style @returns {boolean} */
export function isInBackgroundColour(drawing, style) {
  const { owner, areas } = drawing;
  // A pseudo-element in the flow is not listed as a surface, so its own background is added here.
  const own = style === styleOf(owner) ? null : fillOf(style);
  const isSvg = owner instanceof SVGElement;
  if (own?.isPicture || (isSvg && (style.stroke !== 'none' || style.fill.startsWith('url')))) return false;
  const textColour = colourOf(isSvg ? style.fill.replace('none', 'rgba(0, 0, 0, 0)') : style.webkitTextFillColor);
  const blendsInAt = (/** @type {{x: number, y: number}} */ { x, y }) => {
    const behind = colourBehind(drawing, x, y);
    if (!behind) return false;
    const background = own ? blended(own.colour, behind, 1) : behind;
    return blended(textColour, background, 1).every((channel, at) => Math.abs(channel - background[at]) <= SAME_COLOUR);
  };
  if (!areas.every((area) => samplePointsIn(area).every(blendsInAt)) || hasTextEffect(style, owner)) return false;
  // A filter or a blend changes the text's colour in ways that we do not follow.
  const altered = closest(owner, (outer) => styleOf(outer).mixBlendMode !== 'normal' || styleOf(outer).filter !== 'none');
  return !altered || (fillOf(styleOf(altered)).colour[3] === 1 && styleOf(altered).mixBlendMode === 'normal');
}
