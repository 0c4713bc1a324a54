// What every page shows of a bet's outcome.

import { h } from '../ui/dom.js';
import { getCurrencyFormat } from './api-client.js';
import { createBadge } from './components.js';
import { formatIdentifier, formatOptionalMultiplier } from './format.js';
import { createCallBadge, findUndeliveredCall } from './wallet-calls.js';

/**
 * @typedef {Record<'betId' | 'stake' | 'payout', number> & Record<'playerId' | 'currency', string> &
 *   {walletCalls?: import('./wallet-calls.js').WalletCall[]}} Bet
 *
 * @typedef {Bet & Record<'round' | 'slot' | 'placedAt', number> &
 *   Record<'autoCashout' | 'multiplier' | 'cashoutMs' | 'endedAt', number | null> &
 *   Record<'placedRequest' | 'endedRequest' | 'by', string | null> & {outcome: string}} CrashBet
 *
 * @typedef {Bet & Record<'multiplier' | 'publishedAt', number> & Record<'description' | 'request' | 'seedStatus', string> &
 *   {serverSeed: string | null,
 *   record: {game: string, result: unknown, nonce: number, at: number, commitment: string, clientSeed: string}}} SeedBet
 */

/** @param {Bet} bet */
const getWinSeverity = (bet) => (findUndeliveredCall(bet) ? 'warning' : 'success');

/** It never says "paid": with a seamless wallet, only the credit's state tells that. @param {CrashBet} bet */
export const createCrashOutcomeBadge = (bet) =>
  bet.outcome === 'cashedOut'
    ? createBadge(`Cashed out at ${formatOptionalMultiplier(bet.multiplier)}`, getWinSeverity(bet))
    : createBadge(formatIdentifier(bet.outcome), bet.outcome === 'open' ? 'warning' : '');

/** @param {unknown} result A number, or a list of tiles or cards, or a path. */
const formatResult = (result) => (typeof result === 'number' ? result.toFixed(2) : JSON.stringify(result));

/** @param {SeedBet} bet */
export const createSeedOutcomeBadge = (bet) =>
  createBadge(
    `${bet.payout ? 'Won' : 'Lost'} on ${formatResult(bet.record.result)}`,
    bet.payout ? getWinSeverity(bet) : '',
  );

/** The payout, with its wallet call's state unless that was delivered. @param {Bet} bet */
export function createPayoutSummary(bet) {
  const call = findUndeliveredCall(bet);
  const amount = getCurrencyFormat(bet.currency).formatWithCode(bet.payout);
  return h('span', {}, amount, call && ' ', call && createCallBadge(call));
}
