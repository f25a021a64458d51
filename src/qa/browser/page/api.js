// Everything that the runner calls in a document. It runs in a world that the page cannot touch.

import { activity, beginInput, isBlank, nextFrameIfDrawn, nextTask } from './wait/activity.js';
import { aim, cancelPress, obstacleOverFrame, pressOutcome, throughFrame, watchPress } from './input/aim.js';
import { dropZoneOf, fileDragState, watchFileDrag } from './input/drop.js';
import { assignValue, focusField, lostEntry, readField, rememberEntry, reviewEntries, takeRewrittenEntries } from './input/edit.js';
import { askChromeForNames } from './dom/aria.js';
import { leaveColumns, nextColumns } from './read/virtual_columns.js';
import { describeFrame, matchFacts, wholeText } from './read/facts.js';
import { awaitRows, leaveList, nextRows } from './read/virtual_lists.js';
import { hadEffect } from './wait/effects.js';
import { messageLines } from './read/messages.js';
import { askPage } from './wait/ask_page.js';
import { frameIds, isLarge, listening, observe, observed } from './read/observe.js';
import { beginChoice, choiceProblem, chooseNativeOption, datalistValues, findOpenOption, keepFreeText, leaveCombobox, nativeChoiceUndone, openListState, scrollOptions } from './input/options.js';
import { beginScroll, scrollOneStride } from './input/scroll.js';
import { secretBoxes } from './read/secrets.js';
import { select } from './read/selectors.js';
import { isReachable, isScroller } from './dom/layout.js';
import { contextText, hasWords, leadingText } from './dom/text.js';
import { adoptClosedRoot, closest, countClosedRoots, elementAt, forgetMemos, queryDeep } from './dom/tree.js';

/** @type {Map<string, Element>} */
const frameOwners = new Map();
/** @type {?{scrollers: Element[], starts: number[], index: number, rewound: boolean, stalls: number}} */
let sweep = null;

/** One stride of a search through every scroller. @param {string} words @returns {'found' | 'moved' | 'exhausted'} */
function sweepFor(words, restart) {
  if (hasWords(contextText(document.documentElement).toLowerCase(), words.toLowerCase())) return 'found';
  if (restart) {
    const scrollers = [...queryDeep('*').filter((element) => isScroller(element) && isReachable(element)), document.scrollingElement];
    sweep = { scrollers, starts: scrollers.map((scroller) => scroller.scrollTop), index: 0, rewound: false, stalls: 0 };
  }
  const scroller = sweep.scrollers[sweep.index];
  if (!scroller) return 'exhausted';
  const before = scroller.scrollTop;
  scroller.scrollTo({ top: sweep.rewound ? before + scroller.clientHeight * 0.9 : 0, behavior: 'instant' });
  sweep.stalls = sweep.rewound && scroller.scrollTop === before ? sweep.stalls + 1 : 0;
  sweep.rewound = true;
  // A list may load more when it reaches its end, so the end is tried twice.
  if (sweep.stalls < 2) return 'moved';
  scroller.scrollTo({ top: sweep.starts[sweep.index], behavior: 'instant' });
  sweep = { ...sweep, index: sweep.index + 1, rewound: false, stalls: 0 };
  return 'moved';
}

/** A place where the wheel moves the page, and not a list or frame in it. @returns {{x: number, y: number}} */
function pageWheelPoint() {
  const points = [0.5, 0.01, 0.98].map((share) => ({ x: innerWidth * share, y: innerHeight / 2 }));
  const isTaken = ({ x, y }) => closest(elementAt(x, y), (outer) => isScroller(outer) || frameIds.has(outer));
  const pageMoves = document.scrollingElement?.scrollHeight > innerHeight;
  return (pageMoves && points.find((point) => !isTaken(point))) || points[0];
}

const api = {
  aim, assignValue, chooseNativeOption, countClosedRoots, findOpenOption, focusField, isLarge, lostEntry, observe,
  pageWheelPoint, pressOutcome, readField, rememberEntry, secretBoxes, sweepFor,
  beginChoice, beginScroll, cancelPress, choiceProblem, datalistValues, dropZoneOf, fileDragState, keepFreeText, leaveCombobox, openListState,
  nativeChoiceUndone, reviewEntries, scrollOneStride, scrollOptions, takeRewrittenEntries, watchFileDrag,
  beginPress(id) {
    watchPress(id);
    return reviewEntries();
  },
  askChromeForNames, awaitRows, leaveColumns, leaveList, nextColumns, nextRows, wholeText,
  adoptClosedRoots: (...nodes) => nodes.forEach(adoptClosedRoot),
  adoptListeners: (...elements) => elements.forEach((element) => listening.add(element)),
  adoptFrame(frameId, element) {
    frameIds.set(element, frameId);
    frameOwners.set(frameId, element);
  },
  framesMatching: (selector, view) => select(selector).filter((element) => frameIds.has(element)).map((frame) => describeFrame(frame, view)),
  throughFrame(frameId, point) {
    const outer = throughFrame(frameOwners.get(frameId), point);
    return { ...outer, obstacle: obstacleOverFrame(frameOwners.get(frameId), outer) };
  },
  async facts(query) {
    const page = { url: location.href, title: document.title };
    const found = query && (await matchFacts(query));
    return found ? { ...found, page: { ...page, ...found.page } } : page;
  },
  readText: (limit) => leadingText(document.documentElement, limit),
  size: () => ({ x: 0, y: 0, width: innerWidth, height: innerHeight }),
  nextFrame: () => new Promise((resolve) => requestAnimationFrame(() => resolve())).then(nextTask),
  activity, askPage, beginInput, isBlank, messageLines,
  hadEffect: () => nextFrameIfDrawn().then(hadEffect),
  async send(url, options) {
    const response = await fetch(url, { ...options, credentials: 'include', cache: 'no-store', redirect: 'manual' }).catch(() => null);
    await response?.body?.cancel();
  },
  readStorage: () => ({ origin: location.origin, local: { ...localStorage }, session: { ...sessionStorage } }),
  writeStorage({ local, session }) {
    for (const [key, value] of Object.entries(local)) localStorage.setItem(key, value);
    for (const [key, value] of Object.entries(session)) sessionStorage.setItem(key, value);
  },
};

globalThis.jevqa ??= {
  /** Answers in JSON text, which crosses CDP much faster than a value does. */
  async call(name, ...values) {
    forgetMemos();
    const result = api[name](...values);
    forgetMemos();
    return JSON.stringify((await result) ?? null);
  },
  elements: (ids) => ids.map((id) => observed.get(id).element),
};
