// The result of one game under a chain scheme, for records and for the form.

import { t } from '../../text/verify-texts.js';
import {
  computePreviousHash,
  deriveChainResult,
  findAmbiguity,
  isDisplayedAs,
  isKeyedBySalt,
  isSaltConfirmed,
  listSalts,
  replaceSalt,
} from '../chain-schemes.js';
import { calculateRawHundredths, readTop52Bits } from '../crash-point.js';
import { readWords } from '../crypto.js';
import { compareField, createFinding } from './report.js';
/** @import { ChainScheme } from '../chain-schemes.js' */
/** @import { ChainPosition, Finding, Report } from './report.js' */

/** @param {ChainPosition} position @param {Report} report @returns The previous game's hash. */
export async function deriveLink({ scheme, hash }, report) {
  const link = await computePreviousHash(scheme, hash);
  report.addStep('step.gameHash', hash);
  report.addStep(scheme.linkInput === 'bytes' ? 'step.linkOfBytes' : 'step.linkOfText', link);
  return link;
}

/** @param {ChainScheme} scheme @param {{salt: string, digest: string, result: number}} derived @param {Report} report */
function addSteps(scheme, { salt, digest, result }, report) {
  const { formula, houseEdge } = scheme;
  report.addStep('step.salt', salt);
  report.addStep(isKeyedBySalt(scheme) ? 'step.hmacKeyedBySalt' : 'step.hmac', digest);
  if (formula === 'stake') report.addStep('step.top32Bits', readWords(digest)[0]);
  else report.addStep('step.bits', readTop52Bits(digest));
  if (formula === 'gfs') {
    report.addStep('step.raw', calculateRawHundredths(readTop52Bits(digest)));
    report.addStep('step.edge', houseEdge);
  }
  report.addStep(`step.chain.${formula}`, result);
}

/**
 * Derives the result into `report`. A difference is a mismatch only where salt and formula are certain.
 * @param {ChainPosition} position
 * @param {number | undefined} published
 * @param {Report} report
 * @returns {Promise<Finding>}
 */
export async function checkChainOutcome(position, published, report) {
  const { scheme, game } = position;
  const derived = await deriveChainResult(position, published);
  const isConfirmed = isSaltConfirmed(scheme, game);
  // Where several salts may apply, the earlier games are listed under the one that was used here.
  const listedScheme =
    derived && listSalts(scheme, game).length > 1 ? replaceSalt(scheme, derived.salt) : scheme;
  report.subject = { game: 'crash', chain: { ...position, scheme: listedScheme } };
  if (!derived) return createFinding('unsupported', isConfirmed ? 'found.noValue' : 'found.noSalt');

  report.computed = derived.result;
  addSteps(scheme, derived, report);
  if (published !== undefined && isDisplayedAs(scheme, derived.result, published))
    return createFinding('matches', 'found.agrees');
  if (published === undefined) {
    if (!isConfirmed) report.notes.push(t('note.unconfirmedSalt'));
  } else {
    const ambiguity = isConfirmed ? findAmbiguity(scheme, derived, published) : 'unconfirmedSalt';
    if (ambiguity) return createFinding('unsupported', `found.${ambiguity}`, { published });
  }
  return compareField('result', published, derived.result);
}
