// @ts-check
// Copies an origin's IndexedDB databases through JSON, so that a login which lives there can be carried.

/**
 * @typedef {{name: string, keyPath: string | string[], unique: boolean, multiEntry: boolean}} IndexCopy
 * @typedef {{name: string, keyPath: ?(string | string[]), autoIncrement: boolean, indexes: IndexCopy[], records: unknown[][]}} StoreCopy
 * @typedef {{name: string, version: number, stores: StoreCopy[]}} DatabaseCopy
 */

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOfRequest = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/** @param {Uint8Array} bytes @returns {string} */
const bytesAsText = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));

/** @param {string} text @returns {ArrayBuffer} */
const textAsBytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;

/**
 * Returns a value as JSON can hold it. Whatever is not a JSON scalar becomes its type and its content.
 * It throws for what cannot be copied: a key that may not be exported, a file handle, or a circle.
 * @param {any} value @param {unknown[]} [holders] @returns {Promise<unknown>}
 */
async function packValue(value, holders = []) {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return value;
  if (typeof value !== 'object') return { type: typeof value, content: String(value) };
  if (holders.includes(value)) throw new TypeError('a value holds itself');
  /** @param {unknown} inner */
  const pack = (inner) => packValue(inner, [...holders, value]);
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  const content = async () => {
    if (ArrayBuffer.isView(value)) return bytesAsText(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    switch (type) {
      case 'Array': case 'Map': case 'Set': return Promise.all(Array.from(value, pack));
      case 'Object': return Object.fromEntries(await Promise.all(Object.entries(value).map(async ([key, inner]) => [key, await pack(inner)])));
      case 'Date': return pack(value.getTime());
      case 'RegExp': return { source: value.source, flags: value.flags };
      case 'ArrayBuffer': return bytesAsText(new Uint8Array(value));
      case 'Blob': case 'File': return { bytes: await pack(await value.arrayBuffer()), name: value.name, options: { type: value.type, lastModified: value.lastModified } };
      case 'CryptoKey': return { key: await crypto.subtle.exportKey('jwk', value), algorithm: await pack(value.algorithm), usages: value.usages };
      default: throw new TypeError(`a ${type} cannot be copied`);
    }
  };
  return { type, content: await content() };
}

/** @param {any} packed @returns {Promise<any>} */
async function unpackValue(packed) {
  if (packed === null || typeof packed !== 'object') return packed;
  const { type, content } = packed;
  const items = () => Promise.all(content.map(unpackValue));
  switch (type) {
    case 'undefined': return undefined;
    case 'number': return Number(content);
    case 'bigint': return BigInt(content);
    case 'Array': return items();
    case 'Map': return new Map(await items());
    case 'Set': return new Set(await items());
    case 'Object': return Object.fromEntries(await Promise.all(Object.entries(content).map(async ([key, inner]) => [key, await unpackValue(inner)])));
    case 'Date': return new Date(await unpackValue(content));
    case 'RegExp': return new RegExp(content.source, content.flags);
    case 'ArrayBuffer': return textAsBytes(content);
    case 'Blob': return new Blob([await unpackValue(content.bytes)], content.options);
    case 'File': return new File([await unpackValue(content.bytes)], content.name, content.options);
    case 'CryptoKey': return crypto.subtle.importKey('jwk', content.key, await unpackValue(content.algorithm), true, content.usages);
    default: return new (Reflect.get(globalThis, type))(textAsBytes(content));
  }
}

/** A record that cannot be copied is left out. @param {IDBDatabase} database @param {string} name @returns {Promise<StoreCopy>} */
async function readStore(database, name) {
  const store = database.transaction(name).objectStore(name);
  const indexes = [...store.indexNames].map((each) => store.index(each)).map((it) => ({ name: it.name, keyPath: it.keyPath, unique: it.unique, multiEntry: it.multiEntry }));
  const [keys, values] = await Promise.all([resultOfRequest(store.getAllKeys()), resultOfRequest(store.getAll())]);
  const packed = await Promise.allSettled(keys.map((key, index) => Promise.all([packValue(key), packValue(values[index])])));
  const records = packed.flatMap((record) => (record.status === 'fulfilled' ? [record.value] : []));
  return { name, keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes, records };
}

/** Returns the databases as JSON, or null if there are none. @returns {Promise<?string>} */
export async function readDatabases() {
  /** @type {DatabaseCopy[]} */
  const copies = [];
  for (const { name = '' } of await indexedDB.databases()) {
    const database = await resultOfRequest(indexedDB.open(name));
    try {
      const stores = await Promise.all([...database.objectStoreNames].map((each) => readStore(database, each)));
      copies.push({ name, version: database.version, stores });
    } finally {
      database.close();
    }
  }
  return copies.length ? JSON.stringify(copies) : null;
}

/** Creates the databases that `readDatabases` returned. The origin must have none. @param {string} json */
export async function writeDatabases(json) {
  for (const { name, version, stores } of /** @type {DatabaseCopy[]} */ (JSON.parse(json))) {
    // A transaction ends as soon as anything else is awaited, so the values are made first.
    const records = await Promise.all(stores.map((store) => Promise.all(store.records.map((record) => Promise.all(record.map(unpackValue))))));
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => stores.forEach(({ name: storeName, keyPath, autoIncrement, indexes }, index) => {
      const store = opening.result.createObjectStore(storeName, { keyPath, autoIncrement });
      for (const it of indexes) store.createIndex(it.name, it.keyPath, it);
      for (const [key, value] of records[index]) store.put(value, keyPath === null ? key : undefined);
    });
    (await resultOfRequest(opening)).close();
  }
}
