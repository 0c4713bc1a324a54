import { checkSignature } from './crypto.js';
/** @import { Seal } from '../net/protocol.js' */

/**
 * The JSON that gets signed (GFS/1.0 section 6.2).
 * @param {any} value
 * @param {string[]} [omittedKeys] Top-level members to leave out.
 * @returns {string}
 */
export function toCanonicalJson(value, omittedKeys = []) {
  if (Array.isArray(value)) return `[${value.map((item) => toCanonicalJson(item)).join(',')}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => !omittedKeys.includes(key));
  return `{${keys
    .sort()
    .map((key) => `${JSON.stringify(key)}:${toCanonicalJson(value[key])}`)
    .join(',')}}`;
}

/**
 * Whether an object is as one of `keys` sealed it.
 * @param {{seal: Seal}} sealed
 * @param {(string | undefined)[]} keys
 */
export async function checkSeal(sealed, keys) {
  if (!sealed.seal || !keys.includes(sealed.seal.signer)) return 'mismatch';
  return checkSignature(sealed.seal, toCanonicalJson(sealed, ['seal']));
}
