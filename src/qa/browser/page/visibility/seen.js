// @ts-check
// Defines what a person can see and read. Checks, captures and selectors all use this one definition.

import { describeTag, labelsOf, roleOf } from '../dom/aria.js';
import { fieldKindOf, isSecretField } from '../dom/fields.js';
import { drawsText, isRoot, isTextVisible, isVisible, rangeAround } from '../dom/layout.js';
import { hasLetterOrDigit, unicodePattern } from '../dom/patterns.js';
import { frameIds } from '../dom/registry.js';
import { foldProse, foldSpaces, isBlock, labelKey, normalizeSpelling, startsWithAmount } from '../dom/text.js';
import { boxOf, childrenOf, isUndisplayed, memoized, parentOf, queryDeep, referencedBy, styleOf } from '../dom/tree.js';
import { coverOver, isBeyondLockedPage, isInBackgroundColour } from './cover.js';
import { floatingBoxOf, generatedTextOf } from './generated.js';
import { blurOf, contentDepthOf, fillOf } from './paint.js';
import { holdsTypedValue, isTypedText } from './typed.js';

/** @typedef {{level: number, why?: string}} Visibility `why` ends the sentence "A person cannot see it, because …". */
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

/** Something is doubtful if it is drawn but may be unreadable. It then proves neither presence nor absence. */
export const LEVEL = { unseen: 0, doubtful: 1, seen: 2 };
/** @type {Visibility} */
const SEEN = { level: LEVEL.seen };
/** @type {Visibility} */
const UNSEEN = { level: LEVEL.unseen };
const OWN_TYPING = 'the text appears only in the field that the run typed it into; use a `value` check for that';
const SAME_AS_BACKGROUND = "the text has the same colour as its background";
const TAGS_WITHOUT_PIECES = new Set(['script', 'style', 'noscript', 'template', 'head', 'datalist']);
const SHOWS_NO_TEXT = ['hidden', 'checkbox', 'radio', 'file', 'range', 'color', 'image'];
const SHOWN_AS_A_BOX = 'img, svg, canvas, video, iframe, embed, object, input, select, textarea, progress, meter';
const MOST_LINES_TRIED = 30;
const SMALLEST_LEGIBLE = 3;
// A blur of this share of the font size makes text unreadable.
const MOST_BLUR_SHARE = 0.25;
const TALLEST_CUSTOM_CONTROL = 120;

/** @type {{known: Record<string, string>, wanted: Set<string>}} The text of frames, which only the runner can fetch. */
export const frameTexts = { known: {}, wanted: new Set() };

/** @param {string} why @returns {Visibility} */
const doubtful = (why) => ({ level: LEVEL.doubtful, why });

/** @param {Visibility[]} visibilities @returns {Visibility} */
export function leastVisible(...visibilities) {
  return visibilities.reduce((least, visibility) => (visibility.level < least.level ? visibility : least));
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

/** Returns an element's own pieces of text and its child elements, in reading order. @type {(element: Element) => (Piece | Element)[]} */
const partsOf = memoized((owner) => {
  if (TAGS_WITHOUT_PIECES.has(owner.localName)) return [];
  const embedded = embeddedTextOf(owner);
  if (embedded !== undefined) return [{ kind: 'embedded', text: embedded, owner }];
  /** @type {(Piece | Element)[]} */
  const parts = [];
  const addGenerated = (/** @type {string} */ pseudo) => {
    const text = generatedTextOf(owner, pseudo);
    if (foldSpaces(text) && !isUndisplayed(owner)) parts.push({ kind: 'generated', text, owner, pseudo });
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

/** Returns all of an element's text, hidden or not, in lower case. It is a cheap way to rule elements out. @type {(element: Element) => string} */
export const searchableTextOf = memoized((element) =>
  partsOf(element).map((part) => (part instanceof Element ? searchableTextOf(part) : normalizeSpelling(foldSpaces(part.text)).toLowerCase())).join(''),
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

/** @param {import('./cover.js').Drawing} drawing @returns {?Visibility} */
function doubtFromPosition(drawing) {
  const cover = coverOver(drawing);
  if (cover) return doubtful(`it lies under ${describeTag(cover)}`);
  return isBeyondLockedPage(drawing) ? doubtful('it is outside the window, and the page cannot be scrolled') : null;
}

/** @type {(element: Element) => number} */
const blurAround = memoized((element) => {
  const parent = parentOf(element);
  return Math.max(blurOf(styleOf(element).filter), parent ? blurAround(parent) : 0);
});

/**
 * Returns how well the text of a piece can be read in these boxes, whether or not the run typed it.
 * @param {Piece} piece @param {DOMRect[]} boxes @returns {Visibility}
 */
function legibilityIn(piece, boxes) {
  const [{ owner, pseudo }, style] = [piece, styleOfPiece(piece)];
  const lines = boxes.filter((line) => line.width > 0);
  if (lines.every((line) => line.height < SMALLEST_LEGIBLE)) return doubtful('the text is too small to read');
  const isBlurred = blurAround(owner) > 0 && blurAround(owner) >= parseFloat(style.fontSize) * MOST_BLUR_SHARE;
  if (isBlurred || style.getPropertyValue('-webkit-text-security') !== 'none') return doubtful('the text is blurred or masked');
  const stride = Math.ceil(lines.length / MOST_LINES_TRIED);
  const areas = lines.filter((_, at) => at % stride === 0).map(({ left, right, y, height }) => ({ left, right, top: y + height / 2, bottom: y + height / 2 }));
  const drawing = { owner, areas, depth: contentDepthOf(owner, pseudo) };
  return doubtFromPosition(drawing) ?? (isInBackgroundColour(drawing, style) ? doubtful(SAME_AS_BACKGROUND) : SEEN);
}

/** @type {(piece: Piece) => Visibility} */
const legibilityOf = memoized((/** @type {Piece} */ piece) => {
  if (frameIds.has(piece.owner)) return visibilityOfBox(piece.owner);
  return legibilityIn(piece, piece.node ? [...rangeAround(piece.node).getClientRects()] : [boxOfPiece(piece)]);
});

/**
 * A long text is seen if any part of it is, but these particular words may be cut off or covered.
 * @param {Element} element @param {string} words @returns {?Visibility} The doubt, or null if the words can be read somewhere.
 */
export function doubtAboutWords(element, words) {
  /** @type {?Visibility} */
  let doubt = null;
  for (const piece of piecesOf(element, false)) {
    const { node, owner, text } = piece;
    if (!text.includes(words) || visibilityOfPiece(piece).level < LEVEL.seen) continue;
    if (!node || text.trim() === words) return null;
    for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + words.length)) {
      const range = document.createRange();
      range.setStart(node, at);
      range.setEnd(node, at + words.length);
      const isDrawn = drawsText(range.getBoundingClientRect(), owner, styleOf(owner));
      doubt = isDrawn ? legibilityIn(piece, [...range.getClientRects()]) : doubtful('those words are cut off');
      if (doubt.level === LEVEL.seen) return null;
    }
  }
  return doubt;
}

/** @param {Piece} piece @returns {Visibility} */
function visibilityOfPiece(piece) {
  if (!isPieceDrawn(piece)) return isTypedValue(piece) ? { ...UNSEEN, why: OWN_TYPING } : UNSEEN;
  return piece.node && isTypedText(piece.node, piece.owner) ? doubtful(OWN_TYPING) : legibilityOf(piece);
}

/** @param {Element} element @returns {import('./cover.js').Drawing} */
export function drawingOf(element) {
  return { owner: element, areas: [boxOf(element)], depth: contentDepthOf(element), isWhole: true };
}

/** @param {Element} element @returns {Visibility} */
function visibilityOfBox(element) {
  if (element instanceof HTMLImageElement && (!element.complete || element.naturalWidth === 0)) {
    return doubtful(element.complete ? 'the image failed to load' : 'the image has not loaded');
  }
  return doubtFromPosition(drawingOf(element)) ?? SEEN;
}

/** @param {Element} element @returns {Generator<Visibility>} One for each text and picture that is drawn in it. */
function* visibilitiesWithin(element) {
  for (const part of partsOf(element)) {
    if (!(part instanceof Element)) {
      if (part.kind !== 'gap' && isPieceDrawn(part)) yield legibilityOf(part);
    } else if (part.matches(SHOWN_AS_A_BOX)) {
      if (isVisible(part)) yield visibilityOfBox(part);
    } else if (!isUndisplayed(part)) {
      yield* visibilitiesWithin(part);
    }
  }
}

/** An element is seen if something in it is seen, or if it shows only its own box and that is seen. @type {(element: Element) => Visibility} */
const ownVisibilityOf = memoized((element) => {
  if (!isVisible(element)) return UNSEEN;
  const select = element.closest('select');
  if (select || element.matches(SHOWN_AS_A_BOX)) return visibilityOfBox(select ?? element);
  /** @type {Visibility | undefined} */
  let doubt;
  for (const visibility of visibilitiesWithin(element)) {
    if (visibility.level === LEVEL.seen) return visibility;
    doubt = doubt?.why === SAME_AS_BACKGROUND ? doubt : visibility;
  }
  const { colour, isPicture } = fillOf(styleOf(element));
  const showsBox = (colour[3] > 0 || isPicture) && doubt?.why !== SAME_AS_BACKGROUND;
  return doubt && !showsBox ? doubt : visibilityOfBox(element);
});

/** @param {Element} element @returns {boolean} */
export function isSeen(element) {
  return ownVisibilityOf(element).level === LEVEL.seen;
}

/** A restyled checkbox or radio is transparent, so its label decides whether it is seen. @param {Element} element @returns {Visibility} */
export function visibilityOf(element) {
  const isLaidOut = element.matches('input:is([type=checkbox], [type=radio])') && element.checkVisibility({ visibilityProperty: true });
  const visibilities = [element, ...(isLaidOut ? labelsOf(element) : [])].map(ownVisibilityOf);
  return visibilities.reduce((best, visibility) => (visibility.level > best.level ? visibility : best));
}

/**
 * The name of a cell or a row includes the values of its fields, so it may be only what the run typed.
 * @param {Element} element @param {string} name @returns {Visibility}
 */
export function visibilityOfName(element, name) {
  const isInName = (/** @type {Piece} */ piece) => piece.kind !== 'gap' && visibilityOfPiece(piece).why === OWN_TYPING && labelKey(name).includes(labelKey(piece.text));
  const hasField = !fieldKindOf(element) && queryDeep('input, textarea, [contenteditable]', element).length > 0;
  return hasField && piecesOf(element, false).some(isInName) ? doubtful(OWN_TYPING) : SEEN;
}

/** Returns true if a person sees a control's label, or the custom drawing that replaces the control. @param {Element} control @returns {boolean} */
export function isShownByProxy(control) {
  if ([...labelsOf(control), ...referencedBy(control, 'aria-labelledby')].some(isSeen)) return true;
  const parent = parentOf(control);
  const mayBeRestyled = control.matches('select, input:is([type=checkbox], [type=radio], [type=file], [type=range])') || roleOf(control) === 'combobox';
  if (!parent || isRoot(parent) || !mayBeRestyled || !control.checkVisibility({ visibilityProperty: true })) return false;
  return boxOf(parent).height <= TALLEST_CUSTOM_CONTROL && isSeen(parent);
}

/** @param {Piece} piece @returns {string} */
function transformedText(piece) {
  const transform = piece.kind === 'gap' ? 'none' : styleOfPiece(piece).textTransform;
  if (transform === 'uppercase') return piece.text.toUpperCase();
  if (transform === 'lowercase') return piece.text.toLowerCase();
  return transform === 'capitalize' ? piece.text.replace(INITIAL(piece.text), (letter) => letter.toUpperCase()) : piece.text;
}

/**
 * Returns the ways in which people would quote an element's text, the plainest first. They differ in whether they
 * include fields and generated symbols, and in whether `text-transform` is applied.
 * @param {Element} element @param {number} level The lowest `LEVEL` at which a piece is included. @returns {string[]}
 */
export function textVariantsOf(element, level) {
  const counts = (/** @type {Piece} */ piece) => (level === LEVEL.seen ? visibilityOfPiece(piece).level === level : isPieceDrawn(piece));
  const full = piecesOf(element, level === LEVEL.unseen).filter((piece) => level === LEVEL.unseen || piece.kind === 'gap' || counts(piece));
  const isDecoration = (/** @type {Piece} */ { text }, /** @type {number} */ at) =>
    !hasLetterOrDigit(text) && !(ENDS_IN_SIGN(text).test(text) && startsWithAmount(full[at + 1]?.text ?? ''));
  const plain = full.filter((piece, at) => (piece.kind === 'embedded' ? piece.owner === element : piece.kind !== 'generated' || !isDecoration(piece, at)));
  const versions = plain.length === full.length ? [full] : [plain, full];
  const texts = versions.flatMap((pieces) => [pieces.map((piece) => piece.text).join(''), pieces.map(transformedText).join('')]);
  return [...new Set([...new Set(texts)].map(foldProse))];
}

/** Returns the raw `textContent`, without the text that a person cannot see. @param {Element} element @returns {string} */
export function seenContentOf(element) {
  if (element.closest('select, textarea')) return element.textContent ?? '';
  const pieces = piecesOf(element, false).filter((piece) => piece.node && element.contains(piece.node));
  return pieces.filter((piece) => piece.kind === 'gap' || visibilityOfPiece(piece).level === LEVEL.seen).map((piece) => piece.text).join('');
}

/** @param {Element} element @returns {string | undefined} Why some of its text cannot be seen, if that is worth saying. */
export function whyTextIsUnseen(element) {
  return piecesOf(element, false).map((piece) => (piece.kind === 'gap' ? undefined : visibilityOfPiece(piece).why)).find(Boolean);
}
