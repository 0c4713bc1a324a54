import { t } from '../../text/verify-texts.js';
import { CHAIN_SCHEMES, replaceSalt } from '../chain-schemes.js';
import { fromHex, hmacSha256, sha256 } from '../crypto.js';
import { deriveCrashPoint, calculateCrashHundredths, readTop52Bits } from '../crash-point.js';
import { checkCosignature } from './cosignature.js';
import { readHash, createFieldError, Fields, createHexReader, createReader } from './fields.js';
import { compareStrictResult, convertResult } from './lenient.js';
import { compareField, createFinding, Report, checkRecordSignature, UNSIGNED } from './report.js';
/** @import { Input } from '../crypto.js' */

export const readSalt = createReader(
  (value) => typeof value === 'string' && value.length >= 1 && value.length <= 1024,
  t('field.length', { most: 1024 }),
);
export const readHouseEdge = createReader(
  (value) => typeof value === 'number' && value >= 0 && value <= 0.999999,
  t('field.range', { min: 0, max: 0.999999 }),
);

/** @param {string} name @param {string | undefined} recorded @param {string} gameHash */
const checkLink = async (name, recorded, gameHash) =>
  compareField(name, recorded, await sha256(gameHash), async () => [
    ['reversed-chain', (await sha256(recorded ?? '')) === gameHash && recorded],
    ['decoded-seed', await sha256(fromHex(gameHash))],
  ]);

/** @param {Fields} record @param {{gameHash: string, salt: string, houseEdge: number}} game @param {Report} report */
async function checkOutcome(record, game, report) {
  const stages = await deriveCrashPoint(game);
  report.computed = stages.result;
  report.addStep('step.salt', game.salt);
  report.addStep('step.hmac', stages.digest);
  report.addStep('step.bits', stages.bits);
  report.addStep('step.raw', stages.raw);
  report.addStep('step.edge', game.houseEdge);
  report.addStep('step.chain.gfs', stages.result);
  const recorded = convertResult(record.get('result'));
  const finding = await compareStrictResult(recorded, stages.result, () => listMistakes(game, stages));
  if (finding.state === 'mismatch' && !record.has('seal')) {
    const { result } = await deriveCrashPoint({ ...game, salt: game.salt.trim() });
    if (result === recorded) throw createFieldError('salt', t('field.fitsTrimmed'));
  }
  return finding;
}

/** @param {Fields} record A Crash or Flight record: one chain link and one crash point. */
export async function inspectCrash(record) {
  if (record.has('spec')) record.requireIdentifier('spec', 'GFS/1.0');
  const gameHash = record.readRequired('gameHash', createHexReader(32));
  const salt = record.readRequired('salt', readSalt);
  const houseEdge = record.readOptional('houseEdge', readHouseEdge) ?? 0.01;
  const commitment = record.readOptional('commitment', readHash);
  const previousHash = record.readOptional('previousHash', readHash);
  const isFlight = record.has('id');
  const index = record.get('index');
  const statedHash = record.get('terminatingHash');
  const terminatingHash = typeof statedHash === 'string' ? statedHash.toLowerCase() : undefined;

  const report = new Report(isFlight ? 'flight' : 'crash');
  const scheme = { ...replaceSalt(CHAIN_SCHEMES.gfs, salt), houseEdge, terminatingHash };
  const game = Number.isSafeInteger(index) ? index : undefined;
  // Each game of a co-signed chain has its own salt, so this one gives no earlier result.
  const hasOwnSalt = isFlight || record.has('cosignature');
  report.subject = { game: 'crash', chain: hasOwnSalt ? undefined : { scheme, hash: gameHash, game } };
  report.addStep('step.gameHash', gameHash);
  report.addStep('step.hashed', await sha256(gameHash));
  report.addCheck('Commitment', {
    ...(await checkLink('commitment', commitment, gameHash)),
    optional: !isFlight && Boolean(previousHash),
  });
  const link =
    index === 0 || terminatingHash === gameHash
      ? createFinding('mismatch', 'found.gameZero')
      : await checkLink('previousHash', previousHash, gameHash);
  report.addCheck('Chain link', { ...link, optional: Boolean(commitment) });
  report.addCheck('Signature', await checkCrashSignature(record));
  await checkCosignature(record, salt, report);
  report.addCheck('Outcome', await checkOutcome(record, { gameHash, salt, houseEdge }, report));
  return report;
}

/** @param {Fields} record */
export async function checkCrashSignature(record) {
  const finding = record.has('seal')
    ? await checkRecordSignature(record, new Fields(record.get('seal')).readSeal(), ['seal'])
    : UNSIGNED;
  return record.has('signature', 'signer') && finding.state !== 'mismatch'
    ? createFinding('unsupported', 'found.noSignatureHere')
    : finding;
}

/**
 * @param {{gameHash: string, salt: string, houseEdge: number}} game
 * @param {{bits: number, raw: number}} stages
 * @returns {Promise<[string, number][]>}
 */
async function listMistakes({ gameHash, salt, houseEdge }, { bits, raw }) {
  /** @param {Input} key @param {Input} message */
  const calculateWithKey = async (key, message) =>
    calculateCrashHundredths(readTop52Bits(await hmacSha256(key, message)), houseEdge);
  /** @type {[string, number][]} */
  const candidates = [
    ['short-formula', Math.floor(((100 * 2 ** 52) / (bits + 1)) * (1 - houseEdge))],
    ['rounding', Math.round(raw * (1 - houseEdge))],
    ['no-edge', Math.floor(raw)],
    ['decoded-seed', await calculateWithKey(fromHex(gameHash), salt)],
    ['swapped-hmac', await calculateWithKey(salt, gameHash)],
  ];
  if (/^(0x)?([\da-f]{2})*$/i.test(salt))
    candidates.push(['decoded-salt', await calculateWithKey(gameHash, fromHex(salt.replace(/^0x/i, '')))]);
  return candidates.map(([code, hundredths]) => [code, Math.max(100, hundredths) / 100]);
}
