// @ts-check
// Compiles patterns with Unicode classes lazily. Each takes milliseconds, and ASCII text needs none of them.

/** @type {Record<string, string>} The ASCII members of each class that has any. */
const ASCII_MEMBERS = { L: 'a-zA-Z', N: '0-9', Sc: '$' };

/**
 * Every `\p{…}` in the source must stand in square brackets.
 * @param {string} source @param {string} [flags] @returns {(text: string) => RegExp} The pattern to use on a text.
 */
export function unicodePattern(source, flags = '') {
  /** @type {(RegExp | undefined)[]} */
  const compiled = [];
  const forAscii = () => new RegExp(source.replace(/\\p\{([\w=]+)\}/g, (_, name) => ASCII_MEMBERS[name] ?? ''), flags);
  return (text) => (/[^\t-~]/.test(text) ? (compiled[0] ??= new RegExp(source, `${flags}u`)) : (compiled[1] ??= forAscii()));
}

const letterOrDigit = unicodePattern('[\\p{L}\\p{N}]');
const allButLettersAndDigits = unicodePattern('[^\\p{L}\\p{N}]', 'g');

/** @param {string} text @returns {boolean} */
export const hasLetterOrDigit = (text) => letterOrDigit(text).test(text);

/** @param {string} text @param {string} [filler] Stands in for every other character. @returns {string} */
export const lettersAndDigitsOf = (text, filler = '') => text.replace(allButLettersAndDigits(text), filler);
