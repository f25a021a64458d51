// @ts-check
// The facts about a selector's matches that the judge needs.

import { checkedOf, expandedOf, isDisabled } from '../dom/aria.js';
import { partialScrollers, runAcross } from './virtual_columns.js';
import { colourBehind, setColourBehindFrame } from '../visibility/cover.js';
import { chosenOf, fieldKindOf, isSecretField, surfaceOf, valueOf } from '../dom/fields.js';
import { couldMatchIn, isNewInListWalk, planListWalk } from './virtual_lists.js';
import { messageFactsOf } from './messages.js';
import { frameIds } from './observe.js';
import { hasStayedHidden, loadLazyFrames, mayAppearInView, readInView } from './reveal.js';
import { drawingOf, frameTexts, isShownByProxy, leastSight, LEVEL, readingsOf, seenContentOf, sightOf, whyTextIsUnseen } from '../visibility/seen.js';
import { containersOf, select, sightOfMatch } from './selectors.js';
import { boxOf, focusedElement, holds, queryDeep, shadowOf } from '../dom/tree.js';
import { setTypedTexts } from '../visibility/typed.js';

/** @typedef {import('./selectors.js').Selector} Selector */
/** @typedef {{sight: import('../visibility/seen.js').Sight, colourBehind?: ?import('../visibility/paint.js').Colour}} FrameView How a document shows through its frames. */
/**
 * @typedef {object} Query See `Query` in facts.rs.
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
  const inner = shadow && queryDeep('input, textarea, select, button', shadow).find(surfaceOf);
  return inner && !fieldKindOf(element) ? inner : element;
}

/** Whoever asks for a `meta` asks if it is there. An input's type may change, so it can be hidden. @param {Selector} selector @param {Element} element */
function namesTagOf({ css }, { localName }) {
  return localName !== 'input' && (css ?? '').replace(/\[.*?\]/g, '').split(/[\s>+~,]+/).some((part) => /^[a-z]*/.exec(part)?.[0] === localName);
}

/** @param {Element} element @param {boolean} isAsWritten Hidden text counts too. @returns {object} */
function textFactsOf(element, isAsWritten) {
  const [visibleText, ...otherTexts] = readingsOf(element, isAsWritten ? LEVEL.unseen : LEVEL.seen);
  if (isAsWritten) return { textContent: element.textContent, visibleText: visibleText || element.textContent, otherTexts };
  const drawn = readingsOf(element, LEVEL.doubtful);
  const doubtfulTexts = drawn.join('\n') === [visibleText, ...otherTexts].join('\n') ? [] : drawn;
  return { textContent: seenContentOf(element), visibleText, otherTexts, doubtfulTexts, whyUnseen: whyTextIsUnseen(element) };
}

/** @param {Element} element @param {Query} query */
function factsOf(element, { selector, needs, view }) {
  const control = controlIn(element);
  const frameSight = view?.sight ?? { level: LEVEL.seen };
  const neverDrawn = Boolean(selector.css || selector.testid) && element.matches(NEVER_DRAWN);
  const isTaken = selector.include_hidden || (neverDrawn && namesTagOf(selector, element));
  const sight = isTaken ? { level: LEVEL.seen } : leastSight(sightOfMatch(element, selector), frameSight);
  const visible = sight.level === LEVEL.seen;
  const isAsWritten = selector.include_hidden || neverDrawn || sight.level === LEVEL.unseen;
  return {
    ...(needs.text && textFactsOf(element, isAsWritten)),
    ...(!visible && { whyUnseen: sight.why }),
    ...(visible && messageFactsOf(element)),
    visible,
    doubtful: sight.level === LEVEL.doubtful,
    shownByProxy: needs.control && !visible && frameSight.level === LEVEL.seen && isShownByProxy(control),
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
export function describeFrame(frame, outer) {
  setColourBehindFrame(outer?.colourBehind);
  const sight = leastSight(sightOf(frame), outer?.sight ?? { level: LEVEL.seen });
  const { x, y, width, height } = boxOf(frame);
  const isDrawn = sight.level > LEVEL.unseen;
  return { id: frameIds.get(frame), isDrawn, view: { sight, colourBehind: isDrawn ? colourBehind(drawingOf(frame), x + width / 2, y + height / 2) : null } };
}

/** @param {Query} query */
function prepareToRead({ view, typed, frameTexts: known }) {
  setColourBehindFrame(view?.colourBehind);
  setTypedTexts(typed);
  Object.assign(frameTexts, { known, wanted: new Set() });
}

/** A frame's text, for the element that holds the frame. @param {Query} query @returns {string} */
export function wholeText(query) {
  prepareToRead(query);
  return ` ${readingsOf(document.documentElement, query.needs.absence ? LEVEL.doubtful : LEVEL.seen).at(-1)} `;
}

/** @param {Element[]} matches @param {ReturnType<typeof factsOf>[]} elements Gains what scrolling brings out. @param {Query} query */
async function revealMatches(matches, elements, query) {
  if (!query.needs.whole && elements.some((facts) => facts.visible || facts.shownByProxy)) return;
  const waiting = matches.filter((match, at) => !elements[at].visible && !elements[at].shownByProxy && (hasStayedHidden(match) || mayAppearInView(match)));
  for (const match of waiting.slice(0, MOST_REVEALED)) {
    const facts = hasStayedHidden(match) ? null : await readInView(match, () => factsOf(match, query));
    // Matches tend to be alike, so one that stays hidden speaks for the rest.
    if (!facts) return;
    elements[matches.indexOf(match)] = facts;
  }
}

/** @param {Query} query @returns {Promise<object>} See `Reply` in facts.rs. */
export async function matchFacts(query) {
  const { selector, needs, isInList } = query;
  prepareToRead(query);
  const loose = needs.absence ? { accepted: query.acceptedNames, offered: [] } : null;
  const all = select(selector, loose);
  const matches = isInList && !needs.absence ? all.filter(isNewInListWalk) : all;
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
    frames: frames.map((frame) => ({ ...describeFrame(frame, query.view), isInContainer: containers.some((outer) => holds(outer, frame)) })),
    ...(needs.whole && !isInList && planListWalk(selector, all)),
    hasColumns: needs.absence && sideways.length > 0,
    ...(!needs.absence && runAcross(sideways, all) && { unread: 'a list draws only some of the items that run across it' }),
    ...(awaitsFrame && { unread: 'a frame that a person can see has not loaded' }),
  };
  if (!isInList) await revealMatches(matches, elements, query);
  return reply;
}
