// @ts-check
// Collects the facts that the judge needs about a selector's matches.

import { checkedOf, expandedOf, isDisabled } from '../dom/aria.js';
import { chosenOf, fieldKindOf, isSecretField, pointerTargetOf, valueOf } from '../dom/fields.js';
import { frameIds } from '../dom/registry.js';
import { boxOf, containsDeep, focusedElement, queryDeep, shadowOf } from '../dom/tree.js';
import { colourBehind, setColourBehindFrame } from '../visibility/cover.js';
import { drawingOf, frameTexts, isShownByProxy, leastVisible, LEVEL, seenContentOf, textVariantsOf, visibilityOf, whyTextIsUnseen } from '../visibility/seen.js';
import { setTypedTexts } from '../visibility/typed.js';
import { messageFactsOf } from './messages.js';
import { hasStayedHidden, loadLazyFrames, mayAppearInView, readInView } from './reveal.js';
import { containersOf, select, visibilityOfMatch } from './selectors.js';
import { areSideBySide, partialScrollers } from './virtual_columns.js';
import { couldMatchIn, countInListWalk, planListWalk } from './virtual_lists.js';

/** @typedef {import('./selectors.js').Selector} Selector */
/** @typedef {{visibility: import('../visibility/seen.js').Visibility, colourBehind?: ?import('../visibility/paint.js').Colour}} FrameView How the outer documents affect the visibility of a frame. */
/**
 * @typedef {object} Query See `FactsQuery` in `read/facts.rs`.
 * @property {Selector} selector
 * @property {{attribute: ?string, text: boolean, control: boolean, absence: boolean, whole: boolean}} needs
 * @property {?FrameView} view
 * @property {string[]} typed
 * @property {[string, number][]} acceptedNames
 * @property {Record<string, string>} frameTexts
 * @property {boolean} isInList A list is being scrolled through, and only what is new is wanted.
 */

const NEVER_DRAWN = 'head, head *, meta, link, script, style, template, noscript, source, track, datalist, datalist *, input[type=hidden], svg :is(title, desc, defs, defs *)';
const MOST_REVEALED = 30;

/** A web component keeps its real control in its shadow root. @param {Element} element @returns {Element} */
function controlIn(element) {
  const shadow = shadowOf(element);
  const inner = shadow && queryDeep('input, textarea, select, button', shadow).find(pointerTargetOf);
  return inner && !fieldKindOf(element) ? inner : element;
}

/**
 * Returns true if the selector names the element's tag, so that a check for a `meta` asks only if it exists. An input
 * is excluded, because its type may change.
 * @param {Selector} selector @param {Element} element
 */
function namesTagOf({ css }, { localName }) {
  return localName !== 'input' && (css ?? '').replace(/\[.*?\]/g, '').split(/[\s>+~,]+/).some((part) => /^[a-z]*/.exec(part)?.[0] === localName);
}

/** @param {Element} element @param {boolean} isAsWritten Hidden text counts too. @returns {object} */
function textFactsOf(element, isAsWritten) {
  const [visibleText, ...otherTexts] = textVariantsOf(element, isAsWritten ? LEVEL.unseen : LEVEL.seen);
  if (isAsWritten) return { textContent: element.textContent, visibleText: visibleText || element.textContent, otherTexts };
  const drawn = textVariantsOf(element, LEVEL.doubtful);
  const doubtfulTexts = drawn.join('\n') === [visibleText, ...otherTexts].join('\n') ? [] : drawn;
  return { textContent: seenContentOf(element), visibleText, otherTexts, doubtfulTexts, whyUnseen: whyTextIsUnseen(element) };
}

/** @param {Element} element @param {Query} query */
function factsOf(element, { selector, needs, view }) {
  const control = controlIn(element);
  const frameVisibility = view?.visibility ?? { level: LEVEL.seen };
  const neverDrawn = Boolean(selector.css || selector.testid) && element.matches(NEVER_DRAWN);
  const isTaken = selector.include_hidden || (neverDrawn && namesTagOf(selector, element));
  const visibility = isTaken ? { level: LEVEL.seen } : leastVisible(visibilityOfMatch(element, selector), frameVisibility);
  const visible = visibility.level === LEVEL.seen;
  const isAsWritten = selector.include_hidden || neverDrawn || visibility.level === LEVEL.unseen;
  return {
    ...(needs.text && textFactsOf(element, isAsWritten)),
    ...(!visible && { whyUnseen: visibility.why }),
    ...(visible && messageFactsOf(element)),
    visible,
    doubtful: visibility.level === LEVEL.doubtful,
    shownByProxy: needs.control && !visible && frameVisibility.level === LEVEL.seen && isShownByProxy(control),
    neverDrawn,
    attribute: needs.attribute ? element.getAttribute(needs.attribute) : null,
    value: valueOf(control),
    chosen: needs.control ? chosenOf(control) : null,
    secret: isSecretField(control),
    checked: checkedOf(element) ?? checkedOf(control),
    expanded: expandedOf(element) ?? expandedOf(control),
    enabled: !isDisabled(control),
    focused: control === focusedElement(),
  };
}

/** @param {Element} frame @param {?FrameView} outer @returns {{id: string | undefined, isDrawn: boolean, view: FrameView}} */
function describeFrame(frame, outer) {
  setColourBehindFrame(outer?.colourBehind);
  const visibility = leastVisible(visibilityOf(frame), outer?.visibility ?? { level: LEVEL.seen });
  const { x, y, width, height } = boxOf(frame);
  const isDrawn = visibility.level > LEVEL.unseen;
  return { id: frameIds.get(frame), isDrawn, view: { visibility, colourBehind: isDrawn ? colourBehind(drawingOf(frame), x + width / 2, y + height / 2) : null } };
}

/** @param {Query} query */
function prepareToRead({ view, typed, frameTexts: known }) {
  setColourBehindFrame(view?.colourBehind);
  setTypedTexts(typed);
  Object.assign(frameTexts, { known, wanted: new Set() });
}

/** Returns this document's text, for a match in the outer document that contains this frame. @param {Query} query @returns {string} */
export function wholeText(query) {
  prepareToRead(query);
  return ` ${textVariantsOf(document.documentElement, query.needs.absence ? LEVEL.doubtful : LEVEL.seen).at(-1)} `;
}

/** @param {Element[]} matches @param {ReturnType<typeof factsOf>[]} elements It is updated with what scrolling reveals. @param {Query} query */
async function revealMatches(matches, elements, query) {
  if (!query.needs.whole && elements.some((each) => each.visible || each.shownByProxy)) return;
  const waiting = matches.filter((match, at) => !elements[at].visible && !elements[at].shownByProxy && (hasStayedHidden(match) || mayAppearInView(match)));
  for (const match of waiting.slice(0, MOST_REVEALED)) {
    const revealed = hasStayedHidden(match) ? null : await readInView(match, () => factsOf(match, query));
    // Matches tend to be alike, so if one stays hidden the rest are not tried.
    if (!revealed) return;
    elements[matches.indexOf(match)] = revealed;
  }
}

/** @param {Selector} selector @param {?FrameView} view */
export function framesMatching(selector, view) {
  return select(selector).filter((element) => frameIds.has(element)).map((frame) => describeFrame(frame, view));
}

/** Returns the page's address and title. With a query, returns `FactsReply` of `read/facts.rs`. @param {Query} [query] */
export async function facts(query) {
  const page = { url: location.href, title: document.title };
  const found = query && (await matchFacts(query));
  return found ? { ...found, page: { ...page, ...found.page } } : page;
}

/** @param {Query} query */
async function matchFacts(query) {
  const { selector, needs, isInList } = query;
  prepareToRead(query);
  const loose = needs.absence ? { accepted: query.acceptedNames, offered: [] } : null;
  const all = select(selector, loose);
  const matches = isInList && !needs.absence ? all.filter(countInListWalk) : all;
  const elements = matches.map((match) => factsOf(match, query));
  const frames = queryDeep('iframe, frame, object, embed').filter((frame) => frameIds.has(frame));
  const containers = selector.within && frames.length ? containersOf(selector, loose) : [];
  const awaitsFrame = needs.absence && loadLazyFrames(frames.filter((frame) => couldMatchIn(selector, frame)));
  const sideways = needs.whole ? partialScrollers(selector) : [];
  const reply = {
    page: { elements },
    nearNames: loose?.offered,
    // A search by `text` goes into each frame instead.
    wantedFrames: selector.text == null && (needs.text || selector.has_text != null) ? [...frameTexts.wanted] : [],
    frames: frames.map((frame) => ({ ...describeFrame(frame, query.view), isInContainer: containers.some((outer) => containsDeep(outer, frame)) })),
    ...(needs.whole && !isInList && planListWalk(selector, all)),
    hasColumns: needs.absence && sideways.length > 0,
    ...(!needs.absence && areSideBySide(sideways, all) && { unread: 'a list draws only some of its columns' }),
    ...(awaitsFrame && { unread: 'a visible frame has not loaded yet' }),
  };
  if (!isInList) await revealMatches(matches, elements, query);
  return reply;
}
