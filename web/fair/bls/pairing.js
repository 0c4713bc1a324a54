// The ate pairing of BLS12-381, over Fp12 = Fp[w] / (w¹² − 2w⁶ + 2), in which i = w⁶ − 1.

import { addWithSlope, computeSlope } from './curve.js';
import { forEachLowerBit, multiply, P, R, raiseInFp, reduce, scale, subtract, Z } from './field.js';
/** @import { Point } from './curve.js' */
/** @import { Fp2 } from './field.js' */

/** @typedef {bigint[]} Fp12 The 12 coefficients, lowest power first. */

/** Raising to the power p² multiplies w by this sixth root of unity. */
const FROBENIUS_FACTOR = raiseInFp(2n, (P - 1n) / 6n);

/** @param {Fp12} left @param {Fp12} right @returns {Fp12} */
function multiplyInFp12(left, right) {
  /** @type {bigint[]} */
  const product = Array(23).fill(0n);
  left.forEach((a, i) => right.forEach((b, j) => (product[i + j] += a * b)));
  for (let power = 22; power >= 12; power--) {
    product[power - 6] += 2n * product[power];
    product[power - 12] -= 2n * product[power];
  }
  return product.slice(0, 12).map(reduce);
}

/**
 * Evaluates a line of G2's curve at a point of G1, up to a factor that the final exponentiation removes.
 * @param {Point} through
 * @param {Fp2} slope
 * @param {Point} at
 * @returns {Fp12}
 */
function evaluateLine(through, slope, at) {
  const [a, b] = subtract(multiply(slope, through.x), through.y);
  const [c, d] = scale(slope, -at.x[0]);
  return [a - b, 0n, c - d, at.y[0], 0n, 0n, b, 0n, d, 0n, 0n, 0n];
}

/** @param {[Point, Point]} pair A point of G1 and one of G2. */
async function runMillerLoop([inG1, inG2]) {
  let value = [1n, ...Array(11).fill(0n)];
  let current = inG2;
  /** @param {Point} other */
  const addLine = (other) => {
    const slope = computeSlope(current, other);
    value = multiplyInFp12(value, evaluateLine(current, slope, inG1));
    current = addWithSlope(current, other, slope);
  };
  await forEachLowerBit(Z, (isSet) => {
    value = multiplyInFp12(value, value);
    addLine(current);
    if (isSet) addLine(inG2);
  });
  return value;
}

/**
 * Whether the product of two pairings is 1.
 * @param {[Point, Point]} first A point of G1 and one of G2.
 * @param {[Point, Point]} second
 */
export async function isPairingProductOne(first, second) {
  const base = multiplyInFp12(await runMillerLoop(first), await runMillerLoop(second));
  // The final exponent is (p⁴ − p² + 1) / r · (p² + 1) · (p⁶ − 1).
  let power = base;
  await forEachLowerBit((P ** 4n - P ** 2n + 1n) / R, (isSet) => {
    power = multiplyInFp12(power, power);
    if (isSet) power = multiplyInFp12(power, base);
  });
  const frobenius = power.map((coefficient, index) => coefficient * FROBENIUS_FACTOR ** BigInt(index % 6));
  const value = multiplyInFp12(power, frobenius);
  // Its power p⁶ − 1 is 1 exactly if it is a nonzero element of Fp6, which has only even powers of w.
  return value.some(Boolean) && value.every((coefficient, index) => index % 2 === 0 || coefficient === 0n);
}
