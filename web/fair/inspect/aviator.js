import { t } from '../../text/verify-texts.js';
import { deriveAviatorResult, deriveCommitment } from './derivation.js';
import { createFieldError, getMember, InspectionError, readDigest, readText } from './fields.js';
import {
  checkCommitments,
  compareLenientResult,
  convertResult,
  describeUnreadHashes,
  readSeed,
  readServerSeed,
} from './lenient.js';
import { compareField, createFinding, Report } from './report.js';
/** @import { Fields } from './fields.js' */

/** An alternative to `playerSeeds`. */
const SEED_FIELDS = ['playerSeed1', 'playerSeed2', 'playerSeed3'];

/** @param {Fields} record */
export const hasPlayerSeeds = (record) => record.has('playerSeeds', SEED_FIELDS[0]);

/** @param {Fields} record */
function readPlayerSeeds(record) {
  if (!record.has('playerSeeds') && record.has(SEED_FIELDS[0]))
    return SEED_FIELDS.map((name) => record.readRequired(name, readSeed));
  return record.readRequired('playerSeeds', (items, name) => {
    if (!Array.isArray(items) || items.length !== 3) throw createFieldError(name, t('field.playerSeeds'));
    return items.map((item) => readSeed(getMember(item, 'seed') ?? item, name));
  });
}

/** @param {Fields} record An Aviator round. */
export async function inspectAviator(record) {
  await readServerSeed(record);
  const serverSeed = record.readRequired('serverSeed', readText);
  const playerSeeds = readPlayerSeeds(record);
  const recordedDigest = record.readOptional('seedSHA256', readDigest);

  const report = new Report('aviator');
  report.addCheck('Commitment', await checkCommitments(record, await deriveCommitment(serverSeed, report)));
  const digest = await deriveAviatorResult([serverSeed, ...playerSeeds], report);
  if (record.has('signature', 'signer'))
    report.addCheck('Signature', createFinding('unsupported', 'found.noSignatureHere'));
  if (recordedDigest) report.addCheck('Digest', await compareField('seedSHA256', recordedDigest, digest));
  report.addCheck(
    'Outcome',
    await compareLenientResult(convertResult(record.get('result')), report.computed),
  );
  if (recordedDigest !== digest) report.notes.push(t('note.aviatorUnconfirmed'));
  report.notes.push(...describeUnreadHashes(record));
  return report;
}

/** @param {Fields} record It has player seeds and names no scheme. */
export async function inspectAssumingAviator(record) {
  const suggestion = (await inspectAviator(record)).toSuggestion('aviator');
  if (!suggestion) throw new InspectionError('unknown_record', t('unreadable.playerSeeds'));
  return suggestion;
}
