// The fields Fp and Fp2 = Fp[i] / (i² + 1) of BLS12-381. All inputs are public, so nothing is constant-time.

import { yieldToEventLoop } from '../../base/event-loop.js';

/** @typedef {[bigint, bigint]} Fp2 The real and the imaginary part. An element of Fp has no imaginary part. */

/** The absolute value of the curve's parameter, which is negative. */
export const Z = 0xd201000000010000n;
/** The order of G1 and G2. */
export const R = Z ** 4n - Z ** 2n + 1n;
export const P = ((Z + 1n) ** 2n * R) / 3n - Z;

const BITS_PER_SLICE = 32;

/** @param {bigint} value */
export const reduce = (value) => (value %= P) + (value < 0n ? P : 0n);

/** @param {bigint} base @param {bigint} exponent */
export function raiseInFp(base, exponent) {
  let result = 1n;
  for (const bit of exponent.toString(2)) result = (result * result * (bit === '1' ? base : 1n)) % P;
  return result;
}

/** @param {bigint} value The result is 0 for 0. */
export function invertInFp(value) {
  let [remainder, nextRemainder, factor, nextFactor] = [P, reduce(value), 0n, 1n];
  while (nextRemainder !== 0n) {
    const quotient = remainder / nextRemainder;
    [remainder, nextRemainder] = [nextRemainder, remainder - quotient * nextRemainder];
    [factor, nextFactor] = [nextFactor, factor - quotient * nextFactor];
  }
  return reduce(factor);
}

/** @param {bigint} value @returns `null` if `value` is not a square. */
export function findRootInFp(value) {
  const root = raiseInFp(reduce(value), (P + 1n) / 4n);
  return reduce(root * root - value) === 0n ? root : null;
}

/** @param {Fp2} left @param {Fp2} right @returns {Fp2} */
export const add = ([a, b], [c, d]) => [reduce(a + c), reduce(b + d)];
/** @param {Fp2} left @param {Fp2} right @returns {Fp2} */
export const subtract = ([a, b], [c, d]) => [reduce(a - c), reduce(b - d)];
/** @param {Fp2} left @param {Fp2} right @returns {Fp2} */
export const multiply = ([a, b], [c, d]) => [reduce(a * c - b * d), reduce(a * d + b * c)];
/** @param {Fp2} value @param {bigint} factor */
export const scale = (value, factor) => multiply(value, [factor, 0n]);
/** @param {Fp2} dividend @param {Fp2} divisor */
export const divide = (dividend, [c, d]) => scale(multiply(dividend, [c, -d]), invertInFp(c * c + d * d));
/** @param {Fp2} left @param {Fp2} right */
export const isEqual = ([a, b], [c, d]) => a === c && b === d;

/** @param {Fp2} value @returns {Fp2 | null} `null` if `value` is not a square. */
export function findRoot([a, b]) {
  if (b === 0n) {
    const real = findRootInFp(a);
    return real === null ? [0n, findRootInFp(-a) ?? 0n] : [real, 0n];
  }
  const modulus = findRootInFp(a * a + b * b);
  if (modulus === null) return null;
  const half = (P + 1n) / 2n;
  const real = findRootInFp((a + modulus) * half) ?? findRootInFp((a - modulus) * half);
  return real === null ? null : [real, reduce(b * invertInFp(2n * real))];
}

/**
 * Calls `visit` for each bit of `number` after the highest, without blocking the page.
 * @param {bigint} number
 * @param {(isSet: boolean) => void} visit
 */
export async function forEachLowerBit(number, visit) {
  for (const [index, bit] of [...number.toString(2).slice(1)].entries()) {
    if (index % BITS_PER_SLICE === 0) await yieldToEventLoop();
    visit(bit === '1');
  }
}
