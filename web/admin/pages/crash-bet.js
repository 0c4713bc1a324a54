import { createButton, createDescriptionList, downloadJsonLines, h } from '../../ui/dom.js';
import { fetchResource, getCurrencyFormat } from '../api-client.js';
import { createCrashOutcomeBadge, createPayoutSummary } from '../bets.js';
import { createBadge, createCard, createPlayerLink, createTextTable } from '../components.js';
import { formatIdentifier, formatOptionalMultiplier, formatPreciseTime } from '../format.js';
/** @import { Child } from '../../ui/dom.js' */
/** @import { CrashBet } from '../bets.js' */
/** @import { LogEvent } from './event-detail.js' */

/**
 * @typedef {{result: number, status: string, closedAt: number, flightMs: number, gameHash: string}} RoundRecord
 * @typedef {{action: 'cashout' | 'cancel', code: string, request: string | null, at: number, receipt: unknown}} Refusal
 * @typedef {CrashBet & {openedAt: number, startedAt: number | null, record: RoundRecord | null,
 *   refusals?: Refusal[]}} CrashBetDetail
 */

const MAX_EVENTS = 1000;
const ACTION_LABELS = { cashout: 'Cash-out', cancel: 'Cancel' };
/** @type {Record<string, string>} */
const END_REASONS = {
  player: 'The player',
  auto: 'The server, at the target',
  cap: 'The server, at a cap',
  disconnect: 'The server, as the player’s connection had closed',
  interruption: 'The server, as the round was interrupted',
};

/**
 * A bet ends with `by: "disconnect"` also when staff closed its socket. Only the event log tells the two apart.
 * @param {CrashBetDetail} bet
 * @returns {Promise<LogEvent | undefined>} The event that ended the player's sessions while the bet was open.
 */
async function findSessionEndEvent({ by, playerId, placedAt, endedAt }) {
  if (by !== 'disconnect') return undefined;
  /** @type {{events: LogEvent[]}[]} */
  const [revocations, releases] = await Promise.all([
    fetchResource('events', { kind: 'tokensRevoked', playerId, limit: MAX_EVENTS }),
    fetchResource('events', { kind: 'holdReleased', limit: MAX_EVENTS }),
  ]);
  const staleReleases = releases.events.filter(({ detail }) => detail.dataIsCurrent === false);
  return [...revocations.events, ...staleReleases].findLast(
    ({ at }) => at >= placedAt && at <= Number(endedAt),
  );
}

/** @param {CrashBetDetail} bet @param {LogEvent | undefined} sessionEnd */
function describeEndReason({ by, outcome }, sessionEnd) {
  if (sessionEnd) return 'The server, after staff ended the player’s sessions';
  if (by) return END_REASONS[by] ?? by;
  return outcome === 'lost' ? 'The crash' : '–';
}

/** @param {string | null} requestId */
const describeRequest = (requestId) => requestId != null && `request ${requestId}`;

/** @param {(string | false)[]} parts */
const joinDetails = (...parts) => parts.filter(Boolean).join(', ');

/** @param {Refusal} refusal @param {CrashBetDetail} bet */
function describeRefusal({ code, request, at }, { startedAt }) {
  const timing =
    startedAt != null && `${Math.abs(at - startedAt)} ms ${at < startedAt ? 'before' : 'after'} take-off`;
  return joinDetails(code, timing, describeRequest(request));
}

/** @param {CrashBetDetail} bet @param {LogEvent | undefined} sessionEnd */
function createTimeline(bet, sessionEnd) {
  const { record, refusals = [] } = bet;
  const cashout =
    bet.cashoutMs != null && `${formatOptionalMultiplier(bet.multiplier)} at ${bet.cashoutMs} ms of flight`;
  /** @type {[at: number | null | undefined, event: Child, detail: string | false][]} */
  const steps = [
    [bet.openedAt, 'Bets opened', ''],
    [bet.placedAt, 'Bet placed', describeRequest(bet.placedRequest)],
    [bet.startedAt, 'Take-off', ''],
    [sessionEnd?.at, 'Sessions ended by staff', ''],
    [bet.endedAt, formatIdentifier(bet.outcome), joinDetails(cashout, describeRequest(bet.endedRequest))],
    [record?.closedAt, `Round ${record?.status}`, `after ${record?.flightMs} ms of flight`],
  ];
  for (const refusal of refusals) {
    const badge = createBadge(`${ACTION_LABELS[refusal.action]} refused`, 'danger');
    steps.push([refusal.at, badge, describeRefusal(refusal, bet)]);
  }
  const rows = steps
    .filter(([at]) => at != null)
    .sort(([a], [b]) => Number(a) - Number(b))
    .map(([at, event, detail]) => [
      formatPreciseTime(Number(at)),
      event,
      detail && h('div', { class: 'wrapping' }, detail),
    ]);
  return createTextTable(['Time (UTC)', 'Event', 'Detail'], rows, '');
}

/** @param {CrashBetDetail} bet */
export async function renderCrashBet(bet) {
  const { record, refusals = [] } = bet;
  const sessionEnd = await findSessionEndEvent(bet);
  const summary = createDescriptionList([
    ['Player', createPlayerLink(bet)],
    ['Round', `${bet.round}, slot ${bet.slot + 1}`],
    ['Stake', getCurrencyFormat(bet.currency).formatWithCode(bet.stake)],
    ['Target', formatOptionalMultiplier(bet.autoCashout)],
    ['Payout', createPayoutSummary(bet)],
    ['Ended by', describeEndReason(bet, sessionEnd)],
    [
      'Refused requests',
      refusals.map(({ action, code }) => `${ACTION_LABELS[action]} (${code})`).join(', ') || 'None recorded',
    ],
    ['Crash point', record ? formatOptionalMultiplier(record.result) : 'Not revealed'],
    ['Game hash', record ? h('code', {}, record.gameHash) : 'Not revealed'],
  ]);
  const receipts = refusals.flatMap(({ receipt }) => receipt ?? []);
  const receiptsButton =
    receipts.length > 0 &&
    createButton('Download refusal receipts', () =>
      downloadJsonLines(`bet-${bet.betId}-refusals.jsonl`, receipts),
    );
  return h(
    'div',
    { class: 'columns' },
    createCard(`Bet ${bet.betId}`, [createCrashOutcomeBadge(bet)], summary),
    createCard('Timeline', [receiptsButton], createTimeline(bet, sessionEnd)),
  );
}
