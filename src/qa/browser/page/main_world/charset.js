// @ts-check
// Runs in the main world. Tells the runner the charset of each submitted form, since the request does not declare it.

const tell = Reflect.get(globalThis, 'jevqaFormCharsets');
Reflect.deleteProperty(globalThis, 'jevqaFormCharsets');

addEventListener('formdata', ({ target }) => tell?.(`${/** @type {HTMLFormElement} */ (target).acceptCharset} ${document.characterSet}`), true);
