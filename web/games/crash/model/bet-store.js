import { Emitter } from '../../../base/emitter.js';
/** @import { Bet, BetReference, Messages, RoundRecord } from '../../../net/protocol.js' */
/** @import { Session } from '../../../net/session.js' */
/** @import { SessionStatistics } from '../../../shell/session-statistics.js' */
/** @import { Round } from './round.js' */

/** @typedef {{change: void, opened: Bet, ended: Bet, missing: void}} BetStoreEvents */
/** @typedef {{round: number, slot: number}} BetPosition */

const RETRY_MS = 3000;
const PAGE_SIZE = 100;

/** @param {BetReference} bet */
const getBetKey = ({ round, betId }) => `crash ${round} ${betId}`;
/** @param {BetPosition} position Identifies a bet that was sent and has no id yet. */
const getRequestKey = ({ round, slot }) => `crash ${round} slot ${slot}`;
/** @param {string} key */
const getRoundOfKey = (key) => Number(key.split(' ')[1]);
/** @param {string} key */
const isRequestKey = (key) => key.includes('slot');

/**
 * The player's recent bets as the server has them, from any tab. Socket messages and `/api/me/bets` are
 * merged in any order. `ended` is emitted once for each bet that this tab sent or saw open, and `missing`
 * if the server no longer lists such a bet.
 * @extends {Emitter<BetStoreEvents>}
 */
export class BetStore extends Emitter {
  /** @type {Map<string, Bet>} */
  #bets = new Map();
  /** @type {Set<string>} The keys for which `ended` was emitted. */
  #reportedKeys = new Set();
  /** @type {Set<string>} Open bets that the last account omitted, as it does cancelled ones. */
  #unlistedKeys = new Set();
  #accountKey = '';
  #retryTimer = 0;
  #session;
  #round;
  #statistics;

  /** @param {Session} session @param {Round} round @param {SessionStatistics} statistics */
  constructor(session, round, statistics) {
    super();
    this.#session = session;
    this.#round = round;
    this.#statistics = statistics;
    session.on('welcome', ({ bets }) => this.#handleAccount(bets));
    session.on('account', ({ bets }) => this.#handleAccount(bets));
    session.on('betAccepted', (response) => this.#handleAccepted(response));
    session.on('betCancelled', ({ by, ...response }) =>
      this.#endBet(response, ({ stake }) => ({ cancelled: true, by, payout: stake })),
    );
    session.on('cashedOut', ({ by, multiplier, payout, ...response }) =>
      this.#endBet(response, () => ({ by, multiplier, payout })),
    );
    session.on('betLost', (response) => this.#endBet(response, () => ({})));
    session.on('closed', ({ record }) => this.#handleClosed(record));
  }

  /** The bets of the current round, except cancelled ones. */
  get currentBets() {
    if (!this.#session.account) return [];
    return [...this.#bets.values()].filter(
      (bet) => bet.round === this.#round.number && !bet.cancelled && !this.#unlistedKeys.has(getBetKey(bet)),
    );
  }

  /** @param {BetPosition} position Saved, so that the bet is counted even if a reload loses the response. */
  addRequest(position) {
    this.#statistics.addOpenBet(getRequestKey(position));
  }

  /** @param {BetPosition} position */
  removeRequest(position) {
    this.#statistics.settleBet(getRequestKey(position), 0);
  }

  /** The keys that have no outcome yet, including those from before a reload. */
  get #unsettledKeys() {
    return this.#statistics.openBetKeys.filter((key) => key.startsWith('crash '));
  }

  /** @param {Bet[]} bets */
  #handleAccount(bets) {
    if (this.#session.accountKey !== this.#accountKey) this.#bets.clear();
    this.#accountKey = this.#session.accountKey;

    for (const bet of bets) this.#mergeBet(bet);
    const listedKeys = bets.map(getBetKey);
    this.#unlistedKeys = new Set(this.#unsettledKeys.filter((key) => !listedKeys.includes(key)));
    if (this.#unlistedKeys.size > 0) this.#reconcile();
    this.emit('change');
  }

  /** @param {Messages['betAccepted']} response It may be a repeat, for a bet that has ended since. */
  #handleAccepted({ betId, round, slot, stake, autoCashout }) {
    const { currency } = this.#session;
    const noOutcome = {
      open: true,
      cancelled: false,
      by: null,
      cashoutMs: null,
      multiplier: null,
      payout: 0,
    };
    this.#mergeBet({ betId, round, slot, stake, autoCashout, currency, ...noOutcome }, true);
    if (round !== this.#round.number) this.#reconcile();
    this.emit('change');
  }

  /** @param {BetReference} reference @param {(bet: Bet) => Partial<Bet>} getOutcome */
  #endBet(reference, getOutcome) {
    const bet = this.#bets.get(getBetKey(reference));
    if (bet?.open) this.#mergeBet({ ...bet, ...getOutcome(bet), open: false });
    this.emit('change');
  }

  /** @param {RoundRecord} record */
  #handleClosed(record) {
    // On a signed-in socket every cash-out precedes `closed`, so a bet that is still open has lost.
    const hasAllCashOuts = this.#session.signedIn && record.status === 'crashed';
    for (const [key, bet] of this.#bets) {
      const missedTarget = bet.round === record.round && (bet.autoCashout ?? Infinity) > record.result;
      if (bet.open && hasAllCashOuts && missedTarget && !this.#unlistedKeys.has(key))
        this.#mergeBet({ ...bet, open: false });
      if (!bet.open && bet.round < record.round - 1) this.#bets.delete(key);
    }
    this.#reconcile();
    this.emit('change');
  }

  /** @param {string} key */
  #canStillBePlaced(key) {
    const { number, phase } = this.#round;
    return isRequestKey(key) && getRoundOfKey(key) === number && phase === 'waiting';
  }

  /** Fetches the outcomes that this page has missed. */
  async #reconcile() {
    clearTimeout(this.#retryTimer);
    const keys = this.#unsettledKeys.filter((key) => !this.#canStillBePlaced(key));
    const { accountKey } = this.#session;
    // An account that arrives during the fetch replaces this set, so an older response cannot edit it.
    const unlistedKeys = this.#unlistedKeys;
    if (!accountKey || keys.length === 0) return;
    try {
      const bets = await this.#fetchBetsSince(Math.min(...keys.map(getRoundOfKey)));
      if (accountKey !== this.#session.accountKey) return;
      for (const key of keys) {
        const bet = bets.find((bet) => getBetKey(bet) === key || getRequestKey(bet) === key);
        unlistedKeys.delete(key);
        if (bet) this.#mergeBet(bet);
        if (isRequestKey(key)) this.#statistics.settleBet(key, 0);
        else if (!bet) this.#removeMissingBet(key);
      }
      this.emit('change');
    } catch {
      this.#retryTimer = setTimeout(() => this.#reconcile(), RETRY_MS);
    }
  }

  /** @param {number} firstRound A page can be short or empty and still have a next page. */
  async #fetchBetsSince(firstRound) {
    /** @type {Bet[]} Newest first. */
    const bets = [];
    let cursor = null;
    do {
      const page = await this.#session.fetchPage('api/me/bets', PAGE_SIZE, cursor);
      bets.push(...page.bets);
      cursor = page.next ?? null;
    } while (cursor !== null && (bets.at(-1)?.round ?? Infinity) >= firstRound);
    return bets;
  }

  /** @param {string} key */
  #removeMissingBet(key) {
    this.#bets.delete(key);
    this.#statistics.settleBet(key, 0);
    this.emit('missing');
  }

  /** @param {Bet} update @param {boolean} [isOwnResponse] Whether it responds to this tab's request. */
  #mergeBet(update, isOwnResponse = false) {
    const key = getBetKey(update);
    const known = this.#bets.get(key);
    // Updates can arrive twice or late, so a bet that has ended is never reopened.
    const bet = known?.open === false ? known : update;
    if (bet.open && this.#reportedKeys.has(key)) return;
    this.#bets.set(key, bet);

    const { openBetKeys } = this.#statistics;
    const isRequested = isOwnResponse || (!bet.cancelled && openBetKeys.includes(getRequestKey(bet)));
    const isTracked = bet.open || isRequested || openBetKeys.includes(key);
    if (isTracked && !this.#reportedKeys.has(key)) {
      this.#statistics.addOpenBet(key);
      if (isRequested) this.removeRequest(bet);
      if (!bet.open) this.#reportEnd(key, bet);
      else if (!known) this.emit('opened', bet);
    }
  }

  /** @param {string} key @param {Bet} bet */
  #reportEnd(key, bet) {
    this.#reportedKeys.add(key);
    this.#statistics.settleBet(key, bet.payout - bet.stake);
    this.emit('ended', bet);
  }
}
