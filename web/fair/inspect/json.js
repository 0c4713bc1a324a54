// `JSON.parse` hides what an inspector must refuse: repeated keys, and each record's size and depth.

import { t } from '../../text/verify-texts.js';
import { toBytes } from '../crypto.js';
import { InspectionError } from './fields.js';

const MAX_BYTES = 65_536;
const MAX_DEPTH = 12;

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InspectionError(
      'invalid_json',
      t('unreadable.json', { reason: /** @type {Error} */ (error).message }),
    );
  }
}

/** @param {string} text One record, within the limits of GFS/1.0 section 7. */
export function parseRecord(text) {
  if (toBytes(text).length > MAX_BYTES)
    throw new InspectionError('too_large', t('unreadable.large', { bytes: MAX_BYTES }));
  const value = parseJson(text);
  validateStructure(text.trim(), 0);
  return value;
}

/** @param {string} text @param {number} depth */
function validateStructure(text, depth) {
  if (depth > MAX_DEPTH) throw new InspectionError('too_deep', t('unreadable.deep', { levels: MAX_DEPTH }));
  if (Math.abs(Number(text)) === Infinity)
    throw new InspectionError('invalid_json', t('unreadable.json', { reason: text }));
  const keys = new Set();
  for (const [key, child] of splitChildren(text)) {
    if (keys.has(key)) throw new InspectionError('invalid_json', t('unreadable.repeated', { key }));
    keys.add(key);
    validateStructure(child, depth + 1);
  }
}

/**
 * The members of an object or the items of an array, each as it was written.
 * @param {string} text Valid JSON.
 * @returns {[string | number, string][]}
 */
export function splitChildren(text) {
  /** @type {[string | number, string][]} */
  const children = [];
  let [depth, start, key] = [0, 0, /** @type {string | null} */ (null)];
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g)) {
    if ('[{'.includes(token)) depth += 1;
    if (depth === 1 && !token.startsWith('"')) {
      const piece = text.slice(start, index).trim();
      if (token === ':') key = JSON.parse(piece);
      else if (piece && ',]}'.includes(token)) children.push([key ?? children.length, piece]);
      start = index + 1;
    }
    if (']}'.includes(token)) depth -= 1;
  }
  return children;
}

/** @param {unknown} value `JSON.stringify` escapes a surrogate only if it is alone. */
export const hasLoneSurrogate = (value) => /\\ud[89a-f]/.test(JSON.stringify(value).replaceAll('\\\\', ''));
