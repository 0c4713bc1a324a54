import { t } from '../../text/seed-pair-texts.js';
import { h } from '../../ui/dom.js';
/** @import { Roll } from '../../net/protocol.js' */
/** @import { CurrencyFormat } from '../../text/format.js' */

/** @param {Roll} roll @param {CurrencyFormat} currencyFormat */
export const describeRollOutcome = ({ stake, payout }, currencyFormat) =>
  t(payout > 0 ? 'rolls.won' : 'outcome.lost', { amount: currencyFormat.formatWithCode(payout || stake) });

/** @param {string} clientSeed Spaces and invisible characters change every roll, so each gets a marker. */
export function createClientSeedText(clientSeed) {
  const parts = clientSeed.split(/([\p{Z}\p{Cc}\p{Cf}])/u);
  return h(
    'bdi',
    {},
    ...parts.map((part, index) => (index % 2 ? h('span', { class: 'whitespace' }, part) : part)),
  );
}
