// @ts-check
// What a person can see and read: the one definition that checks, captures and selectors share.

import { labelsOf, roleOf, sketch } from '../dom/aria.js';
import { coverOver, isBeyondLockedPage, isInBackgroundColour } from './cover.js';
import { fieldKindOf, isSecretField } from '../dom/fields.js';
import { floatingBoxOf, generatedTextOf } from './generated.js';
import { frameIds } from '../read/observe.js';
import { blurOf, contentDepthOf, fillOf } from './paint.js';
import { hasLetterOrDigit, unicodePattern } from '../dom/patterns.js';
import { drawsText, isRoot, isTextVisible, isVisible, rangeAround } from '../dom/layout.js';
import { fold, foldProse, isBlock, labelKey, spelling, startsWithAmount } from '../dom/text.js';
import { boxOf, childrenOf, isUndisplayed, memoized, parentOf, queryDeep, referencedBy, styleOf } from '../dom/tree.js';
import { holdsTypedValue, isTypedText } from './typed.js';

/** @typedef {{level: number, why?: string}} Sight `why` ends the sentence "A person cannot see it, because …". */
/**
 * @typedef {object} Piece A run of text.
 * @property {'markup' | 'generated' | 'embedded' | 'gap'} kind Embedded text is a field's or a frame's.
 * @property {string} text
 * @property {Element} owner
 * @property {Text} [node]
 * @property {string} [pseudo]
 */

const INITIAL = unicodePattern('(?<=^|\\s)[\\p{L}]', 'g');
const ENDS_IN_SIGN = unicodePattern('[-−][\\p{Sc}]?$');

/** What is doubtful is drawn, but may not be made out. It shows neither presence nor absence. */
export const LEVEL = { unseen: 0, doubtful: 1, seen: 2 };
/** @type {Sight} */
const IN_SIGHT = { level: LEVEL.seen };
/** @type {Sight} */
const OUT_OF_SIGHT = { level: LEVEL.unseen };
const OWN_TYPING = 'the text is only where the run typed it, which a `value` check reads';
const SAME_AS_BACKGROUND = "the text has its background's colour";
const HOLDS_NO_PROSE = new Set(['script', 'style', 'noscript', 'template', 'head', 'datalist']);
const SHOWS_NO_TEXT = ['hidden', 'checkbox', 'radio', 'file', 'range', 'color', 'image'];
const SHOWN_AS_A_BOX = 'img, svg, canvas, video, iframe, embed, object, input, select, textarea, progress, meter';
const MOST_LINES_TRIED = 30;
const SMALLEST_LEGIBLE = 3;
// Of the font's size.
const MOST_BLUR_SHARE = 0.25;
const TALLEST_ARTWORK = 120;

/** @type {{known: Record<string, string>, wanted: Set<string>}} The text of frames, which only the runner can fetch. */
export const frameTexts = { known: {}, wanted: new Set() };

/** @param {string} why @returns {Sight} */
const inDoubt = (why) => ({ level: LEVEL.doubtful, why });

/** @param {Sight[]} sights @returns {Sight} */
export function leastSight(...sights) {
  return sights.reduce((least, sight) => (sight.level < least.level ? sight : least));
}

/** @param {Element} element @returns {string | undefined} Undefined unless it is a field or a frame. */
function embeddedTextOf(element) {
  if (element instanceof HTMLSelectElement) {
    const shown = element.multiple || element.size > 1 ? element.options : element.selectedOptions;
    return [...shown].filter((option) => !option.hidden || option.selected).map((option) => option.label).join(' ');
  }
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (SHOWS_NO_TEXT.includes(element.type)) return '';
    return element.value && isSecretField(element) ? '' : element.value || element.placeholder;
  }
  const frame = frameIds.get(element);
  if (frame === undefined) return undefined;
  if (!(frame in frameTexts.known) && isVisible(element)) frameTexts.wanted.add(frame);
  return frameTexts.known[frame] ?? '';
}

/** An element's own pieces and child elements, in reading order. @type {(element: Element) => (Piece | Element)[]} */
const partsOf = memoized((owner) => {
  if (HOLDS_NO_PROSE.has(owner.localName)) return [];
  const embedded = embeddedTextOf(owner);
  if (embedded !== undefined) return [{ kind: 'embedded', text: embedded, owner }];
  /** @type {(Piece | Element)[]} */
  const parts = [];
  const addGenerated = (/** @type {string} */ pseudo) => {
    const text = generatedTextOf(owner, pseudo);
    if (fold(text) && !isUndisplayed(owner)) parts.push({ kind: 'generated', text, owner, pseudo });
  };
  if (owner.localName === 'li') addGenerated('::marker');
  addGenerated('::before');
  for (const child of childrenOf(owner)) {
    if (child instanceof Element) parts.push(child);
    else if (child instanceof Text) parts.push({ kind: child.data.trim() ? 'markup' : 'gap', text: child.data, owner, node: child });
  }
  addGenerated('::after');
  return parts;
});

/** All that an element holds, hidden or not, in lower case. It rules elements out cheaply. @type {(element: Element) => string} */
export const searchableTextOf = memoized((element) =>
  partsOf(element).map((part) => (part instanceof Element ? searchableTextOf(part) : spelling(fold(part.text)).toLowerCase())).join(''),
);

/** @param {Element} element @param {boolean} withHidden @param {Piece[]} pieces @returns {Piece[]} */
function piecesOf(element, withHidden, pieces = []) {
  for (const part of partsOf(element)) {
    if (!(part instanceof Element)) {
      pieces.push(part);
    } else if (withHidden || !isUndisplayed(part)) {
      /** @type {Piece[]} */
      const gaps = isBlock(part) ? [{ kind: 'gap', text: ' ', owner: part }] : [];
      pieces.push(...gaps);
      piecesOf(part, withHidden, pieces).push(...gaps);
    }
  }
  return pieces;
}

/** @param {Piece} piece @returns {CSSStyleDeclaration} */
const styleOfPiece = ({ owner, pseudo }) => (pseudo ? getComputedStyle(owner, pseudo) : styleOf(owner));

/** @param {Piece} piece @returns {DOMRect} */
const boxOfPiece = (piece) => (piece.pseudo && floatingBoxOf(piece.owner, styleOfPiece(piece))) || boxOf(piece.owner);

/** @param {Piece} piece @returns {boolean} */
function isTypedValue({ kind, owner }) {
  const isField = owner instanceof HTMLInputElement || owner instanceof HTMLTextAreaElement;
  return kind === 'embedded' && isField && owner.value !== '' && !/submit|button|reset/.test(owner.type) && holdsTypedValue(owner);
}

/** @type {(piece: Piece) => boolean} */
const isPieceDrawn = memoized((/** @type {Piece} */ piece) => {
  if (piece.node) return isTextVisible(piece.node);
  if (frameIds.has(piece.owner)) return isVisible(piece.owner);
  const style = styleOfPiece(piece);
  if (style.display === 'none' || style.visibility !== 'visible' || style.opacity === '0' || isTypedValue(piece)) return false;
  return drawsText(boxOfPiece(piece), piece.owner, style);
});

/** @param {import('./cover.js').Drawing} drawing @returns {?Sight} */
function doubtFromPlace(drawing) {
  const cover = coverOver(drawing);
  if (cover) return inDoubt(`it lies under ${sketch(cover).replace(/ ".*/s, '')}`);
  return isBeyondLockedPage(drawing) ? inDoubt('it is outside the window, and the page cannot be scrolled') : null;
}

/** @type {(element: Element) => number} */
const blurAround = memoized((element) => {
  const parent = parentOf(element);
  return Math.max(blurOf(styleOf(element).filter), parent ? blurAround(parent) : 0);
});

/** How well some drawn text of a piece can be made out, whoever wrote it. @param {Piece} piece @param {DOMRect[]} boxes @returns {Sight} */
function legibilityIn(piece, boxes) {
  const [{ owner, pseudo }, style] = [piece, styleOfPiece(piece)];
  const lines = boxes.filter((line) => line.width > 0);
  if (lines.every((line) => line.height < SMALLEST_LEGIBLE)) return inDoubt('the text is too small to read');
  const isBlurred = blurAround(owner) > 0 && blurAround(owner) >= parseFloat(style.fontSize) * MOST_BLUR_SHARE;
  if (isBlurred || style.getPropertyValue('-webkit-text-security') !== 'none') return inDoubt('the text is blurred or masked');
  const stride = Math.ceil(lines.length / MOST_LINES_TRIED);
  const areas = lines.filter((_, at) => at % stride === 0).map(({ left, right, y, height }) => ({ left, right, top: y + height / 2, bottom: y + height / 2 }));
  const drawing = { owner, areas, depth: contentDepthOf(owner, pseudo) };
  return doubtFromPlace(drawing) ?? (isInBackgroundColour(drawing, style) ? inDoubt(SAME_AS_BACKGROUND) : IN_SIGHT);
}

/** @type {(piece: Piece) => Sight} */
const legibilityOf = memoized((/** @type {Piece} */ piece) => {
  if (frameIds.has(piece.owner)) return sightOfBox(piece.owner);
  return legibilityIn(piece, piece.node ? [...rangeAround(piece.node).getClientRects()] : [boxOfPiece(piece)]);
});

/**
 * A long text is seen if any of it is, yet some words of it may be wholly cut off or covered.
 * @param {Element} element @param {string} words @returns {?Sight} Null unless that is so wherever they stand.
 */
export function doubtOfWords(element, words) {
  /** @type {?Sight} */
  let doubt = null;
  for (const piece of piecesOf(element, false)) {
    const { node, owner, text } = piece;
    if (!text.includes(words) || sightOfPiece(piece).level < LEVEL.seen) continue;
    if (!node || text.trim() === words) return null;
    for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + words.length)) {
      const range = document.createRange();
      range.setStart(node, at);
      range.setEnd(node, at + words.length);
      const isDrawn = drawsText(range.getBoundingClientRect(), owner, styleOf(owner));
      doubt = isDrawn ? legibilityIn(piece, [...range.getClientRects()]) : inDoubt('those words are cut off');
      if (doubt.level === LEVEL.seen) return null;
    }
  }
  return doubt;
}

/** @param {Piece} piece @returns {Sight} */
function sightOfPiece(piece) {
  if (!isPieceDrawn(piece)) return isTypedValue(piece) ? { ...OUT_OF_SIGHT, why: OWN_TYPING } : OUT_OF_SIGHT;
  return piece.node && isTypedText(piece.node, piece.owner) ? inDoubt(OWN_TYPING) : legibilityOf(piece);
}

/** @param {Element} element @returns {import('./cover.js').Drawing} */
export function drawingOf(element) {
  return { owner: element, areas: [boxOf(element)], depth: contentDepthOf(element), isWhole: true };
}

/** @param {Element} element @returns {Sight} */
function sightOfBox(element) {
  if (element instanceof HTMLImageElement && (!element.complete || element.naturalWidth === 0)) {
    return inDoubt(element.complete ? 'the image failed to load' : 'the image has not loaded');
  }
  return doubtFromPlace(drawingOf(element)) ?? IN_SIGHT;
}

/** @param {Element} element @returns {Generator<Sight>} One for each text and picture that is drawn in it. */
function* sightsWithin(element) {
  for (const part of partsOf(element)) {
    if (!(part instanceof Element)) {
      if (part.kind !== 'gap' && isPieceDrawn(part)) yield legibilityOf(part);
    } else if (part.matches(SHOWN_AS_A_BOX)) {
      if (isVisible(part)) yield sightOfBox(part);
    } else if (!isUndisplayed(part)) {
      yield* sightsWithin(part);
    }
  }
}

/** An element is seen if something in it is, or else if its own box is all there is to see. @type {(element: Element) => Sight} */
const ownSightOf = memoized((element) => {
  if (!isVisible(element)) return OUT_OF_SIGHT;
  const select = element.closest('select');
  if (select || element.matches(SHOWN_AS_A_BOX)) return sightOfBox(select ?? element);
  /** @type {Sight | undefined} */
  let doubt;
  for (const sight of sightsWithin(element)) {
    if (sight.level === LEVEL.seen) return sight;
    doubt = doubt?.why === SAME_AS_BACKGROUND ? doubt : sight;
  }
  const { colour, isPicture } = fillOf(styleOf(element));
  const showsBox = (colour[3] > 0 || isPicture) && doubt?.why !== SAME_AS_BACKGROUND;
  return doubt && !showsBox ? doubt : sightOfBox(element);
});

/** @param {Element} element @returns {boolean} */
export function isSeen(element) {
  return ownSightOf(element).level === LEVEL.seen;
}

/** A restyled checkbox or radio is clear, and its label is what a person sees. @param {Element} element @returns {Sight} */
export function sightOf(element) {
  const isLaidOut = element.matches('input:is([type=checkbox], [type=radio])') && element.checkVisibility({ visibilityProperty: true });
  const sights = [element, ...(isLaidOut ? labelsOf(element) : [])].map(ownSightOf);
  return sights.reduce((best, sight) => (sight.level > best.level ? sight : best));
}

/** A cell or a row takes its name from the fields in it too. @param {Element} element @param {string} name @returns {Sight} */
export function sightOfName(element, name) {
  const isInName = (/** @type {Piece} */ piece) => piece.kind !== 'gap' && sightOfPiece(piece).why === OWN_TYPING && labelKey(name).includes(labelKey(piece.text));
  const hasField = !fieldKindOf(element) && queryDeep('input, textarea, [contenteditable]', element).length > 0;
  return hasField && piecesOf(element, false).some(isInName) ? inDoubt(OWN_TYPING) : IN_SIGHT;
}

/** Whether a person sees a control's label, or the artwork that stands in for it. @param {Element} control @returns {boolean} */
export function isShownByProxy(control) {
  if ([...labelsOf(control), ...referencedBy(control, 'aria-labelledby')].some(isSeen)) return true;
  const parent = parentOf(control);
  const mayBeRestyled = control.matches('select, input:is([type=checkbox], [type=radio], [type=file], [type=range])') || roleOf(control) === 'combobox';
  if (!parent || isRoot(parent) || !mayBeRestyled || !control.checkVisibility({ visibilityProperty: true })) return false;
  return boxOf(parent).height <= TALLEST_ARTWORK && isSeen(parent);
}

/** @param {Piece} piece @returns {string} */
function transformedText(piece) {
  const transform = piece.kind === 'gap' ? 'none' : styleOfPiece(piece).textTransform;
  if (transform === 'uppercase') return piece.text.toUpperCase();
  if (transform === 'lowercase') return piece.text.toLowerCase();
  return transform === 'capitalize' ? piece.text.replace(INITIAL(piece.text), (letter) => letter.toUpperCase()) : piece.text;
}

/**
 * The ways in which people would quote an element's text, the plainest first: without and with the
 * fields and generated ornaments in it, and in the markup's letter case and the style's.
 * @param {Element} element @param {number} level The least that a piece must have. @returns {string[]}
 */
export function readingsOf(element, level) {
  const counts = (/** @type {Piece} */ piece) => (level === LEVEL.seen ? sightOfPiece(piece).level === level : isPieceDrawn(piece));
  const full = piecesOf(element, level === LEVEL.unseen).filter((piece) => level === LEVEL.unseen || piece.kind === 'gap' || counts(piece));
  const isOrnament = (/** @type {Piece} */ { text }, /** @type {number} */ at) =>
    !hasLetterOrDigit(text) && !(ENDS_IN_SIGN(text).test(text) && startsWithAmount(full[at + 1]?.text ?? ''));
  const plain = full.filter((piece, at) => (piece.kind === 'embedded' ? piece.owner === element : piece.kind !== 'generated' || !isOrnament(piece, at)));
  const versions = plain.length === full.length ? [full] : [plain, full];
  const texts = versions.flatMap((pieces) => [pieces.map((piece) => piece.text).join(''), pieces.map(transformedText).join('')]);
  return [...new Set([...new Set(texts)].map(foldProse))];
}

/** Raw `textContent`, without the text that a person cannot see. @param {Element} element @returns {string} */
export function seenContentOf(element) {
  if (element.closest('select, textarea')) return element.textContent ?? '';
  const pieces = piecesOf(element, false).filter((piece) => piece.node && element.contains(piece.node));
  return pieces.filter((piece) => piece.kind === 'gap' || sightOfPiece(piece).level === LEVEL.seen).map((piece) => piece.text).join('');
}

/** @param {Element} element @returns {string | undefined} Why some of its text cannot be seen, if that is worth saying. */
export function whyTextIsUnseen(element) {
  return piecesOf(element, false).map((piece) => (piece.kind === 'gap' ? undefined : sightOfPiece(piece).why)).find(Boolean);
}
