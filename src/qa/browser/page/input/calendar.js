// @ts-check
// Reads an open calendar as a person does: the numbers from 1 in rows of seven are a month, and the words above them
// say which.

import { hasPointerCursor, isDisabled, nameOf } from '../dom/aria.js';
import { hintOf } from '../dom/containers.js';
import { isReachable, isRoot, isTextVisible } from '../dom/layout.js';
import { lettersAndDigitsOf } from '../dom/patterns.js';
import { contextText, foldSpaces } from '../dom/text.js';
import { boxOf, closest, containsDeep, focusedElement, parentOf, queryDeep, rootsIn, styleOf } from '../dom/tree.js';
import { registerTarget } from '../read/observe.js';
import { announceChange, elementOf } from './edit.js';

const SHORTEST_MONTH = 28;
const LEVELS_TO_TITLE = 8;
const CALENDAR_BUTTONS = 'a, button, [role=button]';

/** @typedef {{grid: Element, days: Element[]}} Month */

/** @type {Set<Element>} The months that were on the page before the field was clicked, and so are not its own. */
let otherMonths = new Set();

/** @param {Node} root @returns {Text[]} */
function textsIn(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  return texts;
}

/** @returns {Month[]} */
function drawnMonths() {
  /** @type {Element[][]} */
  const runs = [];
  for (const text of rootsIn(document).flatMap(textsIn)) {
    const day = /^\s*\d\d?\s*$/.test(text.data) && isTextVisible(text) ? Number(text.data) : 0;
    if (day === 1) runs.push([]);
    if (day - 1 === runs.at(-1)?.length) runs.at(-1)?.push(/** @type {Element} */ (parentOf(text)));
  }
  const centreOf = (/** @type {Element} */ day) => boxOf(day).left + boxOf(day).width / 2;
  const isInWeeks = (/** @type {Element[]} */ days) => Math.abs(centreOf(days[0]) - centreOf(days[7])) < 8 && Math.abs(centreOf(days[0]) - centreOf(days[1])) > 8;
  const months = runs.filter((days) => days.length >= SHORTEST_MONTH && days.length <= 31 && isInWeeks(days));
  return months.map((days) => ({ days, grid: /** @type {Element} */ (closest(days[0], (outer) => containsDeep(outer, days[SHORTEST_MONTH - 1]))) }));
}

/** Returns the number of the first month that the text names, counted from the year 0. @param {string} text @returns {?number} */
function monthIn(text) {
  const year = /(?<!\d)(1[89]|2\d)\d\d(?!\d)/.exec(text)?.[0];
  if (!year) return null;
  const words = lettersAndDigitsOf(text.toLowerCase(), ' ').split(' ');
  const language = /^[a-z]{2,3}\b/i.exec(document.documentElement.lang)?.[0];
  for (const month of /** @type {const} */ (['long', 'short'])) {
    for (const format of [language, 'en', undefined].map((locale) => new Intl.DateTimeFormat(locale, { month }))) {
      const names = [...Array(12).keys()].map((index) => format.format(new Date(2000, index)).toLowerCase().replace('.', ''));
      const named = words.find((word) => names.includes(word));
      if (named) return Number(year) * 12 + names.indexOf(named);
    }
  }
  const [, after, before] = new RegExp(`${year}\\s?[-/.年년]\\s?(\\d\\d?)|(\\d\\d?)[-/.]${year}`).exec(text) ?? [];
  return (after ?? before) ? Number(year) * 12 + Number(after ?? before) - 1 : null;
}

/** Returns the box that holds the months and their title, and the first month's number. @param {Month[]} months */
function titleOver(months) {
  const isInGrid = (/** @type {Node} */ node) => months.some(({ days }) => days.includes(/** @type {Element} */ (parentOf(node))));
  /** @type {?Element} */
  let box = months[0].grid;
  for (let level = 0; box && !isRoot(box) && level < LEVELS_TO_TITLE; level++, box = parentOf(box)) {
    const shown = textsIn(box).filter((text) => !isInGrid(text) && isTextVisible(text)).map((text) => text.data);
    const chosen = [...box.querySelectorAll('select, input')].map((field) => (field instanceof HTMLSelectElement ? field.selectedOptions[0]?.label : /** @type {HTMLInputElement} */ (field).value));
    const first = monthIn(foldSpaces([...shown, ...chosen].join(' ')));
    if (first !== null) return { box, first };
  }
  return null;
}

/** Returns the button that turns the calendar by a month, or by a year. @param {Element} start @param {Month[]} months @param {number} distance */
function turningButton(start, months, distance) {
  const [direction, glyphs] = distance > 0 ? [/next|forward|right/i, /^[›>→❯▶»]+$/] : [/prev|back|left|last/i, /^[‹<←❮◀«]+$/];
  const wordsOf = (/** @type {Element} */ button) => nameOf(button) || contextText(button) || hintOf(button);
  const turns = (/** @type {Element} */ button) => glyphs.test(wordsOf(button)) || direction.test(wordsOf(button)) || direction.test(hintOf(button));
  const isByYear = (/** @type {Element} */ button) => /year|double|[«»]|<<|>>/i.test(wordsOf(button));
  const isButton = (/** @type {Element} */ each) => each.matches(CALENDAR_BUTTONS) || (hasPointerCursor(each) && !hasPointerCursor(parentOf(each) ?? each));
  /** @type {?Element} */
  let box = start;
  for (let level = 0; box && !isRoot(box) && level < LEVELS_TO_TITLE; level++, box = parentOf(box)) {
    const isDay = (/** @type {Element} */ button) => months.some(({ days }) => days.some((day) => containsDeep(button, day)));
    const buttons = queryDeep('*', box).filter((each) => isButton(each) && isReachable(each) && !isDay(each) && turns(each));
    // Of two arrows that look alike, the one nearer to the title turns by a month.
    const byMonth = buttons.filter((button) => !isByYear(button)).at(distance > 0 ? 0 : -1);
    const button = (Math.abs(distance) > 6 && buttons.find(isByYear)) || byMonth || buttons[0];
    // The arrows of the page around a floating calendar are not its own.
    if (button || ['absolute', 'fixed'].includes(styleOf(box).position) && months.every(({ grid }) => box !== grid && box?.contains(grid))) return button;
  }
  return undefined;
}

/** @param {Element} box @param {number} year @returns {boolean} Whether a list of years was set to this one. */
function chooseYear(box, year) {
  const option = [...box.querySelectorAll('option')].find((each) => each.label.trim() === String(year) && !each.selected);
  const select = option?.closest('select');
  if (!option || !select) return false;
  option.selected = true;
  announceChange(select);
  return true;
}

/** @param {number} id @returns {boolean} Whether the field's calendar is open already. */
export function beginCalendar(id) {
  const field = elementOf(id);
  const floats = (/** @type {Element} */ outer) => ['absolute', 'fixed'].includes(styleOf(outer).position) && !containsDeep(outer, field);
  const isActive = field.ariaExpanded === 'true' || containsDeep(field, focusedElement());
  const grids = drawnMonths().map(({ grid }) => grid);
  otherMonths = new Set(grids.filter((grid) => !isActive || !closest(grid, floats)));
  return otherMonths.size < grids.length;
}

/** Returns the button beside a field that opens its calendar. @param {number} id @returns {?number} */
export function calendarButtonOf(id) {
  const field = elementOf(id);
  const opens = (/** @type {Element} */ each) => /calendar|date/i.test(`${nameOf(each)} ${hintOf(each)}`) || contextText(each) === '📅';
  const button = [...(parentOf(field)?.querySelectorAll(`${CALENDAR_BUTTONS}, img`) ?? [])].find((each) => each !== field && isReachable(each) && opens(each));
  return button ? registerTarget(button, 'button') : null;
}

/**
 * Returns what to do next in order to pick a date. `shown` is the number of the first month in view.
 * @param {number} year @param {number} month @param {number} day
 * @returns {{next: 'open' | 'wait' | 'turn' | 'pick' | 'refuse', shown?: number, element?: number}}
 */
export function calendarStep(year, month, day) {
  const months = drawnMonths().filter(({ grid }) => !otherMonths.has(grid));
  if (!months.length) return { next: 'open' };
  const isRunning = (/** @type {Animation} */ animation) => animation.playState === 'running' && animation.effect?.getComputedTiming().endTime !== Infinity;
  const title = titleOver(months);
  if (!title || months.some(({ grid }) => closest(grid, (outer) => outer.getAnimations().some(isRunning)))) return { next: 'wait' };
  const shown = title.first;
  const distance = year * 12 + month - 1 - shown;
  const isPick = distance >= 0 && distance < months.length;
  if (!isPick && Math.floor(shown / 12) !== year && chooseYear(title.box, year)) return { next: 'wait' };
  const number = months[distance]?.days[day - 1];
  const target = isPick ? number && (closest(number, (outer) => outer === months[distance].grid || outer.matches(CALENDAR_BUTTONS)) ?? number) : turningButton(title.box, months, distance);
  const element = isPick && target === months[distance].grid ? number : target;
  if (!element || isDisabled(element)) return { next: 'refuse', shown };
  return { next: isPick ? 'pick' : 'turn', shown, element: registerTarget(element, 'button') };
}
