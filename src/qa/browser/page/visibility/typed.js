// @ts-check
// Tracks the fields and editors that the run typed into. Finding the typed text there proves nothing about the app.

import { isEditor } from '../dom/aria.js';
import { foldSpaces, labelKey } from '../dom/text.js';
import { closest, focusedElement, memoized, parentOf } from '../dom/tree.js';

/** @type {WeakMap<Element, string>} Each field or editor that was typed into, with the text that it had before. */
const textBeforeTyping = new WeakMap();
/** @type {string[]} What the run typed in this tab. A page may draw a field anew, or get it back from its server. */
let typedKeys = [];

/** @param {string[]} texts */
export function setTypedTexts(texts) {
  typedKeys = texts.map(labelKey).filter(Boolean);
}

/** @param {Event} event */
function noteTyping(event) {
  const field = focusedElement();
  if (!field || event.target !== document.activeElement || (field === document.body && !isEditor(field)) || field.matches('select, [type=checkbox], [type=radio]')) return;
  // An editor with a hidden field shows the text in the element around that field.
  const { width, height } = field.getBoundingClientRect();
  const isHidden = field.localName === 'textarea' && Math.min(width, height) <= 2;
  const holder = isHidden ? closest(parentOf(field), (outer) => outer.textContent?.trim()) : null;
  for (const element of [field, ...(holder && holder !== document.body ? [holder] : [])]) {
    if (!textBeforeTyping.has(element)) textBeforeTyping.set(element, event.type === 'input' ? '' : foldSpaces(element.textContent));
  }
}

for (const type of ['beforeinput', 'input']) addEventListener(type, noteTyping, { capture: true, passive: true });

/** @param {HTMLInputElement | HTMLTextAreaElement} field @returns {boolean} */
export function holdsTypedValue(field) {
  return textBeforeTyping.has(field) || typedKeys.includes(labelKey(field.value));
}

/**
 * Returns what the editor around an element held before the run typed into it, or null if there is no such editor.
 * @type {(element: Element) => ?string}
 */
const earlierTextAround = memoized((element) => {
  const known = textBeforeTyping.get(element);
  if (known !== undefined) return known;
  if (element instanceof HTMLElement && isEditor(element) && typedKeys.includes(labelKey(element.innerText))) return '';
  const parent = parentOf(element);
  return parent ? earlierTextAround(parent) : null;
});

/** @param {Text} node @param {Element} owner @returns {boolean} */
export function isTypedText(node, owner) {
  const earlier = earlierTextAround(owner);
  return earlier !== null && !earlier.includes(foldSpaces(node.data));
}
