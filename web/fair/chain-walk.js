// Walks a hash chain of millions of links. WebCrypto costs a promise per hash (about 40,000 links a
// second in Chromium), so this file has its own SHA-256 (FIPS 180-4) for the two input sizes of a link.

import { yieldToEventLoop } from '../base/event-loop.js';
import { readWords } from './crypto.js';

const LINKS_PER_SLICE = 20_000;

const PRIMES = Array.from({ length: 310 }, (_, index) => index + 2).filter((candidate, _, numbers) =>
  numbers.every((divisor) => divisor >= candidate || candidate % divisor !== 0),
);
const readFractionBits = (/** @type {number} */ root) => (root % 1) * 2 ** 32;
const INITIAL_STATE = Int32Array.from(PRIMES.slice(0, 8), (prime) => readFractionBits(Math.sqrt(prime)));
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (prime) => readFractionBits(Math.cbrt(prime)));
const HEX_DIGIT_CODES = new TextEncoder().encode('0123456789abcdef');

/** @param {number} word @param {number} bits */
const rotateRight = (word, bits) => (word >>> bits) | (word << (32 - bits));

/** @param {Int32Array} schedule Its first 16 words are the block; the other 48 are filled in. */
function expandSchedule(schedule) {
  for (let index = 16; index < 64; index++) {
    const x = schedule[index - 15];
    const y = schedule[index - 2];
    const sigma0 = rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3);
    const sigma1 = rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10);
    schedule[index] = schedule[index - 16] + sigma0 + schedule[index - 7] + sigma1;
  }
  return schedule;
}

/** @param {Int32Array} state Updated in place. @param {Int32Array} schedule */
function compress(state, schedule) {
  // prettier-ignore
  let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
  for (let index = 0; index < 64; index++) {
    const sum1 = rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25);
    const sum0 = rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22);
    const t1 = (h + sum1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[index] + schedule[index]) | 0;
    const t2 = (sum0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + t1) | 0;
    d = c;
    c = b;
    b = a;
    a = (t1 + t2) | 0;
  }
  state[0] += a;
  state[1] += b;
  state[2] += c;
  state[3] += d;
  state[4] += e;
  state[5] += f;
  state[6] += g;
  state[7] += h;
}

const schedule = new Int32Array(64);
const BYTES_PADDING = Int32Array.of(1 << 31, 0, 0, 0, 0, 0, 0, 256);
const TEXT_PADDING_SCHEDULE = expandSchedule(Object.assign(new Int32Array(64), { 0: 1 << 31, 15: 512 }));

/** @param {Int32Array} hash Replaced by the SHA-256 of its 32 bytes. */
function hashBytes(hash) {
  schedule.set(hash);
  schedule.set(BYTES_PADDING, 8);
  hash.set(INITIAL_STATE);
  compress(hash, expandSchedule(schedule));
}

/** The ASCII of four hex digits, as one word. @param {number} bits Only the low 16 are read. */
const encodeHexDigits = (bits) =>
  (HEX_DIGIT_CODES[(bits >>> 12) & 15] << 24) |
  (HEX_DIGIT_CODES[(bits >>> 8) & 15] << 16) |
  (HEX_DIGIT_CODES[(bits >>> 4) & 15] << 8) |
  HEX_DIGIT_CODES[bits & 15];

/** @param {Int32Array} hash Replaced by the SHA-256 of its 64 hex digits. */
function hashText(hash) {
  for (let index = 0; index < 8; index++) {
    schedule[2 * index] = encodeHexDigits(hash[index] >>> 16);
    schedule[2 * index + 1] = encodeHexDigits(hash[index]);
  }
  hash.set(INITIAL_STATE);
  compress(hash, expandSchedule(schedule));
  compress(hash, TEXT_PADDING_SCHEDULE);
}

/**
 * Counts the links from `hash` back to `terminatingHash`, without blocking the page.
 * @param {{hash: string, terminatingHash: string, linkInput: 'text' | 'bytes', maxLinks: number}} walk
 * @param {{signal?: AbortSignal, onProgress?: (fraction: number) => void}} [options]
 * @returns {Promise<number | null>} `null` if `terminatingHash` is not within `maxLinks`.
 */
export async function countLinks(
  { hash, terminatingHash, linkInput, maxLinks },
  { signal, onProgress } = {},
) {
  const current = Int32Array.from(readWords(hash));
  const target = Int32Array.from(readWords(terminatingHash));
  const hashInPlace = linkInput === 'bytes' ? hashBytes : hashText;
  for (let linkCount = 0; linkCount <= maxLinks; linkCount++) {
    if (current[0] === target[0] && current.every((word, index) => word === target[index])) return linkCount;
    hashInPlace(current);
    if ((linkCount + 1) % LINKS_PER_SLICE === 0) {
      await yieldToEventLoop();
      signal?.throwIfAborted();
      onProgress?.(linkCount / maxLinks);
    }
  }
  return null;
}
