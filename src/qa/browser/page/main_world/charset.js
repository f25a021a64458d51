// @ts-check
// Runs in the page's own world. Tells the runner the charset of each form that is submitted, since
// the request does not declare it.

const tell = Reflect.get(globalThis, 'jevqaFormCharsets');
Reflect.deleteProperty(globalThis, 'jevqaFormCharsets');

addEventListener('formdata', ({ target }) => tell?.(`${/** @type {HTMLFormElement} */ (target).acceptCharset} ${document.characterSet}`), true);
