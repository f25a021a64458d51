// @ts-check
// Finds the parts of a custom select or a combobox by their ARIA roles and relations.

import { labelOf, labelsOf, nameOf, roleOf } from './aria.js';
import { isReachable, isRoot } from './layout.js';
import { hasLetterOrDigit } from './patterns.js';
import { foldSpaces, labelKey } from './text.js';
import { childrenOf, closest, containsDeep, focusedElement, parentOf, referencedBy, styleOf } from './tree.js';

const NEVER_A_CHOICE = `label, legend, button, svg, input, select, script, style, h1, h2, h3, h4, h5, h6, [aria-hidden=true], [aria-live],
  [role=listbox], [role=menu], [role=status], [role=alert], [role=log], [role=img], [role=tooltip]`;
const LEVELS_OF_A_WIDGET = 3;

/**
 * What was last typed into each combobox, and what has become of it.
 * @type {WeakMap<Element, {text: string, state: 'typed' | 'picked' | 'kept'}>}
 */
export const typedQueries = new WeakMap();

/**
 * Returns the element that has the combobox's role and state. That is the input, or in older markup its wrapper.
 * @param {Element} element @returns {Element}
 */
export function comboboxOf(element) {
  if (element.localName !== 'input' || element.getAttribute('role') === 'combobox') return element;
  return element.closest('[role=combobox]') ?? element;
}

/** Returns true for a text input with a list of options that the page draws. @param {Element} element @returns {boolean} */
export function isListInput(element) {
  if (!(element instanceof HTMLInputElement) || element.list || element.type === 'hidden') return false;
  const box = comboboxOf(element);
  return (roleOf(box) === 'combobox' || ['list', 'both'].includes(element.ariaAutoComplete ?? '')) && box.ariaHasPopup !== 'dialog';
}

/**
 * Returns true if the input's options are search suggestions. Selects use `type=search` too, but without a `name`.
 * @param {HTMLInputElement} input @returns {boolean}
 */
export function isSearchBox(input) {
  const isDeclared = input.closest('search, [role=search]') !== null || input.enterKeyHint === 'search';
  return isDeclared || (input.type === 'search' && input.name !== '') || /^search\b/i.test(nameOf(input));
}

/** @param {Element} element @returns {boolean} */
export function isListOpen(element) {
  return comboboxOf(element).ariaExpanded === 'true';
}

/** Returns the lists that a combobox declares as its own. @param {Element} element @returns {Element[]} */
export function listsOf(element) {
  const owners = [...new Set([element, comboboxOf(element)])];
  return [...new Set(owners.flatMap((owner) => [...referencedBy(owner, 'aria-controls'), ...referencedBy(owner, 'aria-owns')]))];
}

/** @param {Element} element @returns {boolean} */
function hasOutline(element) {
  const { borderBottomWidth, boxShadow } = styleOf(element);
  return parseFloat(borderBottomWidth) > 0 || boxShadow !== 'none';
}

/**
 * Returns the box that looks like the field. Widgets draw their chosen options in it, beside a borderless input.
 * @param {Element} input @returns {Element}
 */
export function widgetOf(input) {
  const isBare = !hasOutline(input);
  // Beside an ordinary input with no label, the text is its label.
  if (!isBare && !labelOf(input)) return input;
  let widget = input;
  for (let level = 0; level < (isBare ? LEVELS_OF_A_WIDGET : 1); level++) {
    const outer = parentOf(widget);
    if (!outer || isRoot(outer) || outer.matches('form, label, main, dialog')) break;
    if ([...outer.querySelectorAll('input, select, textarea')].some((field) => field !== input && isReachable(field))) break;
    if (isBare && widget !== input && labelsOf(input).some((/** @type {Element} */ label) => outer.contains(label))) break;
    widget = outer;
    if (hasOutline(outer)) break;
  }
  return widget;
}

/** @param {Element} element @param {Element} control @returns {boolean} */
function isPlaceholderText(element, control) {
  if (element.getAttribute('data-placeholder') === '' || referencedBy(control, 'aria-describedby').includes(element)) return true;
  // A placeholder is drawn faintly. So is a chosen option while its list is open or its field is disabled.
  const alpha = Number(/^rgba\(.*, ([\d.]+)\)$/.exec(styleOf(element).color)?.[1] ?? 1);
  return alpha < 0.5 && !containsDeep(element, control) && !control.matches(':disabled, [aria-disabled=true]');
}

/** @param {Node} node @returns {boolean} */
function isChip(node) {
  if (!(node instanceof Element)) return false;
  const isFilled = styleOf(node).backgroundColor !== 'rgba(0, 0, 0, 0)';
  return isFilled || hasOutline(node) || roleOf(node) === 'listitem' || node.querySelector('button, [role=button]') !== null;
}

/** Returns the texts that a widget shows as its chosen options. @param {Element} control @returns {string[]} */
export function shownChoices(control) {
  const isInput = control.localName === 'input';
  const others = [...listsOf(control), ...(isInput ? referencedBy(control, 'aria-labelledby') : [])];
  // The text after an ordinary input is its hints and errors.
  const isAfter = (/** @type {Node} */ node) => isInput && hasOutline(control) && control.compareDocumentPosition(node) === Node.DOCUMENT_POSITION_FOLLOWING;
  /** @type {(node: Node) => string[]} */
  const read = (node) => {
    if (isAfter(node)) return [];
    if (node instanceof Text) return hasLetterOrDigit(node.data) && isReachable(/** @type {Element} */ (parentOf(node))) ? [foldSpaces(node.data)] : [];
    if (!(node instanceof Element) || others.includes(node) || isPlaceholderText(node, control)) return [];
    if (node.matches(NEVER_A_CHOICE) && (isInput || node !== control)) return [];
    /** @type {Node[]} */
    const children = childrenOf(node);
    if (children.every((child) => !(child instanceof Element))) {
      return children.some((child) => read(child).length) ? [foldSpaces(children.map((child) => (child instanceof Text ? child.data : '')).join(''))] : [];
    }
    const parts = children.map((child) => ({ child, texts: read(child) })).filter(({ texts }) => texts.length);
    const texts = parts.flatMap((part) => part.texts);
    const areSeveral = parts.length < 2 || (isInput && containsDeep(node, control)) || parts.every(({ child }) => isChip(child));
    return areSeveral ? texts : [texts.join(' ')];
  };
  const placeholders = ['placeholder', 'aria-placeholder'].map((name) => control.getAttribute(name));
  return read(isInput ? widgetOf(control) : control).filter((text) => !placeholders.includes(text));
}

/** Returns true if the input's text was typed, and no option has been picked for it. @param {HTMLInputElement} input @returns {boolean} */
export function isOnlyTyped(input) {
  const query = typedQueries.get(input);
  if (!query) return false;
  if (query.state === 'picked') return isListOpen(input) && input.value === query.text;
  return isListOpen(input) || labelKey(input.value) === labelKey(query.text);
}

/** @param {Event} event */
function followQuery(event) {
  const input = focusedElement();
  if (!event.isTrusted || !(input instanceof HTMLInputElement) || !isListInput(input)) return;
  if (event.type === 'input') typedQueries.set(input, { text: input.value, state: 'typed' });
  const query = typedQueries.get(input);
  if (!query) return;
  const takesActiveOption = event instanceof KeyboardEvent && event.key === 'Enter' && input.getAttribute('aria-activedescendant');
  const [hit] = event.composedPath();
  const isOption = (/** @type {Element} */ outer) => roleOf(outer) === 'option' || listsOf(input).includes(outer);
  if (takesActiveOption || (event.type === 'pointerdown' && hit instanceof Element && closest(hit, isOption))) query.state = 'picked';
}

for (const type of ['input', 'keydown', 'pointerdown']) addEventListener(type, followQuery, { capture: true });
