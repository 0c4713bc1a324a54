import { nullIfNotFound } from '../../net/http.js';
import { createDescriptionList, h, setText } from '../../ui/dom.js';
import { describeError, fetchResource, getCurrencyFormat, getPlayerPath } from '../api-client.js';
import { createCrashOutcomeBadge, createSeedOutcomeBadge } from '../bets.js';
import { createBadge, createBetLink, createCard, createPageButton, createTextTable } from '../components.js';
import { formatBreakEnd, formatIdentifier, formatTime } from '../format.js';
import { createCsvButton } from '../forms.js';
import { createCallBadge, createCallTable } from '../wallet-calls.js';
import { createAdjustmentButton, createTransferButton } from './balance-actions.js';
import {
  createBlockButton,
  createBreakButton,
  createEndSessionsButton,
  createLimitsButton,
  fetchProtection,
} from './protection-actions.js';
/** @import { CrashBet, SeedBet } from '../bets.js' */
/** @import { Account, Reload } from '../page.js' */
/** @import { Protection } from './protection-actions.js' */

/**
 * @typedef {{at: number, kind: string, amount: number, balance: number, bet: CrashBet | null,
 *   diceBet: SeedBet | null}} Movement
 * @typedef {{movements: Movement[], next: number | null}} History
 */

/** Filled in later, so that a slow wallet does not delay the page. @param {Account} account @param {boolean} isSeamless */
function createBalance({ playerId, currency }, isSeamless) {
  const element = h('span', {}, 'Loading…');
  const resource = isSeamless ? 'wallet-balances' : 'balances';
  fetchResource(`${getPlayerPath(playerId)}/${resource}/${encodeURIComponent(currency)}`)
    .then(
      ({ balance }) =>
        balance === null
          ? 'Unknown: the wallet gave none'
          : getCurrencyFormat(currency).formatWithCode(balance),
      (error) => `Unknown. ${describeError(error)}`,
    )
    .then((text) => setText(element, text));
  return element;
}

/** @param {Account} account @param {Protection} protection @returns {[string, string][]} */
function listRestrictions({ currency }, { timeOutUntil, excludedUntil, limits, realityCheck }) {
  const format = getCurrencyFormat(currency);
  /** @type {[string, string][]} */
  const restrictions = [
    ['Time-out', timeOutUntil ? formatBreakEnd(timeOutUntil) : 'None'],
    ['Exclusion', excludedUntil ? formatBreakEnd(excludedUntil) : 'None'],
  ];
  for (const [kind, { amount, used, operator }] of Object.entries(limits)) {
    const usage = `${format.formatAmount(Math.max(0, used))} used of ${format.formatWithCode(amount)}`;
    restrictions.push([
      formatIdentifier(kind),
      `${usage}, set by ${amount === operator ? 'staff' : 'the player'}`,
    ]);
  }
  const intervals = [
    realityCheck?.operator && `${realityCheck.operator} min, set by staff`,
    realityCheck?.own && `${realityCheck.own} min, set by the player`,
  ].filter(Boolean);
  if (intervals.length > 0) restrictions.push(['Reality check', intervals.join('; ')]);
  return restrictions;
}

/** @param {Account} account @param {History | null} history @param {boolean} isSeamless */
function createHistoryCard(account, history, isSeamless) {
  const format = getCurrencyFormat(account.currency);
  // A `wallet` entry only offsets its bet's entry in the ledger. It is booked even if the wallet refuses the call.
  const movements = (history?.movements ?? []).filter(({ kind }) => kind !== 'wallet');
  const rows = movements.map(({ at, kind, amount, balance, bet, diceBet }) => [
    formatTime(at),
    formatIdentifier(kind),
    bet ? createBetLink(bet.betId) : diceBet && createBetLink(diceBet.betId, 'dice'),
    bet ? createCrashOutcomeBadge(bet) : diceBet && createSeedOutcomeBadge(diceBet),
    format.formatSigned(amount),
    // With a seamless wallet the ledger's balance is always 0, and the calls tell whether money moved.
    isSeamless
      ? h('div', { class: 'badges' }, ...((bet ?? diceBet)?.walletCalls ?? []).map(createCallBadge))
      : format.formatAmount(balance),
  ]);
  const headings = [
    'Time (UTC)',
    'Movement',
    'Bet',
    'Outcome',
    'Amount',
    isSeamless ? 'Wallet calls' : 'Balance',
  ];
  return createCard(
    'History',
    [
      history?.next != null && createPageButton('players', { ...account, before: history.next }, 'Older'),
      createPageButton('events', { playerId: account.playerId }, 'Player’s log'),
      history && createCsvButton('history.csv', account),
    ],
    createTextTable(
      headings,
      rows,
      history ? 'No money has moved.' : 'This player has no account in this currency.',
    ),
  );
}

/** @param {Account} account @param {Reload} reload */
async function createOutboxCard(account, reload) {
  const { calls, next } = await fetchResource('outbox', account);
  return createCard(
    'Unsettled wallet calls',
    [next != null && createPageButton('outbox', {}, 'More in the outbox')],
    createCallTable(calls, reload),
  );
}

/** @type {import('../page.js').Page} */
export async function renderAccountPage({ query, status, reload }) {
  const account = { playerId: query.get('playerId') ?? '', currency: query.get('currency') ?? '' };
  const isRealMoney = status.mode === 'real';
  const isSeamless = status.wallet === 'seamless';
  const [history, protection, outboxCard] = await Promise.all([
    nullIfNotFound(fetchResource('history', { ...account, before: query.get('before') })),
    fetchProtection(account),
    isSeamless && createOutboxCard(account, reload),
  ]);
  const actions = [
    protection.blocked && createBadge('Blocked', 'danger'),
    createBlockButton(account, protection, reload),
    createBreakButton(account, reload),
    isRealMoney && createLimitsButton(account, reload),
    isRealMoney && !isSeamless && createTransferButton(account, reload),
    !isSeamless && createAdjustmentButton(account, isRealMoney, reload),
    isRealMoney && createEndSessionsButton(account, reload),
  ];
  const summary = createDescriptionList([
    [isSeamless ? 'Balance in the wallet' : 'Balance', createBalance(account, isSeamless)],
    ...listRestrictions(account, protection),
  ]);
  return [
    createCard(`${account.playerId} · ${account.currency}`, actions, summary),
    outboxCard,
    createHistoryCard(account, history, isSeamless),
  ];
}
