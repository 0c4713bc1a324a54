// The Crash chain and its crash points (GFS/1.0 section 5).

import { hmacSha256, sha256 } from './crypto.js';

/** @param {string} digest */
export const readTop52Bits = (digest) => parseInt(digest.slice(0, 13), 16);

/** @param {number} bits The division is in integers: a shorter formula gives other results. */
export const calculateRawHundredths = (bits) =>
  Number((100n * 2n ** 52n * 1_000_000n) / BigInt(bits + 1)) / 1_000_000;

/** @param {number} bits @param {number} houseEdge */
export const calculateCrashHundredths = (bits, houseEdge) =>
  Math.max(100, Math.floor(calculateRawHundredths(bits) * (1 - houseEdge)));

/** @param {{gameHash: string, salt: string, houseEdge: number}} game Also returns each intermediate value. */
export async function deriveCrashPoint({ gameHash, salt, houseEdge }) {
  const digest = await hmacSha256(gameHash, salt);
  const bits = readTop52Bits(digest);
  return {
    digest,
    bits,
    raw: calculateRawHundredths(bits),
    result: calculateCrashHundredths(bits, houseEdge) / 100,
  };
}

/**
 * The hash of the game that is `steps` earlier on the chain.
 * @param {string} hash
 * @param {number} steps
 */
export async function walkChain(hash, steps) {
  for (let step = 0; step < steps; step++) hash = await sha256(hash);
  return hash;
}
