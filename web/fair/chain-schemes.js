// The hash chains of crash games: this server's (GFS/1.0) and those that other operators published.

import { calculateCrashHundredths, readTop52Bits } from './crash-point.js';
import { fromHex, hmacSha256, readWords, sha256 } from './crypto.js';

/**
 * @typedef {'gfs' | 'bustabit-2015' | 'bustabit-2018' | 'bcgame' | 'stake' | 'roobet'} Formula
 *
 * @typedef {object} ChainScheme
 * @property {Formula} formula
 * @property {'text' | 'bytes'} linkInput What a link hashes of the next game's hash.
 * @property {number} firstGame
 * @property {number} lastGame
 * @property {string} [terminatingHash] The published hash of game `firstGame - 1`.
 * @property {SaltRange[]} salts
 * @property {number} [houseEdge] For the `gfs` formula.
 *
 * @typedef {object} SaltRange
 * @property {string} salt
 * @property {number} [fromGame]
 * @property {number} [toGame]
 * @property {boolean} [isUnconfirmed] It is not known to apply to its whole range.
 */

const TWO_POW_52 = 2n ** 52n;
const BCGAME_2020_SALT = {
  salt: '0000000000000000000e3a66df611d6935b30632f352e4934c21059696117f28',
  toGame: 5_282_960,
};
const TEXT_CHAIN = /** @type {const} */ ({ linkInput: 'text', firstGame: 1, lastGame: Infinity });

/** One game in 25 crashes at once. Roobet has also used these divisors, at unknown games. */
const OTHER_ROOBET_DIVISORS = [33, 20];

/** @type {Record<string, ChainScheme>} */
export const CHAIN_SCHEMES = {
  gfs: { ...TEXT_CHAIN, formula: 'gfs', lastGame: 10_000_000, salts: [] },
  'bustabit-2015': {
    ...TEXT_CHAIN,
    formula: 'bustabit-2015',
    firstGame: 1_000_000,
    terminatingHash: 'c1cfa8e28fc38999eaa888487e443bad50a65e0b710f649affa6718cfbfada4d',
    salts: [{ salt: '000000000000000007a9a31ff7f07463d91af6b5454241d5faf282e5e0fe1b3a' }],
  },
  'bustabit-2018': {
    ...TEXT_CHAIN,
    formula: 'bustabit-2018',
    lastGame: 10_000_000,
    terminatingHash: '86728f5fc3bd99db94d3cdaf105d67788194e9701bf95d049ad0e1ee3d004277',
    salts: [{ salt: '0000000000000000004d6ec16dafe9d8370958664c1dc422f452892264c59526' }],
  },
  bustabit: {
    formula: 'bustabit-2018',
    linkInput: 'bytes',
    firstGame: 10_000_001,
    lastGame: Infinity,
    terminatingHash: '567a98370fb7545137ddb53687723cf0b8a1f5e93b1f76f4a1da29416930fa59',
    // Earlier results depend on a third party's signatures.
    salts: [
      { salt: '00000000000000000001e08b7fd44f95e3e950ac65650a8031a6d5e1750e34be', fromGame: 12_279_451 },
    ],
  },
  stake: {
    ...TEXT_CHAIN,
    formula: 'stake',
    terminatingHash: '78a9757d3be42b74a3f70239078ad9317125fe9ee630d5bdada46de963e56752',
    salts: [{ salt: '0000000000000000001b34dc6a1e86083f95500b096231436e9b25cbdd0075c4' }],
  },
  'bcgame-2020': { ...TEXT_CHAIN, formula: 'bcgame', salts: [BCGAME_2020_SALT] },
  bcgame: {
    ...TEXT_CHAIN,
    formula: 'bcgame',
    salts: [
      BCGAME_2020_SALT,
      ...[
        { salt: '000000000000000000030587dd9ded1fcc5d603652da58deb670319bd2e09445', fromGame: 5_282_961 },
        { salt: '0000000000000000000301e2801a9a9598bfb114e574a91a887f2132f33047e6', fromGame: 5_282_961 },
        { salt: '000000000000000000010283162e089cc99f643ee5043141412e839945afe2f9', fromGame: 9_614_372 },
      ].map((range) => ({ ...range, isUnconfirmed: true })),
    ],
  },
  roobet: {
    ...TEXT_CHAIN,
    formula: 'roobet',
    // The SHA-256 of the published hash of game 1, 77b271fe…cf9cb209.
    terminatingHash: '08e1fd4b1fa8f6c142da70c00146edead85b403237c7958af6e4db9469b87d9e',
    salts: [{ salt: '0000000000000000000fa3b65e43e4240d71762a5bf397d5304b2596d116859c' }],
  },
};

/** @param {ChainScheme} scheme @param {string} salt Applies to all its games. @returns {ChainScheme} */
export const replaceSalt = (scheme, salt) => ({ ...scheme, salts: [{ salt }] });

/** The salts that may apply to `game`, or to any game if its number is unknown. @param {ChainScheme} scheme @param {number | undefined} game */
export const listSalts = ({ salts }, game) =>
  salts.filter(
    ({ fromGame = 0, toGame = Infinity }) => game === undefined || (game >= fromGame && game <= toGame),
  );

/** Whether one salt is known to apply to `game`. @param {ChainScheme} scheme @param {number | undefined} game */
export const isSaltConfirmed = (scheme, game) =>
  listSalts(scheme, game).some(
    ({ fromGame, toGame, isUnconfirmed }) => !isUnconfirmed && (game !== undefined || !(fromGame || toGame)),
  );

/** @param {ChainScheme} scheme @param {string} hash */
export const computePreviousHash = ({ linkInput }, hash) =>
  sha256(linkInput === 'bytes' ? fromHex(hash) : hash);

/** Whether the HMAC's key is the salt and its message the hash's bytes. @param {ChainScheme} scheme */
export const isKeyedBySalt = ({ formula }) => formula === 'bustabit-2018' || formula === 'bcgame';

/** @param {string} digest @param {number} divisor */
const isDivisible = (digest, divisor) => BigInt(`0x${digest}`) % BigInt(divisor) === 0n;

/** The multiplier of the formulas whose edge is an instant crash, in any other game. @param {string} digest */
function calculateEdgelessResult(digest) {
  const bits = BigInt(readTop52Bits(digest));
  return Number((100n * TWO_POW_52 - bits) / (TWO_POW_52 - bits)) / 100;
}

/** @param {ChainScheme} scheme @param {string} digest */
function applyFormula({ formula, houseEdge = 0.01 }, digest) {
  const bits = readTop52Bits(digest);
  const fromFraction = (/** @type {number} */ fraction) =>
    Math.max(100, Math.floor(99 / (1 - fraction))) / 100;
  switch (formula) {
    case 'gfs':
      return calculateCrashHundredths(bits, houseEdge) / 100;
    case 'bustabit-2015':
      return isDivisible(digest, 101) ? 0 : calculateEdgelessResult(digest);
    case 'roobet':
      return isDivisible(digest, 25) ? 1 : calculateEdgelessResult(digest);
    case 'bustabit-2018':
      return fromFraction(bits / 2 ** 52);
    case 'bcgame':
      return fromFraction(Number((bits / 2 ** 52).toPrecision(9)));
    case 'stake':
      return Math.max(1, (2 ** 32 / (readWords(digest)[0] + 1)) * 0.99);
  }
}

/**
 * A game's result under the first salt that gives `published`, or else under the first that may apply.
 * @param {{scheme: ChainScheme, hash: string, game?: number}} position
 * @param {number} [published]
 * @returns `undefined` if no salt applies, or the formula has no value: BC.Game's fraction can round to 1.
 */
export async function deriveChainResult({ scheme, hash, game }, published) {
  const candidates = [];
  for (const { salt } of listSalts(scheme, game)) {
    const digest = await (isKeyedBySalt(scheme) ? hmacSha256(salt, fromHex(hash)) : hmacSha256(hash, salt));
    const result = applyFormula(scheme, digest);
    if (Number.isFinite(result)) candidates.push({ salt, digest, result });
  }
  return candidates.find(({ result }) => isDisplayedAs(scheme, result, published ?? NaN)) ?? candidates.at(0);
}

/** Whether the site or a spreadsheet writes `result` as `published`. @param {ChainScheme} scheme @param {number} result @param {number} published */
export function isDisplayedAs({ formula }, result, published) {
  if (published === result || Math.abs(published - result) < result * 1e-9) return true;
  // Stake's results are on no grid, and its site truncates them to two decimals.
  return formula === 'stake' && published === Math.floor(result * 100) / 100;
}

/**
 * Why a `published` value that differs from the result is still no evidence against the operator.
 * @param {ChainScheme} scheme
 * @param {{digest: string, result: number}} derived
 * @param {number} published
 */
export function findAmbiguity(scheme, { digest, result }, published) {
  const fitsDivisor = (/** @type {number} */ divisor) =>
    isDisplayedAs(scheme, isDivisible(digest, divisor) ? 1 : calculateEdgelessResult(digest), published);
  const fitsScale = (/** @type {number} */ scale) =>
    [Math.round, Math.floor].some((round) => round(result * scale) / scale === published);
  if (scheme.formula === 'roobet' && OTHER_ROOBET_DIVISORS.some(fitsDivisor)) return 'otherDivisor';
  if (scheme.formula === 'stake' && [1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8].some(fitsScale)) return 'rounded';
  return null;
}
