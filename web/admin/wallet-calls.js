// Calls to a seamless wallet: their states, and what staff can do about an unsettled one.

import { ApiError } from '../net/http.js';
import { h } from '../ui/dom.js';
import { fetchResource, getCurrencyFormat, sendRequest } from './api-client.js';
import { createBadge, createBetLink, createPlayerLink, createTextTable } from './components.js';
import { formatIdentifier, formatTime } from './format.js';
import { createActionButton, createReasonButton } from './forms.js';
/** @import { Severity } from './components.js' */
/** @import { Reload } from './page.js' */

/**
 * @typedef {Record<'transactionId' | 'kind' | 'playerId' | 'currency' | 'state' | 'game', string> &
 *   Record<'amount' | 'createdAt' | 'attempts', number> &
 *   {betId: number | null, lastError: string | null}} WalletCall
 */

/** @type {Record<string, [string, Severity]>} */
const STATES = {
  calling: ['In progress', 'warning'],
  queued: ['Not delivered yet', 'warning'],
  review: ['Refused, needs review', 'danger'],
  refused: ['Refused', 'danger'],
  undone: ['Rolled back', ''],
  settled: ['Marked settled by staff', ''],
  done: ['Delivered', 'success'],
};

/** @param {WalletCall} call @returns {[string, Severity]} */
const describeState = ({ state }) => STATES[state] ?? [state, ''];

/** @param {WalletCall} call */
const describeCall = ({ kind, currency, amount }) =>
  `${kind} of ${getCurrencyFormat(currency).formatWithCode(amount)}`;

/** @param {WalletCall} call As `Credit: delivered`. */
export function createCallBadge(call) {
  const [label, severity] = describeState(call);
  return createBadge(`${formatIdentifier(call.kind)}: ${label.toLowerCase()}`, severity);
}

/** @param {{walletCalls?: WalletCall[]}} bet Its credit or rollback, unless the wallet has confirmed it. */
export const findUndeliveredCall = ({ walletCalls = [] }) =>
  walletCalls.find(({ kind, state }) => kind !== 'debit' && state !== 'done');

/** Marking a call twice is a success to the server, so only the outbox tells. @param {WalletCall} call */
async function isUnsettled({ transactionId, playerId, currency }) {
  /** @type {{calls: WalletCall[], next: number | null}} */
  const { calls, next } = await fetchResource('outbox', { playerId, currency, limit: 1000 });
  return next !== null || calls.some((call) => call.transactionId === transactionId);
}

/** @param {WalletCall} call @param {Reload} reload */
function createCallActions(call, reload) {
  const path = `outbox/${encodeURIComponent(call.transactionId)}`;
  const description = describeCall(call);
  const retryButton = createActionButton('Retry', async () => {
    /** @type {WalletCall} */
    const { state } = await sendRequest('POST', `${path}/retry`);
    await reload(
      state === 'queued'
        ? `The ${description} is queued to be sent again.`
        : `The ${description} was not sent again: it is already ${state === 'done' ? 'delivered' : 'marked settled'}.`,
    );
  });
  const settleButton = createReasonButton(
    'Mark settled',
    `The server stops sending the ${description} for ${call.playerId}. Do this once the wallet’s books agree with it.`,
    async (reason) => {
      const wasUnsettled = await isUnsettled(call);
      await sendRequest('POST', `${path}/settle`, { reason }).catch((error) => {
        if (!(error instanceof ApiError && error.code === 'already_settled')) throw error;
        throw new Error(
          `Not marked: the ${description} was already delivered to the wallet. Do not pay it by hand. If you have, reverse that payment.`,
        );
      });
      await reload(
        wasUnsettled
          ? `The ${description} is marked settled.`
          : `The ${description} was already marked settled. Check in the log that it is not paid by hand twice.`,
      );
    },
  );
  return h('div', { class: 'buttons' }, retryButton, settleButton);
}

/** @param {WalletCall[]} calls @param {Reload} reload */
export function createCallTable(calls, reload) {
  const rows = calls.map((call) => [
    h('div', {}, h('div', {}, formatTime(call.createdAt)), h('code', { class: 'hint' }, call.transactionId)),
    createPlayerLink(call),
    call.betId != null &&
      h('span', {}, `${formatIdentifier(call.game)} `, createBetLink(call.betId, call.game)),
    `${formatIdentifier(call.kind)} ${getCurrencyFormat(call.currency).formatWithCode(call.amount)}`,
    createBadge(...describeState(call)),
    String(call.attempts),
    h('div', { class: 'wrapping' }, call.lastError ?? '–'),
    (call.state === 'queued' || call.state === 'review') && createCallActions(call, reload),
  ]);
  const headings = ['Created (UTC)', 'Player', 'Bet', 'Call', 'State', 'Attempts', 'Last error', 'Actions'];
  return createTextTable(headings, rows, 'Nothing is unsettled.');
}
