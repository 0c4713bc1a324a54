import { formatNumber } from '../../text/format.js';
import { h } from '../../ui/dom.js';
import { fetchResource, fetchStatus, getCurrencyFormat, sendRequest } from '../api-client.js';
import { createCrashOutcomeBadge } from '../bets.js';
import { renderClusterWarnings } from '../cluster-health.js';
import {
  createBadge,
  createBetLink,
  createCard,
  createDataTable,
  createPageButton,
  createPlayerLink,
  createTiles,
} from '../components.js';
import { formatOptionalMultiplier, formatTime } from '../format.js';
import { createActionButton, createReasonButton } from '../forms.js';
import { createPolledView } from '../polling.js';
/** @import { Status } from '../api-client.js' */
/** @import { CrashBet } from '../bets.js' */
/** @import { Reload } from '../page.js' */

/** @typedef {{bets: number, staked: number, paid: number, openStakes: number, worstLoss: number}} Exposure */
/** @typedef {{players: number, exposure: Record<string, Exposure>, largest: CrashBet[]}} LiveRound */

const POLL_INTERVAL_MS = 1000;
const PHASE_LABELS = {
  waiting: 'Taking bets',
  delayed: 'Waiting for the co-signer',
  flying: 'In flight',
  closed: 'Between rounds',
  paused: 'Paused',
};

/** @param {Status} status */
function renderState({ ready, reason, pause, hold }) {
  // The banner above the page has the hold's reason.
  if (hold) return [createBadge('On hold', 'danger'), pause && `Also paused: ${pause.reason}`];
  if (pause && ready)
    return [createBadge('Pausing', 'warning'), `The game pauses after this round: ${pause.reason}`];
  return ready ? [createBadge('Running', 'success')] : [createBadge('Not taking bets', 'danger'), reason];
}

/** @param {number} count */
const renderFlagNotice = (count) =>
  h(
    'div',
    { class: 'toolbar' },
    h(
      'p',
      { class: 'state' },
      createBadge('Possible insider', 'danger'),
      `Flagged accounts: ${formatNumber(count)}`,
    ),
    createPageButton('flags', {}, 'Review'),
  );

/** @param {Status} status @param {Reload} reload */
const createPauseButton = ({ pause }, reload) =>
  pause
    ? createActionButton('Resume', () => sendRequest('POST', 'resume').then(() => reload()))
    : createReasonButton(
        'Pause after this round',
        'The open round is played to its end, and no other opens until you resume, even after a restart. Players see the reason.',
        (reason) => sendRequest('POST', 'pause', { reason }).then(() => reload()),
      );

/** @param {Status} status @param {LiveRound} round */
function renderRound(status, { players, exposure, largest }) {
  const exposureRows = Object.entries(exposure).map(
    ([currency, { bets, staked, openStakes, paid, worstLoss }]) => [
      currency,
      formatNumber(bets),
      ...[staked, openStakes, paid, worstLoss].map((units) =>
        getCurrencyFormat(currency).formatAmount(units),
      ),
    ],
  );
  const betRows = largest.map((bet) => [
    createPlayerLink(bet),
    createBetLink(bet.betId),
    getCurrencyFormat(bet.currency).formatWithCode(bet.stake),
    formatOptionalMultiplier(bet.autoCashout),
    createCrashOutcomeBadge(bet),
  ]);
  const emptyText = 'No bets in this round.';
  return [
    createTiles([
      ['Round', status.round ? formatNumber(status.round) : '–', PHASE_LABELS[status.phase]],
      ['Players', formatNumber(players), 'With a bet in this round'],
      ['Connections', formatNumber(status.sockets), 'Players and viewers'],
      ['Links left', formatNumber(status.linksLeft), 'One link plays one round'],
    ]),
    createCard(
      'Exposure',
      [],
      createDataTable(
        ['Currency', 'Bets', 'Staked', 'Still open', 'Payouts', 'Worst loss'],
        exposureRows,
        emptyText,
      ),
    ),
    createCard(
      'Largest bets',
      [],
      createDataTable(['Player', 'Bet', 'Stake', 'Target', 'Outcome'], betRows, emptyText),
    ),
  ];
}

/** @type {import('../page.js').Page} */
export async function renderLivePage({ signal, reload }) {
  const view = await createPolledView(
    () => Promise.all([fetchStatus(), fetchResource('live')]),
    ([status, round]) => [
      h(
        'div',
        { class: 'toolbar' },
        h('p', { class: 'state' }, ...renderState(status)),
        createPauseButton(status, reload),
      ),
      status.flaggedAccounts > 0 && renderFlagNotice(status.flaggedAccounts),
      ...renderClusterWarnings(status.cluster),
      ...renderRound(status, round),
      h(
        'p',
        { class: 'hint' },
        `crash-server ${status.version} · ${status.mode} money · running since ${formatTime(status.startedAt)} UTC`,
      ),
    ],
    { intervalMs: POLL_INTERVAL_MS, signal },
  );
  return [view];
}
