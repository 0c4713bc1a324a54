// Affine points of G1 (y² = x³ + 4 over Fp) and G2 (y² = x³ + 4 + 4i over Fp2).

import { add, divide, findRoot, forEachLowerBit, isEqual, multiply, P, R, scale, subtract } from './field.js';
/** @import { Fp2 } from './field.js' */

/** @typedef {{x: Fp2, y: Fp2}} Point Where a point can be at infinity, that is `null`. */

/**
 * The slope of the line through two points, or of the tangent if they are equal.
 * @param {Point} left
 * @param {Point} right Not the negation of `left`.
 * @param {bigint} [a] The coefficient of x in the curve's equation.
 */
export const computeSlope = (left, right, a = 0n) =>
  isEqual(left.x, right.x)
    ? divide(add(scale(multiply(left.x, left.x), 3n), [a, 0n]), scale(left.y, 2n))
    : divide(subtract(right.y, left.y), subtract(right.x, left.x));

/** @param {Point} left @param {Point} right @param {Fp2} slope @returns {Point} */
export function addWithSlope(left, right, slope) {
  const x = subtract(multiply(slope, slope), add(left.x, right.x));
  return { x, y: subtract(multiply(slope, subtract(left.x, x)), left.y) };
}

/** @param {Point} point @returns {Point} */
export const negatePoint = ({ x, y }) => ({ x, y: scale(y, -1n) });

/** @param {Point | null} left @param {Point | null} right @param {bigint} [a] As in `computeSlope`. */
export function addPoints(left, right, a) {
  if (!left || !right) return left ?? right;
  if (isEqual(left.x, right.x) && isEqual(left.y, negatePoint(right).y)) return null;
  return addWithSlope(left, right, computeSlope(left, right, a));
}

/** @param {Point | null} point @param {bigint} factor At least 1. */
export async function multiplyPoint(point, factor) {
  let product = point;
  await forEachLowerBit(factor, (isSet) => {
    product = addPoints(product, product);
    if (isSet) product = addPoints(product, point);
  });
  return product;
}

/**
 * Decodes a compressed point: 48 bytes for G1, or 96 for G2. The subgroup check makes a signature unique.
 * @param {string} hex
 * @returns {Promise<Point | null>} `null` for infinity, and for anything that is not in the group.
 */
export async function decodePoint(hex) {
  const isInG2 = hex.length > 96;
  const head = BigInt(`0x${hex.slice(0, 96)}`);
  const [flags, first] = [head >> 381n, BigInt.asUintN(381, head)];
  /** @type {Fp2} */
  const x = isInG2 ? [BigInt(`0x${hex.slice(96)}`), first] : [first, 0n];
  // The flags are: compressed, at infinity, and y is the larger root.
  if (flags >> 1n !== 0b10n || x.some((part) => part >= P)) return null;
  const y = findRoot(add(multiply(x, multiply(x, x)), [4n, isInG2 ? 4n : 0n]));
  if (!y || (!isInG2 && y[1] !== 0n)) return null;
  const isLarger = 2n * (y[1] || y[0]) > P;
  const point = isLarger === (flags === 0b101n) ? { x, y } : negatePoint({ x, y });
  return (await multiplyPoint(point, R)) === null ? point : null;
}
