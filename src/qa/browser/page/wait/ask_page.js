// @ts-check
// Sends a question to our scripts in the main world. Only DOM events reach them from here.

/** Returns null if nothing answers, as after `document.open`. @param {string} name @param {...unknown} values @returns {any} */
export function askPage(name, ...values) {
  let answer = null;
  /** @param {Event} event */
  const take = (event) => (answer = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  addEventListener('jevqa:answer', take);
  dispatchEvent(new CustomEvent('jevqa:question', { detail: JSON.stringify([name, ...values]) }));
  removeEventListener('jevqa:answer', take);
  return answer;
}
