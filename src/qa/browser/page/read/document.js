// @ts-check
// Reads a document as a whole: its text, its size and its storage. It also sends the runner's own requests.

import { foldSpaces, leadingText } from '../dom/text.js';
import { boxOf, queryDeep } from '../dom/tree.js';

/** @param {number} limit @returns {string} */
export const readText = (limit) => leadingText(document.documentElement, limit);

export const viewport = () => ({ x: 0, y: 0, width: innerWidth, height: innerHeight });

/** Returns true if a person sees nothing at all. @returns {boolean} */
export function isBlank() {
  /** @param {Element} element */
  const isDrawn = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && boxOf(element).height > 1;
  return !foldSpaces(leadingText(document.documentElement, 20)) && !queryDeep('img, canvas, video, iframe, input, button, select, textarea').some(isDrawn);
}

export const readStorage = () => ({ origin: location.origin, local: { ...localStorage }, session: { ...sessionStorage } });

/** @param {{local: Record<string, string>, session: Record<string, string>}} storage */
export function writeStorage({ local, session }) {
  for (const [key, value] of Object.entries(local)) localStorage.setItem(key, value);
  for (const [key, value] of Object.entries(session)) sessionStorage.setItem(key, value);
}

/** Returns the header and the value of the CSRF token that the markup gives to scripts. @returns {?[string, string]} */
export function readCsrfToken() {
  const tags = [...document.querySelectorAll('meta')].filter(({ name, content }) => /[cx]srf/i.test(name) && content);
  const token = tags.find(({ name }) => !/header|param|name/i.test(name));
  const header = tags.find(({ name, content }) => /header/i.test(name) && /^[\w-]+$/.test(content));
  return token ? [header?.content.toLowerCase() ?? 'x-csrf-token', token.content] : null;
}

/** Sends a request of the runner's own. The runner reads the response through CDP. @param {string} url @param {RequestInit} options */
export async function sendRequest(url, options) {
  const response = await fetch(url, { ...options, cache: 'no-store', redirect: 'manual' }).catch(() => null);
  await response?.body?.cancel();
}
