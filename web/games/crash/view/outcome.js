import { toHundredths } from '../../../base/decimal.js';
import { formatMultiplier } from '../../../text/format.js';
import { t, translateOr } from '../../../text/texts.js';
/** @import { PublicBet } from '../../../net/protocol.js' */
/** @import { CurrencyFormat } from '../../../text/format.js' */

/**
 * Describes how `bet` ended, including who ended it.
 * @param {PublicBet} bet
 * @param {CurrencyFormat} currencyFormat
 */
export function describeOutcome(bet, currencyFormat) {
  const amount = currencyFormat.formatWithCode(bet.payout || bet.stake);
  if (bet.cancelled) return t(bet.by === 'player' ? 'outcome.cancelled' : 'outcome.returned', { amount });
  if (!bet.multiplier) return t('outcome.lost', { amount });
  const how = translateOr(`outcome.by.${bet.by}`, t('outcome.by.player'));
  return t('outcome.paid', { how, amount, multiplier: formatMultiplier(toHundredths(bet.multiplier)) });
}
