import { InputError, t } from '../text/texts.js';
/** @import { Limits } from '../net/protocol.js' */
/** @import { CurrencyFormat } from '../text/format.js' */

/**
 * Parses a stake and validates it against `limits`.
 * @param {string} text
 * @param {Limits | undefined} limits
 * @param {CurrencyFormat} currencyFormat
 * @throws {InputError}
 */
export function parseStake(text, limits, currencyFormat) {
  if (!limits) throw new InputError(t('error.unknown_currency'));
  const stake = currencyFormat.parse(text);
  if (stake < limits.minStake)
    throw new InputError(t('order.minStake', { amount: currencyFormat.formatWithCode(limits.minStake) }));
  if (stake > limits.maxStake)
    throw new InputError(t('order.maxStake', { amount: currencyFormat.formatWithCode(limits.maxStake) }));
  return stake;
}

/**
 * Returns up to four round stakes within the limits, starting at one major unit if that is small enough.
 * @param {Limits} limits
 */
export function getStakePresets({ decimals, minStake, maxStake }) {
  const preferredExponent = Math.min(decimals, Math.floor(Math.log10(maxStake)) - 3);
  const unit = 10 ** Math.max(Math.ceil(Math.log10(minStake)), preferredExponent);
  const stakes = [1, 5, 20, 100].map((factor) => factor * unit).filter((stake) => stake <= maxStake);
  return stakes.length > 0 ? stakes : [minStake];
}
