// @ts-check
// The toolbar's page. The runner calls the functions of `recorder`, and everything that it shows is text.

/**
 * @typedef {object} ShownStep
 * @property {?string} url
 * @property {?string} goal
 * @property {string[]} actions
 * @property {[string, string][]} values
 * @property {{kind: string, about: string}[]} checks
 * @property {boolean} [isOpen]
 */
/** @typedef {{status: string, steps: ShownStep[], problem: ?string, canUndo: boolean, marks: boolean}} View */

/** @type {Record<string, string>} */
const STATUS_TEXTS = {
  recording: 'Recording', pointing: 'Point at what to check', choosing: 'Choose a file', finishing: 'Saving the contract',
};
/** @type {Record<string, string>} */
const SHORTCUTS = { c: 'check', u: 'undo', f: 'finish' };

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {string[]} */
const commands = [];
let wake = () => {};
let shownSteps = '';

/** @param {string} tag @param {string} className @param {...(string | Node)} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} text @returns {(string | Node)[]} */
function withRunId(text) {
  return text.split('{{run_id}}').flatMap((part, index) => (index ? [element('var', '', 'run id'), part] : [part]));
}

/** @param {ShownStep} step @returns {HTMLElement} */
function stepItem({ url, goal, actions, values, checks, isOpen }) {
  const words = (goal ?? '').split(/("[^"]*")/).map((part, index) => element(index % 2 ? 'b' : 'span', '', ...withRunId(part)));
  const pairs = values.flatMap(([key, text]) => [element('dt', '', key), element('dd', '', ...withRunId(text))]);
  const parts = [
    url && element('p', 'address', 'Go to ', element('code', '', ...withRunId(url))),
    goal && element('p', '', ...words),
    ...actions.map((action) => element('code', '', ...withRunId(action))),
    pairs.length > 0 && element('dl', '', ...pairs),
    ...checks.map(({ kind, about }) => element('p', 'check', element('strong', '', kind), ...withRunId(about))),
  ];
  return element('li', isOpen ? 'open' : '', ...parts.filter((part) => part instanceof Node));
}

/** @param {string} status */
function showStatus(status) {
  document.body.dataset.status = status;
  // Work is brief, so only the light shows it.
  byId('status').textContent = STATUS_TEXTS[status] ?? STATUS_TEXTS.recording;
}

/** @param {string} command */
function give(command) {
  if (byId(command).disabled) return;
  commands.push(command);
  showStatus('working');
  wake();
}

for (const id of ['check', 'undo', 'finish', 'mark']) byId(id).addEventListener('click', () => give(id));
addEventListener('keydown', ({ key, ctrlKey, metaKey, altKey, repeat }) => {
  if (key === 'Escape' && byId('check').ariaPressed === 'true') give('check');
  if (Object.hasOwn(SHORTCUTS, key) && !ctrlKey && !metaKey && !altKey && !repeat) give(SHORTCUTS[key]);
});

Object.assign(globalThis, {
  recorder: {
    /** @param {View} view */
    show({ status, steps, problem, canUndo, marks }) {
      showStatus(status);
      byId('check').ariaPressed = String(status === 'pointing');
      byId('hint').hidden = status !== 'pointing';
      Object.assign(byId('problem'), { hidden: !problem, textContent: problem });
      for (const id of ['check', 'finish', 'mark']) byId(id).disabled = status === 'finishing';
      byId('undo').disabled = !canUndo || status === 'finishing';
      byId('mark').checked = marks;
      byId('empty').hidden = steps.length > 0;
      if (JSON.stringify(steps) === shownSteps) return;
      shownSteps = JSON.stringify(steps);
      byId('steps').replaceChildren(...steps.map(stepItem));
      byId('steps').lastElementChild?.scrollIntoView({ block: 'nearest' });
    },

    showWork: () => showStatus('working'),

    /** @returns {Promise<string | undefined>} */
    async nextCommand() {
      while (!commands.length) await new Promise((resolve) => (wake = () => resolve(null)));
      return commands.shift();
    },

    /** @param {{multiple: boolean, accept: string}} wanted @returns {Promise<File[]>} */
    chooseFiles(wanted) {
      const input = Object.assign(byId('files'), wanted, { value: '' });
      showStatus('choosing');
      return new Promise((resolve) => {
        input.onchange = input.oncancel = () => {
          showStatus('working');
          resolve([...(input.files ?? [])]);
        };
        input.click();
      });
    },
  },
});
