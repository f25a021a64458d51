// Finds the elements that a scenario's selector matches.

import { contentName, descriptionOf, labelOf, labelsOf, markupLabelOf, markupNameOf, markupRoleOf, nameOf, roleOf } from '../dom/aria.js';
import { isRow, nearbyText, rowOf } from '../dom/containers.js';
import { fieldKindOf } from '../dom/fields.js';
import { isVisible, rangeAround } from '../dom/layout.js';
import { findFieldsInParts } from '../dom/parts.js';
import { lettersAndDigitsOf } from '../dom/patterns.js';
import { idOf } from '../dom/registry.js';
import { contextText, cutsNumber, foldSpaces, hasWords, isBlock, labelKey, normalizeSpelling } from '../dom/text.js';
import { childrenOf, closest, containsDeep, queryDeep } from '../dom/tree.js';
import { doubtAboutWords, leastVisible, LEVEL, searchableTextOf, textVariantsOf, visibilityOf, visibilityOfName, whyTextIsUnseen } from '../visibility/seen.js';

/** @typedef {{css?: string, testid?: string, role?: string, name?: string, label?: string, text?: string, has_text?: string, include_hidden?: boolean, within?: Selector}} Selector */
/**
 * @typedef {object} LooseMatch For a check of absence, which matches a name as loosely as a goal does.
 * @property {[string, number][]} accepted The names and elements that the runner has accepted.
 * @property {{name: string, control: object}[]} offered Collects the candidates that the runner must still decide on.
 */

/** @param {string} words @returns {string[]} */
function tokensOf(words) {
  return normalizeSpelling(foldSpaces(words)).toLowerCase().split(' ');
}

/**
 * Returns the text that directly touches an element's text on one side, in the same line.
 * @param {Element} element @param {'previous' | 'next'} side @returns {string}
 */
function touchingText(element, side) {
  const walker = document.createTreeWalker(closest(element, isBlock) ?? element, NodeFilter.SHOW_TEXT);
  walker.currentNode = element;
  let node = walker[`${side}Node`]();
  while (node && (element.contains(node) || !node.data)) node = walker[`${side}Node`]();
  if (!node) return '';
  const own = document.createRange();
  own.selectNodeContents(element);
  const [before, after] = (side === 'next' ? [own, rangeAround(node)] : [rangeAround(node), own]).map((range) => [...range.getClientRects()]);
  return Math.abs(before.at(-1)?.right - after[0]?.left) < 1 ? node.data : '';
}

/** Returns true if a number continues outside the element, as in `-<b>5</b>`. @param {Element} element @param {string} words @param {string} text */
function continuesNumber(element, words, text) {
  if (!/\d/.test(words) || isBlock(element)) return false;
  return cutsNumber(text.startsWith(words) ? touchingText(element, 'previous') : '', words, text.endsWith(words) ? touchingText(element, 'next') : '');
}

/** @param {Element} element @param {string} words @param {number} level @returns {boolean} */
function showsWords(element, words, level) {
  return textVariantsOf(element, level).some((text) => hasWords(text, words) && !continuesNumber(element, words, text));
}

/**
 * Returns the `LEVEL` at which a person sees these words in an element, or -1 if it lacks them.
 * @param {Element} element @param {string} words @returns {number}
 */
function levelOfWords(element, words) {
  if (!tokensOf(words).every((token) => searchableTextOf(element).includes(token))) return -1;
  if (showsWords(element, words, LEVEL.doubtful)) return showsWords(element, words, LEVEL.seen) && !doubtAboutWords(element, words) ? LEVEL.seen : LEVEL.doubtful;
  return showsWords(element, words, LEVEL.unseen) ? LEVEL.unseen : -1;
}

/**
 * Returns the smallest elements that contain the words. A hidden one does not replace a larger one that shows them.
 * @param {Element} element @param {string} words @param {string[]} tokens @returns {{element: Element, level: number}[]}
 */
function smallestContaining(element, words, tokens) {
  if (!tokens.every((token) => searchableTextOf(element).includes(token))) return [];
  const inner = childrenOf(element)
    .filter((child) => child.nodeType === Node.ELEMENT_NODE && element.localName !== 'select')
    .flatMap((child) => smallestContaining(child, words, tokens));
  const best = inner.reduce((most, match) => Math.max(most, match.level), -1);
  const timesIn = (outer, token) => searchableTextOf(outer).split(token).length - 1;
  const isElsewhere = (token) => timesIn(element, token) > inner.reduce((sum, match) => sum + timesIn(match.element, token), 0);
  if (best === LEVEL.seen || (inner.length && !tokens.every(isElsewhere))) return inner;
  const level = levelOfWords(element, words);
  return level > best ? [...inner, { element, level }] : inner;
}

/** Describes the element as a decider would see it, with only the fields that affect its name. @param {Element} element @returns {object} */
function asControl(element) {
  const [kind, name] = [fieldKindOf(element), nameOf(element) || contentName(element)];
  const field = kind && { kind, placeholder: element.getAttribute('placeholder') ?? '' };
  const near = kind && !labelOf(element) ? nearbyText(element) : markupLabelOf(element);
  return { node: { element: idOf(element) }, role: roleOf(element), name, text: contextText(element), description: descriptionOf(element), field, near };
}

/** @param {Element} element @param {string} name @param {?LooseMatch} loose @returns {boolean} */
function matchNameLoosely(element, name, loose) {
  if (!loose) return false;
  if (labelKey(markupNameOf(element)) === labelKey(name)) return true;
  if (loose.accepted.some(([accepted, id]) => accepted === name && id === idOf(element))) return true;
  const control = asControl(element);
  const labels = labelKey([control.name, control.text, control.description, control.near, control.field?.placeholder].join(' '));
  const words = lettersAndDigitsOf(labelKey(name), ' ').split(' ').filter(Boolean);
  if (words.every((word) => labels.includes(word))) loose.offered.push({ name, control: { ...control, row: rowOf(element), isRow: isRow(element) } });
  return false;
}

/** @param {Element} element @param {string} name @returns {boolean} */
function isNamed(element, name) {
  // An alert or a list item has no name by the standard, but people name it by its text.
  if (labelKey(nameOf(element) || contentName(element)) === labelKey(name)) return true;
  // A generated tooltip joins Chrome's name while our own pointer rests on the control.
  return element.matches(':hover') && labelKey(markupNameOf(element)) === labelKey(name);
}

/** @param {Element} element @param {string} label @param {?LooseMatch} loose @returns {boolean} */
function matchLabel(element, label, loose) {
  const labels = [labelOf(element), ...labelsOf(element).map(contentName)].filter(Boolean);
  if (labels.some((text) => labelKey(text) === labelKey(label))) return true;
  return loose !== null && (labels.length > 0 || fieldKindOf(element) !== undefined) && matchNameLoosely(element, label, loose);
}

/** @param {Selector} selector @param {?LooseMatch} loose @returns {Element[]} */
function candidatesFor({ css, testid, role, label, text }, loose) {
  if (css) return queryDeep(css);
  if (testid) return queryDeep(`[data-testid="${CSS.escape(testid)}"]`);
  if (role) {
    const roles = role === 'image' ? [role, 'img'] : [role];
    return queryDeep('*').filter((element) => roles.includes(roleOf(element)) || (loose && roles.includes(markupRoleOf(element))));
  }
  if (label) {
    findFieldsInParts();
    const labelled = queryDeep('*').filter((element) => matchLabel(element, label, loose));
    return !loose && labelled.some(fieldKindOf) ? labelled.filter(fieldKindOf) : labelled;
  }
  return smallestContaining(document.documentElement, text, tokensOf(text)).map((match) => match.element);
}

/** Returns the matches, including hidden ones. @param {Selector} selector @param {?LooseMatch} loose @returns {Element[]} */
export function select(selector, loose = null) {
  let found = candidatesFor(selector, loose);
  if (selector.within) {
    const containers = containersOf(selector, loose);
    found = found.filter((element) => containers.some((outer) => (outer !== element || selector.text) && containsDeep(outer, element)));
  }
  const { name, has_text: words } = selector;
  if (name != null) found = found.filter((element) => isNamed(element, name) || matchNameLoosely(element, name, loose));
  // Hidden words inside an element that is drawn do not count.
  const leastLevelIn = (element) => (selector.include_hidden || !isVisible(element) ? LEVEL.unseen : LEVEL.doubtful);
  return words == null ? found : found.filter((element) => levelOfWords(element, words) >= leastLevelIn(element));
}

/** @param {Selector} selector One that has `within`. @param {?LooseMatch} loose @returns {Element[]} */
export function containersOf({ within, include_hidden }, loose) {
  return select({ include_hidden, ...within }, loose);
}

/**
 * A match is only as visible as the words by which it was found.
 * @param {Element} element @param {Selector} selector @returns {import('../visibility/seen.js').Visibility}
 */
export function visibilityOfMatch(element, { text, has_text, name }) {
  const visibilityOfWords = (words) => {
    const level = Math.max(levelOfWords(element, words), LEVEL.unseen);
    return { level, why: level < LEVEL.seen ? (doubtAboutWords(element, words)?.why ?? whyTextIsUnseen(element)) : undefined };
  };
  const visibilities = [text, has_text].filter((words) => words != null).map(visibilityOfWords);
  return leastVisible(visibilityOf(element), ...visibilities, ...(name == null || labelOf(element) ? [] : [visibilityOfName(element, name)]));
}
