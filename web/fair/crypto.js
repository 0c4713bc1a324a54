// Hashes and signatures by WebCrypto. Text is hashed as UTF-8, and results are lowercase hex.

/** @typedef {string | Uint8Array<ArrayBuffer>} Input */
/** @typedef {'matches' | 'not-provided' | 'unsupported' | 'mismatch'} State What one check found. */

/** Browsers offer WebCrypto only to pages served over HTTPS or from this machine. */
export const hasWebCrypto = () => Boolean(globalThis.crypto?.subtle);

const encoder = new TextEncoder();
const HEX_BY_BYTE = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** @param {Input} input */
export const toBytes = (input) => (typeof input === 'string' ? encoder.encode(input) : input);

/** @param {string} hex */
export const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));

/** @param {ArrayBuffer} buffer */
const toHex = (buffer) => new Uint8Array(buffer).reduce((hex, byte) => hex + HEX_BY_BYTE[byte], '');

/** @param {unknown} value @param {number} bytes @returns {value is string} */
export const isHex = (value, bytes) =>
  typeof value === 'string' && value.length === 2 * bytes && /^[0-9a-f]*$/.test(value);

/** @param {Input} input */
export const sha256 = async (input) => toHex(await crypto.subtle.digest('SHA-256', toBytes(input)));

/** @param {Input} input */
export const sha512 = async (input) => toHex(await crypto.subtle.digest('SHA-512', toBytes(input)));

/** @param {Input} key @param {Input} message */
export async function hmacSha256(key, message) {
  const secret = await crypto.subtle.importKey(
    'raw',
    toBytes(key),
    { name: 'HMAC', hash: 'SHA-256' },
    false,
    ['sign'],
  );
  return toHex(await crypto.subtle.sign('HMAC', secret, toBytes(message)));
}

/** @param {string} digest Its eight big-endian 32-bit numbers. */
export const readWords = (digest) => (digest.match(/.{8}/g) ?? []).map((word) => parseInt(word, 16));

const PRIME = 2n ** 255n - 19n;
const ORDER_8 = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;
const SMALL_ORDER_Y = new Set([0n, 1n, PRIME - 1n, ORDER_8, PRIME - ORDER_8]);

/** @param {string} point With such a key one signature fits any message, and WebCrypto may accept it. */
function hasSmallOrder(point) {
  const encoded = fromHex(point).reduceRight((number, byte) => (number << 8n) | BigInt(byte), 0n);
  return SMALL_ORDER_Y.has(BigInt.asUintN(255, encoded) % PRIME);
}

/**
 * Whether `signer` made this Ed25519 signature of `message`.
 * @param {{signer: string, signature: string}} seal
 * @param {string} message
 * @returns {Promise<State>} `unsupported` in a browser without Ed25519.
 */
export async function checkSignature({ signer, signature }, message) {
  if (!isHex(signer, 32) || !isHex(signature, 64)) return 'mismatch';
  if (hasSmallOrder(signer) || hasSmallOrder(signature.slice(0, 64))) return 'mismatch';
  try {
    const key = await crypto.subtle.importKey('raw', fromHex(signer), 'Ed25519', false, ['verify']);
    return toCheckState(await crypto.subtle.verify('Ed25519', key, fromHex(signature), toBytes(message)));
  } catch (error) {
    return /** @type {Error} */ (error).name === 'NotSupportedError' ? 'unsupported' : 'mismatch';
  }
}

/** @param {boolean} isValid @returns {State} */
export const toCheckState = (isValid) => (isValid ? 'matches' : 'mismatch');

/** @type {State[]} */
const BEST_TO_WORST = ['matches', 'not-provided', 'unsupported', 'mismatch'];

/** @param {State[]} states */
export const getWorstState = (states) =>
  BEST_TO_WORST.findLast((state) => states.includes(state)) ?? 'matches';
