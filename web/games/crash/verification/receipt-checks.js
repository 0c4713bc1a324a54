import { computePayout, toHundredths } from '../../../base/decimal.js';

import { toCheckState, getWorstState } from '../../../fair/crypto.js';
import {
  checkReceipt,
  formatBetEntry,
  parseEntryFields,
  parseRefusalEntry,
  computeMerkleRoot,
} from '../../../fair/receipt.js';
import { isRefusalReceipt, loadReceipts } from '../../../verification/receipt-store.js';
import { getAutoCashOutHundredths } from '../model/curve.js';
/** @import { State } from '../../../fair/crypto.js' */
/** @import { Message, PublicBet, RoundRecord, Rules } from '../../../net/protocol.js' */
/** @import { TrustStore } from '../../../verification/trust-store.js' */
/** @import { Check } from './round-checks.js' */

/**
 * Checks that `response` has a receipt with the same values, signed by `key`.
 * @param {Message} response
 * @param {string | undefined} key
 * @returns {Promise<State>}
 */
export async function checkResponse(
  { type, receipt, round, betId, stake, autoCashout, by, multiplier, payout },
  key,
) {
  if (!receipt || receipt.seal.signer !== key) return 'mismatch';
  const reported = {
    betAccepted: { stake, target: autoCashout ? toHundredths(autoCashout) : 'none' },
    betCancelled: { cancelled: by },
    cashedOut: { cashout: by, multiplier: toHundredths(multiplier), payout },
  }[type];
  const signed = parseEntryFields(receipt.entry);
  const agrees = Object.entries({ round, bet: betId, ...reported }).every(
    ([name, value]) => signed[name] === String(value),
  );
  return getWorstState([toCheckState(agrees), await checkReceipt(receipt)]);
}

/**
 * Checks the receipt of a refused request. It is signed at the refusal, so any announced key is valid.
 * @param {Message} error
 * @param {TrustStore} trustStore
 * @returns {Promise<State>}
 */
export async function checkRefusal({ code, receipt }, trustStore) {
  const agrees =
    parseRefusalEntry(receipt.entry)?.code === code && trustStore.isKnownSigner(receipt.seal.signer);
  return getWorstState([toCheckState(agrees), await checkReceipt(receipt)]);
}

/**
 * Checks that each of the player's bets is under the round's `betsRoot` as its receipts state it, and
 * that its payout follows the rules.
 * @param {RoundRecord} record
 * @param {Rules | undefined} rules
 * @param {(path: string) => Promise<any>} fetchOrNull
 * @returns {Promise<Check[]>} Empty if the player had no bet.
 */
export async function checkOwnBets(record, rules, fetchOrNull) {
  const own = loadReceipts().filter(
    ({ round, receipt }) => round === record.round && !isRefusalReceipt(receipt),
  );
  /** @type {Check} */
  const check = { name: 'receipts', state: 'matches', derivation: [] };
  for (const betId of new Set(own.map((stored) => stored.betId))) {
    const entries = own.filter((stored) => stored.betId === betId).map((stored) => stored.receipt.entry);
    const listed = await fetchOrNull(`api/rounds/${record.round}/bets/${betId}`);
    const entry = listed ? formatBetEntry(record.round, listed.bet) : '';
    const isValid =
      listed?.count === record.betCount &&
      (await computeMerkleRoot({ ...listed, entry })) === record.betsRoot &&
      entries.every((signed) => `${entry} `.startsWith(`${signed} `)) &&
      isPayoutCorrect(listed.bet, record, rules);
    if (!isValid) check.state = 'mismatch';
    check.derivation.push(['step.receipt', entries[entries.length - 1]], ['step.listed', entry || '–']);
  }
  return own.length > 0 ? [check] : [];
}

/** @param {PublicBet} bet @param {RoundRecord} record @param {Rules | undefined} rules */
function isPayoutCorrect(bet, record, rules) {
  const limits = rules?.currencies[bet.currency];
  if (!rules || !limits) return false;
  if (bet.cancelled) return bet.by === 'player' || bet.autoCashout === null;
  const autoCashOut = getAutoCashOutHundredths(rules, limits, bet);
  if (bet.multiplier === null) return autoCashOut > toHundredths(record.result);
  const hundredths = toHundredths(bet.multiplier);
  return (
    bet.payout === computePayout(bet.stake, hundredths) && (bet.by !== 'auto' || hundredths === autoCashOut)
  );
}
