import { formatNumber } from '../../text/format.js';
import { h } from '../../ui/dom.js';
import { fetchResource, getCurrencyFormat } from '../api-client.js';
import { createBadge, createCard, createPlayerLink, createTextTable } from '../components.js';
import { formatIdentifier, formatProbability, formatTime } from '../format.js';
import { createPolledView } from '../polling.js';

/**
 * @typedef {import('../page.js').Account & {game: string, flaggedAt: number, signal: keyof typeof SIGNAL_LABELS,
 *   probability: number, bets: number, staked: number, paid: number}} FlaggedAccount
 */

const POLL_INTERVAL_MS = 5000;
const SIGNAL_LABELS = { returns: 'Wins too much', cashOutTiming: 'Cashes out just before the crash' };
const HEADINGS = ['Player', 'Game', 'Evidence', 'Probability', 'Bets', 'Staked', 'Paid', 'Flagged (UTC)'];

/** @param {FlaggedAccount} account */
const renderAccount = (account) => [
  createPlayerLink(account),
  formatIdentifier(account.game),
  createBadge(SIGNAL_LABELS[account.signal], 'danger'),
  formatProbability(account.probability),
  formatNumber(account.bets),
  ...[account.staked, account.paid].map((units) => getCurrencyFormat(account.currency).formatWithCode(units)),
  formatTime(account.flaggedAt),
];

/** @param {{falseAlarmRate: number, count: number, accounts: FlaggedAccount[]}} list */
const renderList = ({ falseAlarmRate, count, accounts }) => [
  createCard(
    'Flagged accounts',
    [count > accounts.length && `The newest ${formatNumber(accounts.length)} of ${formatNumber(count)}`],
    createTextTable(HEADINGS, accounts.map(renderAccount), 'No account is flagged.'),
  ),
  h(
    'p',
    { class: 'hint' },
    'An account is flagged when it plays as if it knew outcomes in advance. “Probability” is the most that an honest ' +
      'account has of ever looking like this, with any strategy. The false-alarm rate is at most ' +
      `${formatProbability(falseAlarmRate)} per account and game, over its whole life. A flag blocks nothing.`,
  ),
];

/** @type {import('../page.js').Page} */
export async function renderFlagsPage({ signal }) {
  const fetchList = () => fetchResource('flagged-accounts');
  return [await createPolledView(fetchList, renderList, { intervalMs: POLL_INTERVAL_MS, signal })];
}
