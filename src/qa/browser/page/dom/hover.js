// Finds the controls that a style rule shows only while the pointer is over them or their row.

import { isReachable } from './layout.js';
import { closest, memoized } from './tree.js';

/** @param {CSSRuleList} rules @param {string} outer @returns {string[]} */
function revealingSelectors(rules, outer) {
  return [...rules].flatMap((rule) => {
    if (rule.media && !matchMedia(rule.media.mediaText).matches) return [];
    const selector = rule.selectorText?.replaceAll('&', `:is(${outer})`) ?? outer;
    const inner = rule.cssRules?.length ? revealingSelectors(rule.cssRules, selector) : [];
    if (!rule.style || !selector.includes(':hover')) return inner;
    const { display, visibility, opacity } = rule.style;
    const reveals = (display && display !== 'none') || visibility === 'visible' || parseFloat(opacity) > 0;
    return reveals ? [selector.replaceAll(':hover', ':is(*)'), ...inner] : inner;
  });
}

/** @type {WeakMap<CSSStyleSheet, {length: number, selectors: string[]}>} */
const readSheets = new WeakMap();

/** @param {CSSStyleSheet} sheet @returns {string[]} */
function selectorsIn(sheet) {
  try {
    const { length } = sheet.cssRules;
    if (readSheets.get(sheet)?.length !== length) {
      readSheets.set(sheet, { length, selectors: revealingSelectors(sheet.cssRules, '*') });
    }
    return readSheets.get(sheet).selectors;
  } catch {
    // A sheet from another origin cannot be read.
    return [];
  }
}

const revealedIn = memoized((root) => {
  const selectors = [...(root.styleSheets ?? []), ...(root.adoptedStyleSheets ?? [])].flatMap(selectorsIn);
  return new Set(selectors.length ? root.querySelectorAll(`:is(${selectors.join(',')})`) : []);
});

/** @param {Element} element @returns {boolean} */
export function appearsOnHover(element) {
  return revealedIn(element.getRootNode()).has(element);
}

/** Returns the element to hover over so that a hidden control appears. @param {Element} element @returns {?Element} */
export function hoverAnchorOf(element) {
  let revealed = false;
  const anchor = closest(element, (outer) => {
    if (isReachable(outer)) return true;
    revealed ||= appearsOnHover(outer);
    return false;
  });
  return revealed ? anchor : null;
}
