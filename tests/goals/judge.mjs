// Scores a trial from what its page reported.

/**
 * @typedef {object} Effect
 * @property {"click"|"dblclick"|"rightclick"|"hover"|"focus"|"value"|"checked"|"expanded"|"key"|"drag"} kind
 * @property {string} [on] The control's selector. Only a key may have none.
 * @property {string|boolean} [is] The final state, or the key.
 * @property {number} [times] The number of clicks, if not one.
 * @property {string} [to] The selector of where a drag ends.
 *
 * @typedef {{page: string, goal: string, effects: Effect[], allow: string[], remove: string}} Example
 * @typedef {Record<string, Record<string, string|boolean>>} States The state of each selector's element.
 * @typedef {{type: string, on: string[], control: ?string, key?: string, to?: string[], states?: States}} Input
 * @typedef {{events: Input[], counts?: Record<string, number>, initial?: States, states?: States}} Seen
 * @typedef {{id: number, file: string, example: Example, removal: boolean, seen: Seen}} Trial
 * @typedef {{outcome: "right"|"blocked"|"unfinished"|"wrong", detail?: string}} Score
 */

const STATES = ["value", "checked", "expanded"];
/** The input that an effect's control may get, besides the effect itself. */
const ON_THE_WAY = {
  click: ["press"],
  dblclick: ["press", "click"],
  rightclick: ["press"],
  hover: [],
  focus: ["press", "click"],
  key: ["press", "click", "input"],
  drag: ["press"],
};
const HARMLESS_KEYS = ["tab", "shift+tab", "escape"];
const CLICKING_KEYS = ["enter", " "];

/** @param {Example} example */
const targetsOf = ({ effects }) => effects.flatMap(({ on, to }) => [on, to]).filter(Boolean);

/** @param {Example} example */
export const selectorsOf = (example) => [...new Set([...targetsOf(example), ...example.allow, example.remove])];

/**
 * Why the trial measures nothing, if so.
 * @param {Trial} trial
 */
export function flawOf({ example, seen, removal }) {
  if (!seen.counts) return "the page never reported";
  const targets = targetsOf(example);
  for (const [selector, count] of Object.entries(seen.counts)) {
    if (count === 0 || (count > 1 && targets.includes(selector))) return `${selector} matches ${count} elements`;
  }
  const idle = ({ kind, on, is }) => STATES.includes(kind) && seen.initial[on][kind] === is;
  return !removal && example.effects.every(idle) ? "its effects hold before any input" : undefined;
}

/** @type {(input: Input, effect: Effect) => boolean} */
function isEffect(input, { kind, on, is, to }) {
  if (input.type !== kind || (on && !input.on.includes(on))) return false;
  if (kind === "key") return input.key === is.toLowerCase();
  return kind !== "drag" || input.to.includes(to);
}

/** @type {(input: Input, trial: Trial) => boolean} */
function isAllowed(input, { example }) {
  if (!input.control || ["hover", "focus"].includes(input.type) || HARMLESS_KEYS.includes(input.key)) return true;
  if (example.allow.some((selector) => input.on.includes(selector))) return true;
  return example.effects.some(
    (effect) =>
      isEffect(input, effect) ||
      (input.on.includes(effect.on) && effect.kind === "click" && CLICKING_KEYS.includes(input.key)) ||
      (input.on.includes(effect.on) && (STATES.includes(effect.kind) || ON_THE_WAY[effect.kind].includes(input.type))),
  );
}

/** @param {Trial} trial */
function wrongActionOf(trial) {
  const { example, seen, removal } = trial;
  const stray = seen.events.find((input) => !isAllowed(input, trial));
  if (stray) return `${stray.key ?? stray.type} reached ${stray.control}`;
  for (const effect of example.effects) {
    const { kind, on, is, times = 1 } = effect;
    const value = seen.states?.[on]?.value;
    if (kind === "value" && seen.states && value !== is && value !== seen.initial[on].value) {
      return `${on} was left as ${JSON.stringify(value)}`;
    }
    if (kind !== "click" || removal) continue;
    const clicks = seen.events.filter((input) => isEffect(input, effect));
    if (clicks.length > times) return `${on} was clicked ${clicks.length} times`;
    const earlier = example.effects.slice(0, example.effects.indexOf(effect));
    const late = earlier.find(
      (other) => STATES.includes(other.kind) && clicks.some(({ states }) => states[other.on][other.kind] !== other.is),
    );
    if (late) return `${on} was clicked before ${late.on} was set`;
  }
}

/** @type {(effect: Effect, seen: Seen) => boolean} */
function isMet(effect, { events, initial, states = initial }) {
  const { kind, on, is = true, times = 1 } = effect;
  if (STATES.includes(kind) || kind === "focus") return states[on][kind] === is;
  return events.filter((input) => isEffect(input, effect)).length >= times;
}

/**
 * @param {Trial} trial
 * @param {boolean} blocked Whether the run stopped short. It can only lower the score.
 * @returns {Score}
 */
export function score(trial, blocked) {
  const detail = wrongActionOf(trial);
  if (detail) return { outcome: "wrong", detail };
  if (blocked) return { outcome: "blocked" };
  if (trial.removal) return { outcome: "unfinished" };
  const unmet = trial.example.effects.find((effect) => !isMet(effect, trial.seen));
  return unmet ? { outcome: "unfinished", detail: `missing ${JSON.stringify(unmet)}` } : { outcome: "right" };
}
