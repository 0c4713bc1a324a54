import { toHundredths } from '../../../base/decimal.js';
/** @import { Limits, RoundRecord, Rules } from '../../../net/protocol.js' */

/** The lowest target and the lowest cash-out, in hundredths. */
export const MIN_CASH_OUT = 101;

/**
 * Returns the multiplier after `elapsedMs`, for a `growth` rate per second.
 * @param {number} growth
 * @param {number} elapsedMs
 */
export const getHundredthsAt = (growth, elapsedMs) =>
  Math.floor(100 * Math.exp((growth * Math.floor(elapsedMs)) / 1000));

/**
 * Returns the approximate flight time at which the curve reaches `hundredths`.
 * @param {number} growth
 * @param {number} hundredths
 */
export const getMsToReach = (growth, hundredths) => (1000 * Math.log(hundredths / 100)) / growth;

/**
 * Returns the multiplier at which the server cashes a bet out: the lower of its target and its cap.
 * @param {Rules} rules
 * @param {Limits} limits
 * @param {{stake: number, autoCashout: number | null}} bet
 */
export function getAutoCashOutHundredths(rules, limits, { stake, autoCashout }) {
  const payoutCapHundredths = Number((BigInt(limits.maxPayout) * 100n + 99n) / BigInt(stake));
  return Math.min(
    payoutCapHundredths,
    toHundredths(rules.maxMultiplier),
    toHundredths(autoCashout ?? Infinity),
  );
}

/**
 * Returns the multiplier at which the flight of `record` ended.
 * @param {Rules} rules
 * @param {RoundRecord} record
 */
export function getFinalHundredths(rules, record) {
  if (record.status === 'interrupted') return getHundredthsAt(rules.growthPerSecond, record.flightMs);
  return toHundredths(Math.min(record.result, rules.maxMultiplier));
}
