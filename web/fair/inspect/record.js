// Selects the inspection for a record's kind and scheme.

import { t } from '../../text/verify-texts.js';
import { CHAIN_SCHEMES } from '../chain-schemes.js';
import { hasPlayerSeeds, inspectAssumingAviator, inspectAviator } from './aviator.js';
import { inspectCrash } from './crash.js';
import { renameMembers } from './field-names.js';
import { Fields, getMember, InspectionError, isObject } from './fields.js';
import { hasLoneSurrogate } from './json.js';
import { inspectKocase, KOCASE_SCHEME } from './kocase.js';
import { describeFragileText } from './lenient.js';
import { inspectOperatorCrash, inspectUnspecifiedCrash } from './operator-crash.js';
import { checkPayout } from './payout.js';
import { checkDiceReceipt, inspectReceipt } from './receipt.js';
import { createFinding } from './report.js';
import { checkSeedIdentity } from './seed-identity.js';
import { inspectAssumingGfs, inspectSinglePlayer } from './single-player.js';

/** Either member holds the bets of a seed's list. */
export const LIST_MEMBERS = ['bets', 'records'];
const SCHEME_NAMES = [...Object.keys(CHAIN_SCHEMES), 'aviator', KOCASE_SCHEME];

/**
 * @param {unknown} value A record, or a list's entry or a socket's message that holds one.
 * @param {object} [list] What a seed's list states once for all its bets.
 */
export function toFields(value, list) {
  const outer = new Fields(value);
  // `scheme` may also stand beside a `record`.
  const isRecord = outer.has('gameHash', 'spec') || (outer.has('scheme') && !isObject(outer.get('record')));
  const inner = isRecord ? undefined : (outer.get('record') ?? outer.get('receipt'));
  const record = new Fields(renameMembers(inner ?? value), {
    entry: inner === undefined ? undefined : value,
    list,
  });
  record.hasLoneSurrogate = hasLoneSurrogate(value);
  return record;
}

/** The scheme that a record names. A `spec` names `gfs`. @param {Fields} record @returns {string | undefined} */
function readScheme(record) {
  if (record.has('spec') && getMember(record.own, 'scheme') === undefined) return 'gfs';
  const scheme = record.get('scheme');
  if (scheme === undefined || SCHEME_NAMES.includes(scheme)) return scheme;
  throw new InspectionError(
    'unsupported_spec',
    t('field.oneOf', { words: SCHEME_NAMES.join(', ') }),
    'scheme',
  );
}

/** @param {string} scheme */
const createSchemeError = (scheme) =>
  new InspectionError('unsupported_spec', t('field.otherKind', { scheme }), 'scheme');
const createUnknownRecordError = () => new InspectionError('unknown_record', t('unreadable.unknown'));

/** @param {Fields} record */
function inspectChainRecord(record) {
  const scheme = readScheme(record);
  if (scheme === undefined) return inspectUnspecifiedCrash(record);
  if (scheme === 'gfs') return inspectCrash(record);
  if (Object.hasOwn(CHAIN_SCHEMES, scheme)) return inspectOperatorCrash(record, scheme);
  throw createSchemeError(scheme);
}

/** @param {Fields} record */
function inspectByKind(record) {
  if (record.has('gameHash')) return inspectChainRecord(record);
  if (record.get('type') === 'receipt') return inspectReceipt(record);
  if (record.has(...LIST_MEMBERS) && !record.has('result')) throw createUnknownRecordError();
  const scheme = readScheme(record);
  if (scheme === KOCASE_SCHEME) return inspectKocase(record);
  if (scheme === 'aviator') return inspectAviator(record);
  if (scheme === undefined && hasPlayerSeeds(record)) return inspectAssumingAviator(record);
  if (!record.has('spec', 'profile', 'game', 'clientSeed')) throw createUnknownRecordError();
  if (scheme === undefined) return inspectAssumingGfs(record);
  if (scheme === 'gfs' || scheme === 'stake') return inspectSinglePlayer(record, scheme);
  throw createSchemeError(scheme);
}

/** @param {Fields} record @throws {InspectionError} */
export async function inspectFields(record) {
  const report = await inspectByKind(record);
  if (report.nonce !== undefined || report.kind === 'aviator') checkSeedIdentity(record, report);
  if (report.kind === 'single-player')
    await checkPayout(record, await checkDiceReceipt(record, report), report);
  if (report.getState('Outcome') === 'mismatch') report.notes.push(...describeFragileText(record));
  if (record.has('beacon')) report.addCheck('Beacon', createFinding('unsupported', 'found.beacon'));
  return report;
}

/** @param {unknown} value @param {object} [list] As for `toFields`. @throws {InspectionError} */
export const inspectRecord = async (value, list) => inspectFields(toFields(value, list));
