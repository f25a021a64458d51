// @ts-check
// Lists the surfaces that a page paints: where they lie, in what colour, and in which order. It uses geometry, because
// a hit test misses what is off screen or has `pointer-events: none`.

import { containerOf, isCollapsed, isPainted, isRoot, showsBackface } from '../dom/layout.js';
import { boxOf, childrenOf, closest, displayOf, isUndisplayed, memoized, parentOf, styleOf } from '../dom/tree.js';
import { floatingBoxOf, generatedStyleOf } from './generated.js';

/** @typedef {[number, number, number, number]} Colour Red, green and blue up to 255, and alpha up to 1. */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Area */
/** @typedef {{colour: Colour, isPicture: boolean}} Fill The colours of a picture are unknown. */
/** @typedef {{element: Element, style: CSSStyleDeclaration, area: Area, fill: Fill, depth: number[], isPseudo: boolean}} Surface */
/** @typedef {{path: number[], context: number[], isOwn: boolean}} Layer */

const BAND_HEIGHT = 200;
const MOST_BANDS = 20;
// Nothing can be read through a backdrop that blurs by this many pixels.
const OPAQUE_BLUR = 16;
const PICTURES = 'img, canvas, video, iframe, embed, object, progress, meter, svg, svg *';
const LAYER_EFFECTS = ['transform', 'translate', 'scale', 'rotate', 'perspective', 'filter', 'backdrop-filter', 'clip-path', 'mask-image'];
// Where CSS paints each kind of thing within a layer, on the scale of `z-index`.
const PAINT_STEP = { ownBackground: -1e10, block: -0.7, float: -0.6, content: -0.5, topLayer: 1e10 };

/** @type {Map<string, Colour>} */
const knownColours = new Map();

/** @param {(context: OffscreenCanvasRenderingContext2D) => void} draw @returns {Colour} The mean colour of what it draws. */
export function colourDrawnBy(draw) {
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(8, 8).getContext('2d', { willReadFrequently: true }));
  draw(context);
  const { data } = context.getImageData(0, 0, 8, 8);
  const mean = (/** @type {number} */ channel) => data.reduce((sum, value, at) => sum + (at % 4 === channel ? value : 0), 0) / 64;
  return [mean(0), mean(1), mean(2), mean(3) / 255];
}

/** @param {string} css A computed colour, in any colour space. @returns {Colour} */
export function colourOf(css) {
  if (css.startsWith('rgb')) {
    const [red, green, blue, alpha = 1] = (css.match(/[\d.]+/g) ?? []).map(Number);
    return [red, green, blue, alpha];
  }
  const colour = knownColours.get(css) ?? colourDrawnBy((context) => Object.assign(context, { fillStyle: css }).fillRect(0, 0, 8, 8));
  knownColours.set(css, colour);
  return colour;
}

/** @param {string} filter @returns {number} Its radius of blur, in pixels. */
export function blurOf(filter) {
  return Number(/blur\(([\d.]+)px/.exec(filter)?.[1] ?? 0);
}

/** @param {CSSStyleDeclaration} style @returns {Fill} */
export function fillOf(style) {
  const { backgroundColor, backgroundImage: image } = style;
  const colour = colourOf(backgroundColor);
  if (style.backgroundClip.includes('text')) return { colour: [0, 0, 0, 0], isPicture: false };
  if (blurOf(style.backdropFilter) >= OPAQUE_BLUR) return { colour: [colour[0], colour[1], colour[2], 1], isPicture: true };
  if (image === 'none') return { colour, isPicture: style.boxShadow.includes('inset') || parseFloat(style.borderTopWidth) > 8 };
  const isWholeGradient = !image.includes('url(') && /^(auto|cover)/.test(style.backgroundSize);
  const stops = isWholeGradient ? (image.match(/(rgba?|color|(ok)?l(ab|ch))\([^()]*\)/g) ?? []) : [];
  if (!stops.length || stops.some((stop) => colourOf(stop)[3] < 1)) return { colour, isPicture: true };
  return { colour: colourOf(stops[0] ?? backgroundColor), isPicture: new Set(stops).size > 1 };
}

/** Indexes every drawn element by its place in tree order, and by the horizontal bands of the page that it crosses. */
const paintIndexOf = memoized(() => {
  /** @type {Map<Element, {first: number, last: number}>} */
  const ranks = new Map();
  /** @type {Map<number, (Area & {element: Element})[]>} */
  const bands = new Map();
  /** @type {Element[]} */
  const unindexed = [];
  const visit = (/** @type {Element} */ element) => {
    const { left, right, top, bottom, width, height } = boxOf(element);
    const isEmpty = width === 0 || height === 0;
    if (isEmpty && isUndisplayed(element)) return;
    const rank = { first: ranks.size, last: 0 };
    ranks.set(element, rank);
    // What an empty element generates, and a dialog's backdrop, can lie anywhere.
    if (isEmpty || isRoot(element) || element.localName === 'dialog' || height > BAND_HEIGHT * MOST_BANDS) unindexed.push(element);
    else {
      for (let band = Math.floor(top / BAND_HEIGHT); band * BAND_HEIGHT <= bottom; band++) {
        const indexed = { element, left, right, top, bottom };
        if (!bands.get(band)?.push(indexed)) bands.set(band, [indexed]);
      }
    }
    for (const child of childrenOf(element)) if (child instanceof Element) visit(child);
    rank.last = ranks.size - 1;
  };
  visit(document.documentElement);
  return { ranks, bands, unindexed };
});

/** @param {Element} element @returns {{first: number, last: number}} */
function rankOf(element) {
  return paintIndexOf(document.documentElement).ranks.get(element) ?? { first: 0, last: 0 };
}

/** @param {CSSStyleDeclaration} style @param {Element} parent @param {number} rank @param {boolean} isReplaced @returns {Layer} */
function layerFor(style, parent, rank, isReplaced) {
  const outer = layerOf(parent);
  if (style.display === 'contents') return { ...outer, isOwn: false };
  const isItem = /flex|grid/.test(displayOf(closest(parent, (each) => displayOf(each) !== 'contents') ?? parent));
  const hasIndex = style.zIndex !== 'auto' && (style.position !== 'static' || isItem);
  const isContext =
    hasIndex ||
    /fixed|sticky/.test(style.position) ||
    style.opacity !== '1' ||
    style.isolation === 'isolate' ||
    /paint|layout|strict|content|transform|opacity/.test(style.contain + style.willChange) ||
    LAYER_EFFECTS.some((effect) => style.getPropertyValue(effect) !== 'none');
  if (isContext || style.position !== 'static') {
    const path = [...outer.context, hasIndex ? Number(style.zIndex) : 0, rank];
    return { path, context: isContext ? path : outer.context, isOwn: true };
  }
  const isAtomic = isItem || isReplaced || style.display.startsWith('inline');
  if (!isAtomic && style.float === 'none') return { ...outer, isOwn: false };
  return { path: [...outer.path, isAtomic ? PAINT_STEP.content : PAINT_STEP.float, rank], context: outer.context, isOwn: true };
}

/** @type {(element: Element) => Layer} */
const layerOf = memoized((element) => {
  const parent = parentOf(element);
  if (parent && !element.matches(':modal, :popover-open')) return layerFor(styleOf(element), parent, rankOf(element).first, element.matches(PICTURES));
  const path = parent ? [PAINT_STEP.topLayer, rankOf(element).first] : [];
  return { path, context: path, isOwn: true };
});

/** @param {Element} element @param {string} pseudo @returns {Layer} */
function pseudoLayerOf(element, pseudo) {
  const { first, last } = rankOf(element);
  return layerFor(getComputedStyle(element, pseudo), element, pseudo === '::before' ? first + 0.1 : last + 0.5, false);
}

/**
 * Returns the place in the paint order of an element's text, or of its pseudo-element's.
 * @param {Element} element @param {string} [pseudo] @returns {number[]}
 */
export function contentDepthOf(element, pseudo) {
  return [...(pseudo ? pseudoLayerOf(element, pseudo) : layerOf(element)).path, PAINT_STEP.content, rankOf(element).first + 0.2];
}

/** @param {number[]} one @param {number[]} other @returns {number} More than 0 if `one` is painted later. */
export function compareDepths(one, other) {
  const at = one.findIndex((step, index) => step !== other[index]);
  return at < 0 ? 0 : one[at] - (other[at] ?? 0);
}

/** The body's background fills the window unless the root has one of its own. @param {Element} element */
function fillsWindow(element) {
  const { colour, isPicture } = fillOf(styleOf(document.documentElement));
  return element === document.documentElement || (element === document.body && colour[3] === 0 && !isPicture);
}

/** @param {Element} element @returns {Fill} */
function ownFillOf(element) {
  const style = styleOf(element);
  if (element instanceof SVGRectElement && style.fill.startsWith('rgb') && style.fillOpacity === '1') return { colour: colourOf(style.fill), isPicture: false };
  const { colour, isPicture } = fillOf(style);
  const isEmpty = element.matches('svg, g, text, tspan') || (element instanceof HTMLImageElement && element.complete && element.naturalWidth === 0);
  return { colour, isPicture: isPicture || (element.matches(PICTURES) && !isEmpty) };
}

/** @type {(element: Element) => Surface[]} */
const surfacesOf = memoized((element) => {
  if (!isPainted(element) || isCollapsed(element) || showsBackface(element)) return [];
  /** @type {Surface[]} */
  const surfaces = [];
  /** @type {(style: CSSStyleDeclaration, areas: Area[], depthOf: () => number[], isPseudo: boolean) => void} */
  const add = (style, areas, depthOf, isPseudo) => {
    const fill = isPseudo ? fillOf(style) : ownFillOf(element);
    if (style.visibility !== 'visible' || (fill.colour[3] === 0 && !fill.isPicture)) return;
    const depth = depthOf();
    surfaces.push(...areas.map((area) => ({ element, style, area, fill, depth, isPseudo })));
  };
  const ownDepth = () => {
    const { path, isOwn } = layerOf(element);
    return [...path, isOwn ? PAINT_STEP.ownBackground : PAINT_STEP.block, rankOf(element).first];
  };
  const everywhere = { left: -Infinity, right: Infinity, top: -Infinity, bottom: Infinity };
  if (isRoot(element) && fillsWindow(element)) add(styleOf(element), [everywhere], () => [PAINT_STEP.ownBackground], false);
  else add(styleOf(element), [...element.getClientRects()], ownDepth, false);
  for (const pseudo of ['::before', '::after']) {
    const style = generatedStyleOf(element, pseudo);
    const box = style && floatingBoxOf(element, style);
    if (style && box?.width && box.height) add(style, [box], () => [...pseudoLayerOf(element, pseudo).path, PAINT_STEP.ownBackground], true);
  }
  if (element.matches(':modal')) add(getComputedStyle(element, '::backdrop'), [everywhere], () => [PAINT_STEP.topLayer, rankOf(element).first - 0.5], true);
  return surfaces;
});

const unindexedSurfacesOf = memoized(() => {
  // A small element may generate a layer over the whole window, and a hit test finds that.
  const hit = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
  return [...new Set([...paintIndexOf(document.documentElement).unindexed, ...hit])].flatMap(surfacesOf);
});

/** @param {Area} area @param {number} x @param {number} y @returns {boolean} */
export function holdsPoint(area, x, y) {
  return area.left <= x && x <= area.right && area.top <= y && y <= area.bottom;
}

/** Returns the surfaces that span a point, before any clipping. @param {number} x @param {number} y @returns {Surface[]} */
export function surfacesAt(x, y) {
  const band = paintIndexOf(document.documentElement).bands.get(Math.floor(y / BAND_HEIGHT)) ?? [];
  const near = band.filter((indexed) => holdsPoint(indexed, x, y)).flatMap((indexed) => surfacesOf(indexed.element));
  return [...new Set([...near, ...unindexedSurfacesOf(document.documentElement)])].filter((surface) => holdsPoint(surface.area, x, y));
}

/** Returns true if a person can scroll the element's content. @type {(element: Element) => boolean} */
export const scrollsContent = memoized((element) => {
  const page = document.scrollingElement ?? document.documentElement;
  const { overflowX, overflowY } = styleOf(element);
  const [isTall, isWide] = [element.scrollHeight > element.clientHeight + 1, element.scrollWidth > element.clientWidth + 1];
  if (element === page) return isTall || isWide;
  // The body's overflow is the page's, unless the root has its own.
  if (isRoot(element) && (element !== document.body || styleOf(document.documentElement).overflowY === 'visible')) return false;
  return (isTall && /auto|scroll/.test(overflowY)) || (isWide && /auto|scroll/.test(overflowX));
});

/**
 * Returns the anchor that an element's content moves with: a scroller, a sticky element, or null for the window. Things
 * with the same anchor stay in place relative to each other, however the page is scrolled.
 * @type {(element: Element) => ?Element}
 */
export const contentAnchorOf = memoized((element) => {
  if (scrollsContent(element)) return element;
  const outer = outerAnchorOf(element);
  return outer && styleOf(element).position === 'sticky' ? element : outer;
});

/** Returns the anchor that the element itself moves with, ignoring its own `position: sticky`. @param {Element} element @returns {?Element} */
export function outerAnchorOf(element) {
  const container = containerOf(element);
  if (container) return contentAnchorOf(container);
  const page = document.scrollingElement;
  return page && page !== element && styleOf(element).position !== 'fixed' && scrollsContent(page) ? page : null;
}
