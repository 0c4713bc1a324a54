// The wager beside a Dice record: `{record, stake, target, over, multiplier, payout}`.

import { toHundredths } from '../../base/decimal.js';
import { t } from '../../text/verify-texts.js';
import { calculateOdds, isWinningRoll, MAX_TARGET, MIN_TARGET } from '../dice.js';
import { getMember } from './fields.js';
import { convertResult } from './lenient.js';
import { compareField, createFinding } from './report.js';
/** @import { Fields } from './fields.js' */
/** @import { Report } from './report.js' */

const WAGER_MEMBERS = ['stake', 'target', 'over', 'payout'];

/** @param {any} value @param {number} minHundredths @param {number} maxHundredths */
function isOnGrid(value, minHundredths, maxHundredths) {
  const hundredths = typeof value === 'number' ? toHundredths(value) : NaN;
  return hundredths / 100 === value && hundredths >= minHundredths && hundredths <= maxHundredths;
}

/** @param {Fields} record @param {object | null} signedEntry @param {Report} report */
async function checkWager(record, signedEntry, report) {
  const values = WAGER_MEMBERS.map((name) => getMember(record.entry, name) ?? getMember(signedEntry, name));
  const missingNames = WAGER_MEMBERS.filter((_, index) => values[index] === undefined);
  if (missingNames.length > 0)
    return createFinding('not-provided', 'found.incompleteWager', { names: missingNames.join(', ') });
  const [stake, target, over, payout] = values;
  const roll = convertResult(record.get('result'));
  const isValid =
    Number.isSafeInteger(stake) &&
    stake >= 0 &&
    typeof over === 'boolean' &&
    isOnGrid(target, MIN_TARGET, MAX_TARGET) &&
    isOnGrid(roll, 0, 10_000);
  if (!isValid) return createFinding('unsupported', 'found.otherWager');

  const { winningWordCount, multiplier, winPayout } = calculateOdds({ stake, target, over });
  const expectedPayout = isWinningRoll({ target, over }, roll) ? winPayout : 0;
  report.subject = { game: 'dice', target, direction: over ? 'over' : 'under' };
  report.addStep('step.winning', winningWordCount, { side: t(over ? 'step.over' : 'step.under'), target });
  report.addStep('step.diceMultiplier', multiplier / 10_000);
  report.addStep('step.dicePayout', expectedPayout, { stake });
  const statedMultiplier = convertResult(getMember(record.entry, 'multiplier'));
  const finding = await compareField('multiplier', statedMultiplier, multiplier / 10_000);
  return finding.state === 'mismatch'
    ? finding
    : compareField('payout', convertResult(payout), expectedPayout);
}

/**
 * Checks a stated payout against the recorded roll, so it needs no seed.
 * @param {Fields} record
 * @param {object | null} signedEntry A receipt's, which supplies the members that the entry lacks.
 * @param {Report} report
 */
export async function checkPayout(record, signedEntry, report) {
  const hasWager =
    (getMember(record.entry, 'payout') ?? getMember(record.entry, 'target') ?? signedEntry) !== null;
  if (hasWager && record.has('spec') && record.get('game') === 'dice')
    report.addCheck('Payout', await checkWager(record, signedEntry, report));
  else if (hasWager || (record.list && record.has('payout')))
    report.addCheck('Payout', createFinding('unsupported', 'found.unknownPayoutRules'));
}
