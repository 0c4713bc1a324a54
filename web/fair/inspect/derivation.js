// Calculates a result, and records it in a report with its steps. Records and the form both use this.

import { translateOr } from '../../text/verify-texts.js';
import { readTop52Bits } from '../crash-point.js';
import { sha256, sha512 } from '../crypto.js';
import { computeDigest, deriveFloats, GAMES } from '../games.js';
import { STAKE_GAMES } from '../stake-games.js';
/** @import { Report } from './report.js' */

/**
 * @typedef {object} SeedPairBet
 * @property {'gfs' | 'stake'} scheme
 * @property {string} game
 * @property {number} parameter The value of the game's one parameter, or 0.
 * @property {string} serverSeed
 * @property {string} clientSeed
 * @property {number} nonce
 */

/** @param {string} scheme */
export const getSeedPairGames = (scheme) => (scheme === 'stake' ? STAKE_GAMES : GAMES);

/** @param {string} serverSeed @param {Report} report @returns The seed's commitment. */
export async function deriveCommitment(serverSeed, report) {
  const commitment = await sha256(serverSeed);
  report.addStep('step.seedText', commitment);
  return commitment;
}

/** @param {SeedPairBet} bet @param {Report} report @returns The floats that the game consumed. */
export async function deriveSeedPairResult(bet, report) {
  const { scheme, game, parameter, clientSeed, nonce } = bet;
  const { countFloats, mapFloats } = getSeedPairGames(scheme)[game];
  const { digests, floats } = await deriveFloats(countFloats(parameter), (cursor) =>
    computeDigest(bet, cursor),
  );
  digests.forEach((digest, cursor) => {
    report.addStep('step.seedHmac', digest, { message: `${clientSeed}:${nonce}:${cursor}` });
    report.addStep('step.floats', floats.slice(8 * cursor, 8 * cursor + 8));
  });
  const formula = translateOr(`formula.${scheme}.${game}`, translateOr(`formula.${game}`, ''));
  report.computed = mapFloats(floats, parameter, Math.floor);
  report.subject = { game, parameter };
  report.addStep('step.mapping', report.computed, { formula: formula.replace('#', String(parameter)) });
  return floats;
}

/** @param {string} digest */
export function calculateAviatorResult(digest) {
  const hundredths = (97n * 2n ** 52n) / (2n ** 52n - BigInt(readTop52Bits(digest)));
  return Math.max(100, Number(hundredths)) / 100;
}

/** @param {string[]} seeds The server's, then three players'. @param {Report} report @returns Their digest. */
export async function deriveAviatorResult(seeds, report) {
  const digest = await sha512(seeds.join(''));
  report.computed = calculateAviatorResult(digest);
  report.subject = { game: 'crash' };
  report.addStep('step.aviatorDigest', digest);
  report.addStep('step.bits', readTop52Bits(digest));
  report.addStep('step.aviatorResult', report.computed);
  return digest;
}
