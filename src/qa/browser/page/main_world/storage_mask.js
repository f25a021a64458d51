// @ts-check
// Runs in the main world of a fresh tab. Hides the browser's stored copies of what a check looks for, so that only the
// server can supply it. The page under test keeps its copies.

const CREDENTIAL = /token|session|auth|jwt/i;
const IDENTITY = /token|session|auth|jwt|user|account/i;
/** Where the fresh page keeps its own changes to local storage from one of its documents to the next. */
const OWN_CHANGES = 'jevqa:local';
const LONGEST_KEPT_CHANGE = 10_000;

/** @param {string[]} texts @param {string[]} words @returns {(value: unknown, key?: string) => boolean} */
function textFinder(texts, words) {
  /** A tick has no text, so its copy is known by its key. @param {string} key */
  const isSoughtKey = (key) => !IDENTITY.test(key) && words.some((word) => key.toLowerCase().includes(word));
  /** @param {string} text */
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${texts.map(escaped).join('|')})(?![\\p{L}\\p{N}])`, 'iu');
  /** @param {unknown} value @param {Set<unknown>} visited @returns {boolean} */
  const holds = (value, visited) => {
    if (typeof value === 'string') {
      const inner = parsedObject(value);
      return inner ? holds(inner, visited) : pattern.test(value) || pattern.test(new URLSearchParams(`text=${value}`).get('text') ?? '');
    }
    if (typeof value === 'number') return Math.abs(value) >= 10 && pattern.test(String(value));
    if (!value || typeof value !== 'object' || visited.has(value) || ArrayBuffer.isView(value)) return false;
    visited.add(value);
    return Object.entries(value).some(([key, each]) => isSoughtKey(key) || holds(each, visited));
  };
  return (value, key = '') => isSoughtKey(key) || holds(value, new Set());
}

/** @param {string} text @returns {?object} */
function parsedObject(text) {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : null;
  } catch {
    return null;
  }
}

/**
 * Returns what the page may see of a value that contains the texts. That is nothing, unless the value also holds the
 * login.
 * @param {unknown} value @param {(value: unknown, key?: string) => boolean} shouldMask @param {string} [key] @returns {unknown}
 */
function maskedValue(value, shouldMask, key = '') {
  const fields = typeof value === 'string' ? parsedObject(value) : value;
  if (!fields || typeof fields !== 'object' || Array.isArray(fields)) return undefined;
  const entries = Object.entries(fields).map(([name, field]) => [name, shouldMask(field, name) ? maskedValue(field, shouldMask, name) : field]);
  const kept = entries.filter(([, field]) => field !== undefined);
  if (!IDENTITY.test(key) && !kept.some(([name, field]) => CREDENTIAL.test(name) || field !== Reflect.get(fields, name))) return undefined;
  return typeof value === 'string' ? JSON.stringify(Object.fromEntries(kept)) : Object.fromEntries(kept);
}

/**
 * Returns a view of a storage, in which only this page sees the `replaced` entries.
 * @param {Storage} real @param {Map<string, ?string>} replaced
 * @param {(key: string, value: ?string) => boolean} keepsPrivate Returns true for a change that only this page may see.
 * @returns {Storage}
 */
function maskedStorage(real, replaced, keepsPrivate) {
  /** @param {string} key @param {?string} value */
  const change = (key, value) => {
    if (keepsPrivate(key, value) || replaced.has(key)) replaced.set(key, value);
    else if (value === null) real.removeItem(key);
    else real.setItem(key, value);
  };
  const keys = () => [...new Set([...Object.keys(real), ...replaced.keys()])].filter((key) => methods.getItem(key) !== null);
  /** @type {Record<string, (...values: any[]) => any>} */
  const methods = {
    getItem: (key) => (replaced.has(String(key)) ? replaced.get(String(key)) : real.getItem(key)),
    setItem: (key, value) => change(String(key), String(value)),
    removeItem: (key) => change(String(key), null),
    clear: () => keys().forEach((key) => replaced.set(key, null)),
    key: (index) => keys()[index] ?? null,
  };
  return new Proxy(Object.create(Storage.prototype), {
    get(target, key) {
      if (key === 'length') return keys().length;
      if (typeof key === 'string' && Object.hasOwn(methods, key)) return methods[key];
      return typeof key === 'symbol' || key in target ? target[key] : methods.getItem(key) ?? undefined;
    },
    set: (_, key, value) => methods.setItem(key, value) ?? true,
    deleteProperty: (_, key) => methods.removeItem(key) ?? true,
    has: (target, key) => key in target || keys().includes(String(key)),
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) => (keys().includes(String(key)) ? { value: methods.getItem(key), configurable: true, enumerable: true, writable: true } : undefined),
  });
}

/** @param {object} owner @param {string} name @param {(value: any, self: any) => unknown} change */
function changeGetter(owner, name, change) {
  const { get, ...rest } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
  if (!get) return;
  Object.defineProperty(owner, name, {
    ...rest,
    get() {
      return change(get.call(this), this);
    },
  });
}

/** @param {(value: unknown) => boolean} shouldMask */
function maskDatabases(shouldMask) {
  /** @type {Set<string>} */
  const maskedStores = new Set();
  changeGetter(IDBRequest.prototype, 'result', (result, { source }) => {
    if (!source || !shouldMask(result instanceof IDBCursorWithValue ? result.value : result)) return result;
    maskedStores.add((source.objectStore ?? source).name);
    if (result instanceof IDBCursor) return null;
    return Array.isArray(result) ? [] : maskedValue(result, shouldMask);
  });
  // Writes to a masked store are dropped, because they would lack what was hidden from this page.
  for (const name of ['add', 'put', 'delete', 'clear']) {
    Reflect.set(IDBObjectStore.prototype, name, new Proxy(Reflect.get(IDBObjectStore.prototype, name), {
      apply: (native, store, values) => (maskedStores.has(store.name) ? store.count() : Reflect.apply(native, store, values)),
    }));
  }
}

/** @param {string[]} texts @param {string[]} words Words of the keys to hide, in lower case. */
export function maskStorage(texts, words) {
  // A sandboxed frame has no storage, and throws when it is asked for.
  if (globalThis.origin === 'null') return;
  const finds = textFinder(texts, words);
  let hasMasked = false;
  /** @param {unknown} value @param {string} [key] */
  const shouldMask = (value, key) => finds(value, key) && (hasMasked = true);
  addEventListener('jevqa:question', (event) => {
    if (/** @type {CustomEvent} */ (event).detail === '["hasMaskedStorage"]') dispatchEvent(new CustomEvent('jevqa:answer', { detail: String(hasMasked) }));
  });
  const { localStorage: local, sessionStorage: session } = globalThis;
  const ownChanges = JSON.parse(session.getItem(OWN_CHANGES) ?? '{}');
  /** A renewed token must reach the page under test, because its old one may no longer be valid. @param {string} key @param {?string} value */
  const keepsLocalChange = (key, value) => {
    if (CREDENTIAL.test(key) && value !== null) return false;
    // A large value is a cache, which the next document can fill again.
    ownChanges[key] = (value?.length ?? 0) < LONGEST_KEPT_CHANGE ? value : null;
    session.setItem(OWN_CHANGES, JSON.stringify(ownChanges));
    return true;
  };
  /** @param {Storage} real @returns {[string, any][]} */
  const soughtIn = (real) => Object.entries(real).filter(([key, value]) => key !== OWN_CHANGES && shouldMask(value, key)).map(([key, value]) => [key, maskedValue(value, finds, key) ?? null]);
  const views = {
    localStorage: maskedStorage(local, new Map([...soughtIn(local), ...Object.entries(ownChanges)]), keepsLocalChange),
    sessionStorage: maskedStorage(session, new Map([...soughtIn(session), [OWN_CHANGES, null]]), () => false),
  };
  for (const [name, view] of Object.entries(views)) Object.defineProperty(globalThis, name, { configurable: true, get: () => view });
  changeGetter(Document.prototype, 'cookie', (jar) => jar.split('; ').filter((/** @type {string} */ cookie) => !shouldMask(cookie.slice(cookie.indexOf('=') + 1))).join('; '));
  maskDatabases(shouldMask);
  for (const cache of [globalThis.Cache, globalThis.CacheStorage]) if (cache) cache.prototype.match = async () => undefined;
}
