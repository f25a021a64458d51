// @ts-check
// Stands between a person and the page while they record. Typing reaches the page at once. A click or a key that could
// change the page is held, so that the runner can see the page as it was, and the runner then sends it.

import { hasPointerCursor, roleOf } from '../dom/aria.js';
import { fieldKindOf } from '../dom/fields.js';
import { isRoot } from '../dom/layout.js';
import { foldSpaces } from '../dom/text.js';
import { closest, elementAt, focusedElement, forgetMemos } from '../dom/tree.js';
import { holdGesture, noteHovered, person, spotOf } from './gestures.js';
import { endTyping, enterField, followTyping, isInField, leavesTypedText, typedFieldAt } from './typing.js';

/** The runner's events are dated an hour ahead, and those that it relays two hours. See `Recording::time_of_input`. */
const HOUR_IN_MS = 3_600_000;
const SHORTEST_DRAG = 8;
const MODIFIER_KEYS = ['Shift', 'Control', 'Alt', 'AltGraph', 'Meta', 'CapsLock', 'Dead', 'Process', 'Unidentified'];
const BROWSER_CHORD = /^(F(5|6|11|12)|Alt\+(Arrow\w+|Home)|(Control|Meta)\+(Shift\+)?([acfijlnqrtw0=+-]|Tab|Page\w+))$/;
const SCROLLING_KEY = /^(Page\w+|Home|End|Arrow\w+|Space)$/;
const EDITING_CHORD = /\+([abcuivxyz]|Arrow\w+|Backspace|Delete|Home|End|Insert)$/;
const LIST_PARTS = '[role=listbox], [role=menu], [role=option], [role=combobox], [aria-haspopup]';
const TAKES_PRESSES = `a, button, input, label, summary, [role], [tabindex], [draggable=true], [onclick]`;
const OUTLINE = { outline: '2px solid #7c5cff', outlineOffset: '-1px', boxShadow: 'inset 0 0 0 999px #7c5cff22' };

const ownDocument = document;
let isPointing = false;
let isListening = false;
/** @type {?{hit: Element, spot: object, x: number, y: number, count: number, isEntry: boolean, selectsText: boolean, isDrag: boolean}} */
let heldPress = null;
/** The rest of a held press, up to its click, is kept from the page too. */
let hidesPress = false;
/** @type {Set<string>} */
const heldKeys = new Set();
let isAfterArrow = false;
/** @type {WeakMap<Element, HTMLOptionElement[]>} */
const optionsBefore = new WeakMap();
/** @type {?{element: Element, animation: Animation}} */
let outlined = null;

/** @param {Event} event */
function keepFromPage(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** An animation draws the outline, because it changes nothing that the page or a check reads. @param {?Element} element */
function drawOutline(element) {
  if (outlined?.element === element) return;
  outlined?.animation.cancel();
  outlined = element && !isRoot(element) ? { element, animation: element.animate([OUTLINE, OUTLINE], { duration: Infinity }) } : null;
}

/** @param {MouseEvent} event @returns {Element} */
const hitOf = (event) => elementAt(event.clientX, event.clientY) ?? document.documentElement;

/** A column is named by its heading. @param {MouseEvent} event @returns {Element} */
function dropTargetAt(event) {
  const hit = hitOf(event);
  const heading = hit.querySelector('h1, h2, h3, h4, h5, h6, [role=heading]');
  return heading && hit.textContent?.trim().startsWith(heading.textContent?.trim() ?? '') ? heading : hit;
}

/** @param {PointerEvent} event @param {Element} hit @returns {boolean} */
function isOnScrollbar({ clientX, clientY }, hit) {
  if (hit === document.documentElement) return clientX >= hit.clientWidth || clientY >= hit.clientHeight;
  const box = hit.getBoundingClientRect();
  const isBeside = hit.scrollHeight > hit.clientHeight && clientX - box.x - hit.clientLeft > hit.clientWidth;
  return hit.clientWidth > 0 && (isBeside || (hit.scrollWidth > hit.clientWidth && clientY - box.y - hit.clientTop > hit.clientHeight));
}

/** @param {Element} field */
function comeToField(field) {
  if (field instanceof HTMLSelectElement) optionsBefore.set(field, [...field.selectedOptions]);
  enterField(field);
}

/** @param {PointerEvent} event @param {boolean} isRelayed */
function onPointerDown(event, isRelayed) {
  const hit = hitOf(event);
  const field = isPointing ? null : typedFieldAt(hit);
  [heldPress, hidesPress, isAfterArrow] = [null, false, false];
  if (isOnScrollbar(event, hit)) return;
  if (isRelayed || (field && (isInField(field) || (!person.held && !leavesTypedText(field))))) {
    person.source = isRelayed ? 'relay' : 'person';
    if (field) comeToField(field);
    return;
  }
  const takesPress = hasPointerCursor(hit) || closest(hit, (outer) => outer.matches(TAKES_PRESSES) && !outer.matches('[role*=dialog], [role=main], [role=tabpanel]'));
  const selectsText = !isPointing && !takesPress && !person.held && !leavesTypedText(null) && [...hit.childNodes].some((node) => node instanceof Text && node.data.trim());
  heldPress = { hit, spot: spotOf(hit, event), x: event.clientX, y: event.clientY, count: 1, isEntry: Boolean(field), selectsText, isDrag: false };
  hidesPress = true;
  event.stopImmediatePropagation();
}

/** @param {MouseEvent} event */
function onMouseDown(event) {
  if (!heldPress) return;
  heldPress.count = event.detail;
  event.stopImmediatePropagation();
  if (!heldPress.selectsText) event.preventDefault();
}

/** @param {MouseEvent} event */
function onMove(event) {
  if (heldPress && !heldPress.selectsText && !heldPress.isEntry) {
    heldPress.isDrag ||= Math.hypot(event.clientX - heldPress.x, event.clientY - heldPress.y) > SHORTEST_DRAG && !heldPress.hit.contains(hitOf(event));
  }
  if (isPointing || heldPress?.isDrag) drawOutline(hitOf(event));
  if (heldPress || person.held) event.stopImmediatePropagation();
}

/** @param {PointerEvent} event */
function onPointerUp(event) {
  const press = heldPress;
  heldPress = null;
  if (!press) return followLater(event);
  event.stopImmediatePropagation();
  drawOutline(null);
  // Chrome dates every `dblclick` now, so a later one may be the runner's.
  setTimeout(() => (hidesPress = heldPress !== null));
  const hasMoved = Math.hypot(event.clientX - press.x, event.clientY - press.y) > SHORTEST_DRAG;
  if (press.selectsText && hasMoved) return;
  endTyping();
  if (isPointing) holdGesture({ kind: 'point' }, press.spot, false);
  else if (press.isEntry) holdGesture({ kind: 'relayPress', isSecond: press.count === 2 }, press.spot, false);
  else if (press.isDrag) holdGesture({ kind: 'drag', to: spotOf(dropTargetAt(event)) }, press.spot, false);
  else if (event.button === 2) holdGesture({ kind: 'rightClick' }, press.spot, false);
  else if (isClick(event, press.hit)) holdGesture({ kind: 'click', isSecond: press.count === 2 }, press.spot, false);
}

/** The middle button follows a link, but presses no button. @param {PointerEvent} event @param {Element} hit @returns {boolean} */
function isClick({ button }, hit) {
  return button === 0 || (button === 1 && Boolean(closest(hit, (outer) => outer.matches('a[href]'))));
}

/** @param {MouseEvent} event @param {boolean} isRelayed */
function onRestOfPress(event, isRelayed) {
  const [target] = event.composedPath();
  // An arrow key chooses the next radio with a click.
  if (isAfterArrow && event.type === 'click' && target instanceof HTMLInputElement && target.type === 'radio') {
    isAfterArrow = false;
    keepFromPage(event);
    holdGesture({ kind: 'click' }, spotOf(target), isRelayed);
  } else if (hidesPress && !isRelayed) {
    keepFromPage(event);
  }
}

/** @param {KeyboardEvent} event @returns {string} */
function chordOf({ key, ctrlKey, altKey, metaKey, shiftKey }) {
  const name = key === ' ' ? 'Space' : key.length === 1 ? key.toLowerCase() : key;
  const isShifted = shiftKey && (key.length > 1 || name !== key);
  return [ctrlKey && 'Control', altKey && 'Alt', metaKey && 'Meta', isShifted && 'Shift', name].filter(Boolean).join('+');
}

/** Returns the gesture that a key is, or null if the page gets it itself. @param {string} chord @param {Element} focused @param {?Element} field @returns {?object} */
function gestureOfKey(chord, focused, field) {
  const press = { kind: 'press', key: chord };
  if (/^(Shift\+)?Tab$/.test(chord)) return null;
  if (field) {
    const takesLines = field.localName === 'textarea' || /** @type {HTMLElement} */ (field).isContentEditable;
    if (/^(Shift\+)?Enter$/.test(chord)) return takesLines || field.localName === 'select' ? null : press;
    return chord === 'Escape' || (/^(Control|Meta)\+(?!Alt)/.test(chord) && !EDITING_CHORD.test(chord)) ? press : null;
  }
  const isCheckable = ['checkbox', 'radio'].includes(fieldKindOf(focused) ?? '');
  const isPressed = chord === 'Space' ? roleOf(focused) !== 'link' : chord === 'Enter' && !isCheckable;
  if (isPressed && (isCheckable || /^(button|link|tab|option|menuitem)$/.test(roleOf(focused)) || focused.localName === 'summary')) return { kind: 'click' };
  // These keys only move within a list or a group. The choice that follows is the gesture.
  const isInList = isCheckable || focused.closest(LIST_PARTS) !== null;
  if (isInList && (SCROLLING_KEY.test(chord) || chord.length === 1)) return null;
  return isRoot(focused) && SCROLLING_KEY.test(chord) ? null : press;
}

/** @param {KeyboardEvent} event @param {boolean} isRelayed */
function onKeyDown(event, isRelayed) {
  if (!event.key || event.isComposing || MODIFIER_KEYS.includes(event.key)) return;
  const [chord, focused] = [chordOf(event), focusedElement() ?? document.documentElement];
  const isEarly = person.held > 0 && !isRelayed;
  if (BROWSER_CHORD.test(chord) && !(isEarly && EDITING_CHORD.test(chord))) return;
  const field = typedFieldAt(focused);
  // AltGr is reported as Control and Alt, and a Mac types accents with Alt.
  const isShortcut = event.metaKey || (event.ctrlKey ? !event.altKey : event.altKey && /[a-z]/i.test(event.key));
  const isText = [...event.key].length === 1 && !isShortcut;
  let gesture;
  if (isPointing) {
    if (event.key === 'Tab' || SCROLLING_KEY.test(chord)) return;
    gesture = { kind: chord === 'Enter' ? 'point' : 'stopPointing' };
  } else if (isEarly || (event.key === 'Tab' && !isRelayed && leavesTypedText(null))) {
    gesture = isText ? { kind: 'relayText', text: event.key } : { kind: 'relayKey', key: chord };
  } else {
    gesture = gestureOfKey(chord, focused, field);
  }
  if (gesture) {
    keepFromPage(event);
    heldKeys.add(event.code);
    if (!isEarly) endTyping();
    if (!event.repeat || isEarly) holdGesture(gesture, spotOf(field ?? focused), isRelayed);
    return;
  }
  person.source = isRelayed ? 'relay' : 'person';
  isAfterArrow = chord.startsWith('Arrow');
  if (event.key === 'Tab') endTyping();
  else if (field || fieldKindOf(focused) === 'select') comeToField(field ?? focused);
}

/** @param {KeyboardEvent} event */
function onKeyUp(event) {
  if (heldKeys.delete(event.code)) return keepFromPage(event);
  const field = typedFieldAt(focusedElement());
  if (event.key === 'Tab' && field && !person.held) comeToField(field);
  followLater(event);
}

/** A widget sets its value in its own listener, which comes after this one. @param {Event} event */
function followLater(event) {
  followTyping(event);
  if (event instanceof InputEvent) return;
  setTimeout(() => {
    forgetMemos();
    followTyping(event);
  });
}

/** Text may come with no key, from an input method or a menu. A script cannot cause this event. */
function onBeforeInput() {
  const field = typedFieldAt(focusedElement());
  if (!person.held) person.source = 'person';
  if (field && person.source !== 'runner') comeToField(field);
}

/** @param {Event} event */
function onValueChange(event) {
  const select = focusedElement();
  if (!(select instanceof HTMLSelectElement)) return event.type === 'input' && followLater(event);
  const before = optionsBefore.get(select) ?? [];
  const added = [...select.selectedOptions].filter((option) => !before.includes(option));
  if (event.type === 'change' && !added.length && !person.held) return;
  event.stopImmediatePropagation();
  if (!added.length || event.type !== 'input') return;
  // The runner makes the choice again, since the page may answer it with a write or another page.
  for (const option of select.options) option.selected = before.includes(option);
  endTyping();
  for (const option of added) holdGesture({ kind: 'choose', option: foldSpaces(option.label) }, spotOf(select), person.source === 'relay');
}

/** @param {DragEvent} event */
function onFileDrop(event) {
  if (!event.dataTransfer?.files.length || person.held) return;
  keepFromPage(event);
  droppedFiles.splice(0, Infinity, ...event.dataTransfer.files);
  holdGesture({ kind: 'drop' }, spotOf(hitOf(event), event), false);
}

/** @type {File[]} The files of the latest drop. Chrome tells the runner where each one is. */
export const droppedFiles = [];

/** @type {Record<string, (event: any, isRelayed: boolean) => unknown>} */
const PERSON_LISTENERS = {
  pointerdown: onPointerDown, mousedown: onMouseDown, pointermove: onMove, mousemove: onMove, pointerup: onPointerUp,
  mouseup: onRestOfPress, click: onRestOfPress, dblclick: onRestOfPress, auxclick: onRestOfPress, contextmenu: onRestOfPress,
  pointerover: (event) => noteHovered(hitOf(event)),
  keydown: onKeyDown, keyup: onKeyUp, beforeinput: onBeforeInput, input: onValueChange, change: onValueChange, drop: onFileDrop,
};

/** @param {Event} event */
function onPersonEvent(event) {
  // A frame's first page may reuse the window of its blank document, and then has another copy of this script.
  const isOwn = event.target instanceof Node && (event.target.ownerDocument ?? event.target) === ownDocument;
  if (!event.isTrusted || !isOwn) return;
  const hoursAhead = Math.round((event.timeStamp - performance.now()) / HOUR_IN_MS);
  if (hoursAhead === 1) {
    person.source = 'runner';
    return;
  }
  forgetMemos();
  PERSON_LISTENERS[event.type](event, hoursAhead > 1);
}

/** Begins to follow the person, if it has not yet. @param {boolean} points Whether their next click only points. */
export function followPerson(points) {
  isPointing = points;
  if (!points) drawOutline(null);
  if (isListening) return;
  isListening = true;
  for (const type of Object.keys(PERSON_LISTENERS)) addEventListener(type, onPersonEvent, { capture: true });
  // A document may come back from the back/forward cache.
  addEventListener('pagehide', (event) => event.isTrusted && (person.held = 0));
}
