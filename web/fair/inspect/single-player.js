// Records of the nine seed-pair games.

import { t } from '../../text/verify-texts.js';
import { toCanonicalJson } from '../canonical.js';
import { fromHex, hmacSha256, sha256 } from '../crypto.js';
import { computeDigest, deriveFloats, GAMES, getLastCursor } from '../games.js';
import { deriveCommitment, deriveSeedPairResult, getSeedPairGames } from './derivation.js';
import { createFieldError, readInteger } from './fields.js';
import {
  checkCommitments,
  compareLenientResult,
  compareStrictResult,
  convertResult,
  describeUnreadHashes,
  readLenientInteger,
} from './lenient.js';
import { checkRecordSignature, compareField, createFinding, Report, UNREVEALED, UNSIGNED } from './report.js';
import { readGame, readSeeds } from './seed-pair-fields.js';
/** @import { SeedPairBet } from './derivation.js' */
/** @import { Fields } from './fields.js' */
/** @import { Finding } from './report.js' */

const SIGNATURE_MEMBERS = ['signature', 'signer'];

/** @param {string} seed */
const decodeSeed = (seed) => (/^([\da-f]{2})+$/i.test(seed) ? fromHex(seed) : null);

/** @param {Fields} record It names no specification: GFS/1.0 is assumed, unless only Stake's formula fits. */
export async function inspectAssumingGfs(record) {
  const report = await inspectSinglePlayer(record, 'gfs');
  report.notes.unshift(t('note.gfsAssumed'));
  if (report.getState('Outcome') !== 'mismatch') return report;
  return (await inspectSinglePlayer(record, 'stake')).toSuggestion('stake') ?? report;
}

/** @param {Fields} record @param {SeedPairBet['scheme']} scheme */
export async function inspectSinglePlayer(record, scheme) {
  const isStrict = record.has('spec');
  if (isStrict) record.requireIdentifier('spec', 'GFS/1.0');
  if (isStrict || record.has('profile')) record.requireIdentifier('profile', 'single-player');
  const roll = isStrict ? undefined : convertResult(record.get('roll'));
  const result = convertResult(record.get('result'));
  // Beside a `roll`, `result` is often a word such as "win".
  const recorded = typeof result === 'string' ? (roll ?? result) : (result ?? roll);
  const { game, parameter } = readGame(record, recorded);
  const { serverSeed, clientSeed } = await readSeeds(record);
  const readCounter = isStrict ? readInteger : readLenientInteger;
  const nonce = record.readRequired('nonce', readCounter);
  const cursor = record.readOptional('cursor', readCounter);
  if (isStrict) record.readOptional('at', readInteger);

  const report = new Report('single-player', nonce);
  let [commitment, outcome] = [UNREVEALED, UNREVEALED];
  if (serverSeed) {
    const seedBytes = decodeSeed(serverSeed);
    const hashOfBytes = seedBytes && (await sha256(seedBytes));
    commitment = await checkCommitments(record, await deriveCommitment(serverSeed, report), hashOfBytes);
    outcome = await checkOutcome(
      { scheme, game, parameter, serverSeed, clientSeed, nonce },
      recorded,
      isStrict,
      report,
    );
    const states = [outcome.state, (await compareLenientResult(roll, report.computed)).state];
    if (states.includes('matches') && states.includes('mismatch'))
      outcome = createFinding('unsupported', 'found.twoResults');
  }
  if (isStrict)
    report.addStep('step.recordHash', await sha256(toCanonicalJson(record.own, SIGNATURE_MEMBERS)));
  else report.notes.push(...describeUnreadHashes(record));
  report.addCheck('Commitment', checkCommitmentTime(commitment, record));
  report.addCheck('Cursor', {
    ...(await checkCursor(cursor, { scheme, game, parameter })),
    optional: !isStrict,
  });
  report.addCheck('Signature', record.has(...SIGNATURE_MEMBERS) ? await checkSignature(record) : UNSIGNED);
  report.addCheck('Outcome', outcome);
  return report;
}

/** @param {SeedPairBet} bet @param {unknown} recorded @param {boolean} isStrict @param {Report} report */
async function checkOutcome(bet, recorded, isStrict, report) {
  if (!Object.hasOwn(getSeedPairGames(bet.scheme), bet.game))
    return createFinding('unsupported', 'found.noStakeCards');
  const floats = await deriveSeedPairResult(bet, report);
  const compareResult = isStrict ? compareStrictResult : compareLenientResult;
  const finding = await compareResult(recorded, report.computed, async () =>
    bet.scheme === 'gfs' ? listMistakes(bet, floats) : [],
  );
  const clientSeed = bet.clientSeed.trim();
  if (!isStrict && finding.state === 'mismatch' && clientSeed !== bet.clientSeed) {
    const trimmed = new Report('single-player');
    await deriveSeedPairResult({ ...bet, clientSeed }, trimmed);
    if ((await compareResult(recorded, trimmed.computed)).state === 'matches')
      throw createFieldError('clientSeed', t('field.fitsTrimmed'));
  }
  return finding;
}

/** @param {number | undefined} cursor @param {Pick<SeedPairBet, 'scheme' | 'game' | 'parameter'>} bet */
async function checkCursor(cursor, { scheme, game, parameter }) {
  const lastCursor = getLastCursor(getSeedPairGames(scheme)[game]?.countFloats(parameter) ?? 1);
  if (scheme === 'gfs' || cursor === undefined) return compareField('cursor', cursor, lastCursor);
  return cursor === 0 || cursor === lastCursor
    ? createFinding('matches', 'found.agrees')
    : createFinding('unsupported', 'found.otherCursor', { cursor, lastCursor });
}

/**
 * Compares `publishedAt`, if it is given, with the times of the bet and of the client seed.
 * @param {Finding} commitment
 * @param {Fields} record
 */
function checkCommitmentTime(commitment, record) {
  const [publishedAt, startedAt, at] = ['publishedAt', 'startedAt', 'at'].map((name) => {
    const time = record.get(name);
    return Number.isSafeInteger(time) && time >= 0 ? time : NaN;
  });
  if (commitment.state === 'mismatch') return commitment;
  if (at < publishedAt)
    return createFinding('mismatch', 'found.committedLate', { published: publishedAt, at });
  return startedAt <= publishedAt
    ? { ...commitment, detail: `${commitment.detail} ${t('found.seedFirst')}` }
    : commitment;
}

/** @param {Fields} record */
async function checkSignature(record) {
  const finding = await checkRecordSignature(record, record.readSeal(), SIGNATURE_MEMBERS);
  if (finding.state !== 'mismatch') return finding;
  const unrevealed = await checkRecordSignature(record, record.readSeal(), [
    ...SIGNATURE_MEMBERS,
    'serverSeed',
  ]);
  return { ...finding, mistake: unrevealed.state === 'matches' ? 'seed-attached' : undefined };
}

/** What each known porting mistake gives. @param {SeedPairBet} bet @param {number[]} floats @returns {Promise<[string, unknown][]>} */
async function listMistakes(bet, floats) {
  const { game, parameter, serverSeed, clientSeed, nonce } = bet;
  const { mapFloats } = GAMES[game];
  const seedBytes = decodeSeed(serverSeed);
  const formatMessage = (/** @type {number} */ cursor) => `${clientSeed}:${nonce}:${cursor}`;
  /** @param {(cursor: number) => Promise<string>} getDigest */
  const deriveWith = async (getDigest) =>
    mapFloats((await deriveFloats(floats.length, getDigest)).floats, parameter, Math.floor);
  const reverseWordBytes = (/** @type {string} */ digest) => digest.replace(/(..)(..)(..)(..)/g, '$4$3$2$1');
  return [
    [
      'decoded-seed',
      seedBytes && (await deriveWith((cursor) => hmacSha256(seedBytes, formatMessage(cursor)))),
    ],
    ['rounding', mapFloats(floats, parameter, Math.round)],
    ['no-cursor', await deriveWith(() => hmacSha256(serverSeed, `${clientSeed}:${nonce}`))],
    ['swapped-hmac', await deriveWith((cursor) => hmacSha256(formatMessage(cursor), serverSeed))],
    ['little-endian', await deriveWith((cursor) => computeDigest(bet, cursor).then(reverseWordBytes))],
    ['dice-range', game === 'dice' ? Math.floor(floats[0] * 10000) / 100 : null],
  ];
}
