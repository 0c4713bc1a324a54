// Crash records under another operator's chain scheme.

import { CHAIN_SCHEMES, replaceSalt } from '../chain-schemes.js';
import { checkChainOutcome, deriveLink } from './chain-outcome.js';
import { checkCrashSignature, inspectCrash, readSalt } from './crash.js';
import { createHexReader, InspectionError, readHash } from './fields.js';
import { compareLenientResult, convertResult, readLenientInteger } from './lenient.js';
import { compareField, createFinding, Report } from './report.js';
/** @import { Fields } from './fields.js' */

const OPERATOR_SCHEME_NAMES = Object.keys(CHAIN_SCHEMES).filter((name) => name !== 'gfs');

/** @param {Fields} record @param {string} schemeName */
export async function inspectOperatorCrash(record, schemeName) {
  const hash = record.readRequired('gameHash', createHexReader(32));
  const game = record.readOptional('index', readLenientInteger);
  const salt = record.readOptional('salt', readSalt);
  const commitment = record.readOptional('commitment', readHash);
  const previousHash = record.readOptional('previousHash', readHash);
  const scheme = salt ? replaceSalt(CHAIN_SCHEMES[schemeName], salt) : CHAIN_SCHEMES[schemeName];

  const report = new Report('crash');
  const link = await deriveLink({ scheme, hash }, report);
  report.addCheck('Commitment', {
    ...(await compareField('commitment', commitment, link)),
    optional: Boolean(previousHash),
  });
  const linkFinding =
    hash === scheme.terminatingHash
      ? createFinding('mismatch', 'found.gameZero')
      : await compareField('previousHash', previousHash, link);
  report.addCheck('Chain link', { ...linkFinding, optional: Boolean(commitment) });
  report.addCheck('Signature', await checkCrashSignature(record));
  const recorded = convertResult(record.get('result'));
  const published = typeof recorded === 'number' ? recorded : undefined;
  const outcome = await checkChainOutcome({ scheme, hash, game }, published, report);
  report.addCheck(
    'Outcome',
    published === undefined ? await compareLenientResult(recorded, report.computed) : outcome,
  );
  return report;
}

/** @param {unknown} error */
const catchInspectionError = (error) => (error instanceof InspectionError ? error : Promise.reject(error));

/** The report of the first scheme whose formula fits. @param {Fields} record */
async function findSuggestion(record) {
  const salt = typeof record.get('salt') === 'string' ? record.get('salt') : undefined;
  const saltOwners = OPERATOR_SCHEME_NAMES.filter(
    (name) => salt === undefined || CHAIN_SCHEMES[name].salts.some((range) => range.salt === salt),
  );
  const others = salt !== undefined && !record.has('houseEdge') ? OPERATOR_SCHEME_NAMES : [];
  for (const name of [...saltOwners, ...others]) {
    const result = await inspectOperatorCrash(record, name).catch(catchInspectionError);
    const suggestion = result instanceof Report && result.toSuggestion(name);
    if (suggestion) return suggestion;
  }
  return null;
}

/** @param {Fields} record It names no specification: GFS/1.0 is assumed, unless only another formula fits. */
export async function inspectUnspecifiedCrash(record) {
  const result = await inspectCrash(record).catch(catchInspectionError);
  const hasFailed =
    result instanceof Report
      ? result.getState('Outcome') === 'mismatch'
      : result.code === 'missing_field' && !record.has('salt');
  // Only this server seals its records, and it uses GFS/1.0.
  const suggestion = hasFailed && !record.has('seal') && (await findSuggestion(record));
  return suggestion || (result instanceof Report ? result : Promise.reject(result));
}
