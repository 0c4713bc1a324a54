/** Servers under different path prefixes share an origin, so each gets its own keys. */
const KEY_PREFIX = `crash:${new URL('..', import.meta.url).pathname}`;

/** JSON values in web storage. If storage is blocked or full, values are held in memory. */
export class JsonStorage {
  /** @type {Map<string, string>} */
  #fallbackValues = new Map();
  #getStorage;

  /** @param {() => Storage} getStorage A function, because reading a blocked `localStorage` throws. */
  constructor(getStorage) {
    this.#getStorage = getStorage;
  }

  /**
   * @template T
   * @param {string} key
   * @param {T} fallback
   * @returns {T}
   */
  get(key, fallback) {
    try {
      const text = this.#fallbackValues.get(key) ?? this.#getStorage().getItem(KEY_PREFIX + key);
      return JSON.parse(text ?? 'null') ?? fallback;
    } catch {
      return fallback;
    }
  }

  /** @param {string} key @param {unknown} value */
  set(key, value) {
    const text = JSON.stringify(value);
    try {
      this.#getStorage().setItem(KEY_PREFIX + key, text);
      this.#fallbackValues.delete(key);
    } catch {
      this.#fallbackValues.set(key, text);
    }
  }

  /** @param {string} key @param {() => void} listener Called when another tab changes `key`. */
  addChangeListener(key, listener) {
    addEventListener('storage', (event) => event.key === KEY_PREFIX + key && listener());
  }
}

export const localStore = new JsonStorage(() => localStorage);
export const sessionStore = new JsonStorage(() => sessionStorage);
