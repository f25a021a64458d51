// An author's selectors, and the facts about their matches that assertions need.

import { checkedOf, expandedOf, isDisabled, labelOf, labelsOf, contentName, nameOf, roleOf } from './aria.js';
import { chosenLabelOf, fieldKindOf, isSecretField, surfaceOf, valueOf } from './fields.js';
import { isVisible } from './sight.js';
import { allText, fold, hasWords, labelKey, shownText, spelling, visibleText } from './text.js';
import { childrenOf, focusedElement, holds, queryDeep, shadowOf } from './tree.js';

/** @typedef {{css?: string, testid?: string, role?: string, name?: string, label?: string, text?: string, has_text?: string, within?: Selector}} Selector */

const BUTTON_INPUT = 'input:is([type=submit], [type=button], [type=reset])';

/** Hidden words inside a visible element must not count as seen. @param {Element} element @param {string} words */
function says(element, words) {
  if (element.matches(BUTTON_INPUT)) return hasWords(fold(element.value), words);
  if (!hasWords(allText(element).toLowerCase(), words.toLowerCase())) return false;
  if (!isVisible(element)) return hasWords(allText(element), words);
  return hasWords(visibleText(element), words) || hasWords(shownText(element), words);
}

/** @param {Element} element @param {string} words @returns {Element[]} */
function smallestHolding(element, words) {
  if (!spelling(allText(element)).toLowerCase().includes(spelling(fold(words)).toLowerCase())) return [];
  const inner = childrenOf(element)
    .filter((child) => child.nodeType === Node.ELEMENT_NODE)
    .flatMap((child) => smallestHolding(child, words));
  return inner.length || !says(element, words) ? inner : [element];
}

/** @param {Element} element @param {string} label @returns {boolean} */
function isLabelled(element, label) {
  const labels = [labelOf(element), ...labelsOf(element).map(contentName)];
  return labels.some((text) => text && labelKey(text) === labelKey(label));
}

/** @param {Selector} selector @returns {Element[]} */
function candidatesFor({ css, testid, role, label, text }) {
  if (css) return queryDeep(css);
  if (testid) return queryDeep(`[data-testid="${CSS.escape(testid)}"]`);
  if (role) return queryDeep('*').filter((element) => roleOf(element) === role);
  if (label) {
    const labelled = queryDeep('*').filter((element) => isLabelled(element, label));
    return labelled.some(fieldKindOf) ? labelled.filter(fieldKindOf) : labelled;
  }
  const buttons = queryDeep(BUTTON_INPUT).filter((button) => says(button, text));
  return [...smallestHolding(document.documentElement, text), ...buttons];
}

/** @param {Selector} selector @returns {Element[]} */
export function select(selector) {
  let found = candidatesFor(selector);
  // An alert or a list item has no name by the standard, but people name it by its text.
  if (selector.name != null) found = found.filter((element) => labelKey(nameOf(element) || contentName(element)) === labelKey(selector.name));
  if (selector.has_text != null) found = found.filter((element) => says(element, selector.has_text));
  if (!selector.within) return found;
  const containers = select(selector.within);
  const isInside = (element, outer) => (outer !== element || selector.text) && holds(outer, element);
  return found.filter((element) => containers.some((outer) => isInside(element, outer)));
}

/** A web component keeps its real control in its shadow root. @param {Element} element @returns {Element} */
function controlIn(element) {
  const inner = shadowOf(element) && queryDeep('input, textarea, select, button', shadowOf(element)).find(surfaceOf);
  return inner && !fieldKindOf(element) ? inner : element;
}

/** A restyled checkbox or radio is transparent, and its label is what a person sees. @param {Element} element */
function isDrawnByLabel(element) {
  const isLaidOut = element.matches('input:is([type=checkbox], [type=radio])') && element.checkVisibility({ visibilityProperty: true });
  return isLaidOut && labelsOf(element).some(isVisible);
}

/** @param {Element} element @param {?string} attribute @returns {object} */
export function factsOf(element, attribute) {
  const control = controlIn(element);
  const visible = isVisible(element) || isDrawnByLabel(element);
  const caption = visible && element.matches(BUTTON_INPUT) ? fold(element.value) : undefined;
  return {
    visible,
    textContent: element.textContent,
    visibleText: caption ?? visibleText(element),
    shownText: caption ?? shownText(element),
    attribute: attribute ? element.getAttribute(attribute) : null,
    value: valueOf(control),
    valueLabel: chosenLabelOf(control),
    secret: isSecretField(control),
    checked: checkedOf(element) ?? checkedOf(control),
    expanded: expandedOf(element) ?? expandedOf(control),
    enabled: !isDisabled(control),
    focused: control === focusedElement(),
  };
}
