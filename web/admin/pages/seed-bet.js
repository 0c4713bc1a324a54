import { createDescriptionList, h } from '../../ui/dom.js';
import { getCurrencyFormat } from '../api-client.js';
import { createSeedOutcomeBadge, createPayoutSummary } from '../bets.js';
import { createBadge, createCard, createPlayerLink } from '../components.js';
import { formatIdentifier, formatPreciseTime } from '../format.js';

/** @param {import('../bets.js').SeedBet} bet */
export function renderSeedBet(bet) {
  const { record } = bet;
  const wager = createDescriptionList([
    ['Player', createPlayerLink(bet)],
    ['Stake', getCurrencyFormat(bet.currency).formatWithCode(bet.stake)],
    ['Target', bet.description],
    ['Multiplier', `${bet.multiplier.toFixed(4)}×`],
    ['Payout', createPayoutSummary(bet)],
    ['Rolled at (UTC)', formatPreciseTime(record.at)],
    ['Request', h('bdi', {}, bet.request)],
  ]);
  const seeds = createDescriptionList([
    ['Commitment', h('code', {}, record.commitment)],
    ['Published at (UTC)', formatPreciseTime(bet.publishedAt)],
    ['Client seed', h('bdi', { class: 'verbatim' }, record.clientSeed)],
    ['Nonce', String(record.nonce)],
    ['Server seed', bet.serverSeed ? h('code', {}, bet.serverSeed) : 'Not revealed'],
  ]);
  return h(
    'div',
    { class: 'columns' },
    createCard(`${formatIdentifier(record.game)} bet ${bet.betId}`, [createSeedOutcomeBadge(bet)], wager),
    createCard('Seeds', [createBadge(formatIdentifier(bet.seedStatus))], seeds),
  );
}
