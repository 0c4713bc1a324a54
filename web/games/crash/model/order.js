import { computePayout, toHundredths } from '../../../base/decimal.js';
import { parseStake } from '../../../shell/stakes.js';
import { formatMultiplier, readDecimal } from '../../../text/format.js';
import { InputError, t } from '../../../text/texts.js';
import { getAutoCashOutHundredths, MIN_CASH_OUT } from './curve.js';
/** @import { Rules } from '../../../net/protocol.js' */
/** @import { CurrencyFormat } from '../../../text/format.js' */
/** @import { Order } from './autoplay.js' */

/**
 * Parses the form's input and validates it against `rules`.
 * @param {{stake: string, target: string | null}} input
 * @param {Rules} rules
 * @param {CurrencyFormat} currencyFormat
 * @returns {Order}
 * @throws {InputError}
 */
export function parseOrder(input, rules, currencyFormat) {
  const limits = rules.currencies[currencyFormat.code];
  const stake = parseStake(input.stake, limits, currencyFormat);
  const order = { stake, autoCashout: input.target === null ? null : parseTarget(input.target, rules) };
  if (computePayout(stake, getAutoCashOutHundredths(rules, limits, order)) <= stake)
    throw new InputError(t('error.no_profit'));
  return order;
}

/** @param {string} text @param {Rules} rules */
function parseTarget(text, rules) {
  const hundredths = readDecimal(text.replace(/[x×]\s*$/i, ''), 2);
  const maxHundredths = toHundredths(rules.maxMultiplier);
  if (hundredths >= MIN_CASH_OUT && hundredths <= maxHundredths) return hundredths / 100;
  throw new InputError(
    t('order.target', { from: formatMultiplier(MIN_CASH_OUT), to: formatMultiplier(maxHundredths) }),
  );
}
