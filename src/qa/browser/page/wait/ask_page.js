// @ts-check
// Asks our scripts in the page's own world, which only events can reach from here.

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
