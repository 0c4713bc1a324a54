// The suite BLS12381G1_XMD:SHA-256_SSWU_RO_ of RFC 9380.

import { fromHex, sha256, toBytes } from '../crypto.js';
import { addPoints, multiplyPoint } from './curve.js';
import { add, findRootInFp, invertInFp, P, reduce, scale, subtract, Z } from './field.js';
/** @import { Point } from './curve.js' */

/** The curve y² = x³ + Ax + B, which is 11-isogenous to that of G1. */
const A = 0x144698a3b8e9433d693a02c96d4982b0ea985383ee66a8d8e8981aefd881ac98936f8da0e0f97f5cf428082d584c1dn;
const B = 0x12e2908d11688030018b12e8753eee3b2016c1f0f24f4070a0b9c14fcef35ef55a23215a316ceaa5d1cc48e98e172be0n;
const NON_SQUARE = 11n;

/** The x of a point that generates the isogeny's kernel. */
const KERNEL_X =
  0xd7f2d0d03ae035321eed4c1479d13251abf0e9a96479623eb5380b575e319851fb5e5a8b43b9c1a46880f54bf2b2f7cn;

/** @param {bigint} x @returns {Point | null} One of the points of that curve with this `x`. */
function findPoint(x) {
  const y = findRootInFp(x ** 3n + A * x + B);
  return y === null ? null : { x: [x, 0n], y: [y, 0n] };
}

/** `expand_message_xmd` to 128 bytes, as two elements of Fp. @param {string} message @param {string} tag */
async function hashToField(message, tag) {
  const suffix = [...toBytes(tag), tag.length];
  const padded = [...new Uint8Array(64), ...toBytes(message), 0, 128, 0, ...suffix];
  const seed = fromHex(await sha256(Uint8Array.from(padded)));
  const blocks = [];
  for (let number = 1; number <= 4; number++) {
    const previous = fromHex(blocks.at(-1) ?? '00'.repeat(32));
    const mixed = seed.map((byte, index) => byte ^ previous[index]);
    blocks.push(await sha256(Uint8Array.from([...mixed, number, ...suffix])));
  }
  return [blocks[0] + blocks[1], blocks[2] + blocks[3]].map((hex) => BigInt(`0x${hex}`) % P);
}

/** The simplified Shallue-van de Woestijne-Ulas map. @param {bigint} u @returns {Point} */
function mapToCurve(u) {
  const ratio = reduce(NON_SQUARE * u * u);
  const inverse = invertInFp(ratio * ratio + ratio);
  const candidate = reduce(inverse ? -B * invertInFp(A) * (1n + inverse) : B * invertInFp(NON_SQUARE * A));
  const { x, y } = /** @type {Point} */ (findPoint(candidate) ?? findPoint(reduce(ratio * candidate)));
  return { x, y: y[0] % 2n === u % 2n ? y : scale(y, -1n) };
}

/**
 * Vélu's formula, followed by the isomorphism onto y² = x³ + 4. It equals the RFC's rational map.
 * @param {Point | null} point
 * @returns {Point | null}
 */
function applyIsogeny(point) {
  if (!point) return null;
  const generator = findPoint(KERNEL_X);
  let { x, y } = point;
  for (let offset = generator; offset; offset = addPoints(offset, generator, A)) {
    const shifted = addPoints(point, offset, A);
    if (!shifted) return null;
    [x, y] = [add(x, subtract(shifted.x, offset.x)), add(y, subtract(shifted.y, offset.y))];
  }
  return { x: scale(x, invertInFp(11n ** 2n)), y: scale(y, invertInFp(11n ** 3n)) };
}

/** @param {string} message @param {string} tag The domain separation tag, in ASCII. */
export async function hashToG1(message, tag) {
  const [first, second] = (await hashToField(message, tag)).map(mapToCurve);
  return multiplyPoint(applyIsogeny(addPoints(first, second, A)), Z + 1n);
}
