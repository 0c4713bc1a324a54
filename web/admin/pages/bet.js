import { createField, h } from '../../ui/dom.js';
import { describeError, fetchResource } from '../api-client.js';
import { createCard, createMessageCard } from '../components.js';
import { createFilterForm, createSelect } from '../forms.js';
import { createCallTable } from '../wallet-calls.js';
import { renderCrashBet } from './crash-bet.js';
import { renderSeedBet } from './seed-bet.js';

/** @param {'crash' | 'dice'} game @param {string} betId @param {import('../page.js').Reload} reload */
async function renderBet(game, betId, reload) {
  const bet = await fetchResource(`${game === 'dice' ? 'dice/' : ''}bets/${encodeURIComponent(betId)}`);
  return [
    game === 'dice' ? renderSeedBet(bet) : await renderCrashBet(bet),
    bet.walletCalls?.length > 0 && createCard('Wallet calls', [], createCallTable(bet.walletCalls, reload)),
  ];
}

/** @type {import('../page.js').Page} */
export async function renderBetPage({ query, reload }) {
  const betId = query.get('id')?.trim();
  const game = query.get('game') === 'dice' ? 'dice' : 'crash';
  const gameSelect = createSelect(
    'game',
    [
      ['crash', 'Crash'],
      ['dice', 'Dice'],
    ],
    game,
  );
  const idInput = h('input', {
    name: 'id',
    value: betId,
    inputmode: 'numeric',
    pattern: '\\s*\\d+\\s*',
    required: true,
  });
  const content = betId
    ? await renderBet(game, betId, reload).catch((error) => [createMessageCard(describeError(error))])
    : [createMessageCard('A bet’s id is on its receipt and in the player’s history.')];
  return [
    createFilterForm('bet', 'Look up', createField('Game', gameSelect), createField('Bet id', idInput)),
    ...content,
  ];
}
