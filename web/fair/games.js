// The nine seed-pair games (GFS/1.0 sections 3 and 4).

import { hmacSha256, readWords } from './crypto.js';

/**
 * @typedef {object} SeedGame
 * @property {{name: string, defaultValue: number, min: number, max: number, isInteger: boolean}} [parameter]
 * @property {(value: number) => number} countFloats How many it consumes, given the parameter's value.
 * @property {(floats: number[], value: number, floor: (x: number) => number) => unknown} mapFloats
 *   `floor` is an argument so that a port's mistake can be tried in its place.
 */

/** @param {string} name @param {number} defaultValue @param {number} min @param {number} max */
const defineCount = (name, defaultValue, min, max) => ({ name, defaultValue, min, max, isInteger: true });

/** @param {number[]} floats @param {(x: number) => number} floor Descending Fisher-Yates. */
function shuffle(floats, floor) {
  const items = Array.from({ length: floats.length + 1 }, (_, position) => position);
  floats.forEach((float, step) => {
    const top = floats.length - step;
    const other = Math.min(top, floor(float * (top + 1)));
    [items[top], items[other]] = [items[other], items[top]];
  });
  return items;
}

/** @param {number} firstNumber @returns {SeedGame['mapFloats']} */
const createDrawMapper = (firstNumber) => (floats, drawCount, floor) =>
  shuffle(floats, floor)
    .slice(0, drawCount)
    .map((position) => position + firstNumber)
    .sort((a, b) => a - b);

/** @type {SeedGame} */
const CARD_GAME = {
  parameter: defineCount('decks', 1, 1, 8),
  countFloats: (decks) => 52 * decks - 1,
  mapFloats: (floats, _, floor) =>
    shuffle(floats, floor).map((card) => 'A23456789TJQK'[card % 13] + 'CDHS'[Math.floor(card / 13) % 4]),
};

/** @type {Record<string, SeedGame>} */
export const GAMES = {
  dice: { countFloats: () => 1, mapFloats: ([f], _, floor) => floor(f * 10001) / 100 },
  limbo: {
    parameter: { name: 'houseEdge', defaultValue: 0.01, min: 0, max: 0.5, isInteger: false },
    countFloats: () => 1,
    mapFloats: ([f], edge, floor) => Math.max(1, floor((1e8 / (f * 1e8 + 1)) * (1 - edge) * 100) / 100),
  },
  roulette: { countFloats: () => 1, mapFloats: ([f], _, floor) => floor(f * 37) },
  wheel: {
    parameter: defineCount('segments', 10, 2, 100),
    countFloats: () => 1,
    mapFloats: ([f], segments, floor) => floor(f * segments),
  },
  plinko: {
    parameter: defineCount('rows', 16, 8, 16),
    countFloats: (rows) => rows,
    mapFloats(floats) {
      const path = floats.map((f) => Number(f >= 0.5));
      return { path, bucket: path.reduce((sum, turn) => sum + turn) };
    },
  },
  mines: { parameter: defineCount('mines', 3, 1, 24), countFloats: () => 24, mapFloats: createDrawMapper(0) },
  keno: { parameter: defineCount('draws', 10, 1, 40), countFloats: () => 39, mapFloats: createDrawMapper(1) },
  blackjack: CARD_GAME,
  hilo: CARD_GAME,
};

/** @param {number} floats The highest digest that they consume. */
export const getLastCursor = (floats) => Math.floor((floats - 1) / 8);

/** @param {{serverSeed: string, clientSeed: string, nonce: number}} bet @param {number} cursor */
export const computeDigest = ({ serverSeed, clientSeed, nonce }, cursor) =>
  hmacSha256(serverSeed, `${clientSeed}:${nonce}:${cursor}`);

/** @param {number} floatCount @param {(cursor: number) => Promise<string>} getDigest */
export async function deriveFloats(floatCount, getDigest) {
  const digests = await Promise.all(
    Array.from({ length: getLastCursor(floatCount) + 1 }, (_, cursor) => getDigest(cursor)),
  );
  return {
    digests,
    floats: digests
      .flatMap(readWords)
      .slice(0, floatCount)
      .map((word) => word / 2 ** 32),
  };
}
