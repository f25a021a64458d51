// @ts-check
// Reads what styles add to an element with `::before`, `::after` and `::marker`.

import { boxOf, closest, memoized, shadowOf, styleOf } from '../dom/tree.js';

const PSEUDO = /::?(before|after|marker)\b/g;
// Below this many elements, it is quicker to ask each than to read the style sheets.
const FEWEST_TO_INDEX = 500;

/** Returns the selectors of the rules that generate content, or null if they cannot be listed. @param {CSSRuleList} rules @returns {?string[]} */
function generatingSelectorsIn(rules) {
  const selectors = [];
  for (const rule of rules) {
    if (rule instanceof CSSStyleRule && rule.style.content) selectors.push(rule.selectorText);
    const inner = rule instanceof CSSImportRule ? rule.styleSheet?.cssRules : 'cssRules' in rule && /** @type {CSSRuleList} */ (rule.cssRules);
    const nested = inner ? generatingSelectorsIn(inner) : [];
    // A nested or scoped rule depends on the one around it.
    const isRelative = rule instanceof CSSStyleRule || rule instanceof CSSScopeRule;
    if (!nested || (isRelative && nested.length) || (rule instanceof CSSNestedDeclarations && rule.style.content)) return null;
    selectors.push(...nested);
  }
  return selectors;
}

/**
 * Returns the elements for which the document's styles may generate content, or null if that could be any element.
 * @type {(root: Document) => ?Set<Element>}
 */
const generatingHostsOf = memoized((root) => {
  if (root.getElementsByTagName('*').length < FEWEST_TO_INDEX) return null;
  try {
    const lists = [...root.styleSheets, ...root.adoptedStyleSheets].map((sheet) => generatingSelectorsIn(sheet.cssRules));
    if (lists.includes(null)) return null;
    const hosts = lists.flat().join(',').replace(PSEUDO, ':is(*)');
    return new Set(hosts ? root.querySelectorAll(hosts) : []);
  } catch {
    // The rules of another origin's style sheet cannot be read.
    return null;
  }
});

/** A shadow root's styles reach its own elements, its host and what is slotted into it. @param {Element} element @returns {boolean} */
function isStyledByShadow(element) {
  return Boolean(shadowOf(element) || (element.parentElement && shadowOf(element.parentElement))) || element.getRootNode() !== document;
}

/** Returns the style of a pseudo-element, if it has content. @param {Element} host @param {string} pseudo @returns {?CSSStyleDeclaration} */
export function generatedStyleOf(host, pseudo) {
  if (generatingHostsOf(document)?.has(host) === false && !isStyledByShadow(host)) return null;
  const style = getComputedStyle(host, pseudo);
  return style.content === 'none' ? null : style;
}

/** @param {Element} host @param {string} pseudo @returns {string} */
export function generatedTextOf(host, pseudo) {
  const content = generatedStyleOf(host, pseudo)?.content;
  if (!content?.includes('"')) return '';
  // What follows a slash is for screen readers.
  const parts = [...(content.match(/[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^)])*\)|"(?:[^"\\]|\\.)*"|\//g) ?? [])];
  const strings = parts.slice(0, parts.includes('/') ? parts.indexOf('/') : undefined).filter((part) => part.startsWith('"'));
  const unescape = (/** @type {string} */ _, /** @type {string} */ code, /** @type {string} */ letter) => letter ?? String.fromCodePoint(parseInt(code, 16));
  return strings.map((string) => string.slice(1, -1).replace(/\\(?:([\da-f]{1,6}) ?|(.))/gi, unescape)).join('');
}

/** @param {DOMRect} box @param {CSSStyleDeclaration} style @returns {DOMRect} The box once it is moved and scaled. */
function transformedBox({ x, y, width, height }, { translate, scale, transform, transformOrigin }) {
  const [originX, originY] = transformOrigin.split(' ').map(parseFloat);
  const shift = (/** @type {string} */ length, /** @type {number} */ axis) => (parseFloat(length) || 0) * (length.endsWith('%') ? [width, height][axis] / 100 : 1);
  const [shiftX, shiftY = 0] = translate.split(' ').map(shift);
  const [scaleX, scaleY = scaleX] = scale === 'none' ? [1] : scale.split(' ').map(Number);
  const own = new DOMMatrix(transform.startsWith('matrix') ? transform : undefined);
  const matrix = new DOMMatrix().translate(x + originX + shiftX, y + originY + shiftY).scale(scaleX, scaleY).multiply(own).translate(-originX, -originY);
  return new DOMQuad(...[[0, 0], [width, 0], [width, height], [0, height]].map(([left, top]) => matrix.transformPoint({ x: left, y: top }))).getBounds();
}

/**
 * Returns the box of a pseudo-element, if it is positioned out of the flow.
 * @param {Element} host @param {CSSStyleDeclaration} style @returns {?DOMRect}
 */
export function floatingBoxOf(host, style) {
  if (style.display === 'none' || !/absolute|fixed/.test(style.position)) return null;
  const holder = closest(host, (outer) => styleOf(outer).transform !== 'none' || (style.position === 'absolute' && styleOf(outer).position !== 'static'));
  const pageOrigin = style.position === 'fixed' ? [0, 0] : [-scrollX, -scrollY];
  const [x, y] = holder ? [boxOf(holder).x + holder.clientLeft, boxOf(holder).y + holder.clientTop] : pageOrigin;
  const sum = (/** @type {string[]} */ ...names) => names.reduce((total, name) => total + parseFloat(style.getPropertyValue(name)), 0);
  const edges = (/** @type {string[]} */ ...sides) => (style.boxSizing === 'border-box' ? [] : sides.flatMap((side) => [`padding-${side}`, `border-${side}-width`]));
  const box = new DOMRect(x + sum('left', 'margin-left'), y + sum('top', 'margin-top'), sum('width', ...edges('left', 'right')), sum('height', ...edges('top', 'bottom')));
  return Number.isNaN(box.right + box.bottom) ? null : transformedBox(box, style);
}
