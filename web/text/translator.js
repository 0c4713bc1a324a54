/** @typedef {Record<string, string | number>} TextValues */

/**
 * @template {string} Key
 * @param {Record<Key, string>} texts
 */
export function createTranslator(texts) {
  /**
   * Returns the text for `key`, with each `{name}` replaced from `values`.
   * @param {Key} key
   * @param {TextValues} [values]
   */
  const t = (key, values = {}) => texts[key].replace(/\{(\w+)\}/g, (_, name) => String(values[name]));

  /**
   * Returns `fallback` for an unknown `key`, such as one built from a newer server's error code.
   * @param {string} key
   * @param {string} fallback
   */
  const translateOr = (key, fallback) => (Object.hasOwn(texts, key) ? t(/** @type {Key} */ (key)) : fallback);

  return { t, translateOr };
}
