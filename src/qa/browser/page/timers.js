// Runs in the page's own world. Tracks the short timers that input set off, such as a debounce,
// so that the runner can let them finish. Those that a page starts as it loads are tracked apart,
// and only the first of each kind, so that a clock or a poll does not count.

const LONGEST_DELAY = 1000;
const LONGEST_CHAIN = 3;

/** @type {Set<number>} */
const pending = new Set();
/** @type {Set<number>} */
const loading = new Set();
/** @type {Set<string>} */
const background = new Set();
let hasHadInput = false;
/** How many tracked timers led to the code that is running; Infinity under an untracked one. */
let depth = 0;

for (const type of ['keydown', 'input', 'pointerdown', 'pointermove']) {
  addEventListener(type, () => (hasHadInput = true), { capture: true, passive: true });
}
addEventListener('jevqa:timers', (event) => pending.size && event.preventDefault());
addEventListener('jevqa:loading', (event) => loading.size && event.preventDefault());

/** @param {number} id */
function forget(id) {
  pending.delete(id);
  loading.delete(id);
}

/** @param {Function} callback @param {number} level @param {() => void} [before] @returns {Function} */
function atDepth(callback, level, before) {
  return function (...values) {
    before?.();
    depth = level;
    try {
      return callback.apply(this, values);
    } finally {
      depth = 0;
    }
  };
}

globalThis.setTimeout = new Proxy(setTimeout, {
  apply(native, self, [callback, delay = 0, ...rest]) {
    if (typeof callback !== 'function') return Reflect.apply(native, self, [callback, delay, ...rest]);
    const kind = `${delay} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
    const isShort = delay <= LONGEST_DELAY && depth < LONGEST_CHAIN;
    const isLoading = !hasHadInput && isShort && !background.has(kind);
    if (!hasHadInput && background.size < 1000) background.add(kind);
    // A debounce that also ran once at load still counts while an input event is being handled.
    const isOurs = globalThis.event?.isTrusted && globalThis.event instanceof UIEvent;
    const isTracked = hasHadInput && isShort && (isOurs || !background.has(kind));
    const wrapped = atDepth(callback, isTracked || isLoading ? depth + 1 : Infinity, () => forget(id));
    const id = Reflect.apply(native, self, [wrapped, delay, ...rest]);
    if (isTracked) pending.add(id);
    if (isLoading) loading.add(id);
    return id;
  },
});

globalThis.setInterval = new Proxy(setInterval, {
  apply: (native, self, [callback, ...rest]) =>
    Reflect.apply(native, self, [typeof callback === 'function' ? atDepth(callback, Infinity) : callback, ...rest]),
});

for (const name of ['clearTimeout', 'clearInterval']) {
  globalThis[name] = new Proxy(globalThis[name], {
    apply(native, self, values) {
      forget(values[0]);
      return Reflect.apply(native, self, values);
    },
  });
}
