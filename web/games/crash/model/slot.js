import { Emitter } from '../../../base/emitter.js';
import { ApiError } from '../../../net/http.js';
/** @import { Bet } from '../../../net/protocol.js' */
/** @import { Session } from '../../../net/session.js' */
/** @import { Autoplay, Order, StopConditions } from './autoplay.js' */
/** @import { BetStore } from './bet-store.js' */
/** @import { Round } from './round.js' */

/**
 * @typedef {'bet' | 'queue' | 'unqueue' | 'cancel' | 'cashout'} Action What a press does.
 * @typedef {'placing' | 'cancelling' | 'cashingOut'} PendingState The request that awaits a response.
 * @typedef {keyof StopConditions | 'player' | 'refused' | 'paused' | 'checkFailed'} StopReason
 * @typedef {{change: void, opened: Bet, ended: Bet, refused: ApiError, stopped: StopReason}} SlotEvents
 */

/** Errors that apply to one round only, so autoplay continues after them. */
const MISSED_ROUND_CODES = new Set(['betting_closed', 'wrong_round']);

/**
 * One of the player's two bet slots: its current bet, its queued order and its autoplay run.
 * @extends {Emitter<SlotEvents>}
 */
export class Slot extends Emitter {
  /** @type {Order | null} */
  queuedOrder = null;
  /** @type {Autoplay | null} */
  autoplay = null;
  /** @type {Bet | null} The outcome of the last order. */
  lastEndedBet = null;

  /** @type {PendingState | null} */
  #pendingState = null;
  /** The last round in which autoplay sent a bet. */
  #autoplayRound = 0;
  #isAutoplayBetOpen = false;
  #session;
  #round;
  #betStore;

  /** @param {number} index @param {Session} session @param {Round} round @param {BetStore} betStore */
  constructor(index, session, round, betStore) {
    super();
    this.index = index;
    this.#session = session;
    this.#round = round;
    this.#betStore = betStore;
    round.on('phase', () => (round.phase === 'paused' ? this.stopBetting('paused') : this.#placeDueBet()));
    session.on('change', () => (session.canBet ? this.#placeDueBet() : this.stopBetting('refused')));
    betStore.on('change', () => this.#placeDueBet());
    betStore.on('missing', () => this.stopBetting('refused'));
    betStore.on('opened', (bet) => bet.slot === index && this.emit('opened', bet));
    betStore.on('ended', (bet) => bet.slot === index && this.#handleBetEnded(bet));
  }

  /** This round's bet, open or ended. */
  get bet() {
    return this.#betStore.currentBets.findLast((bet) => bet.slot === this.index);
  }

  /** @returns {Action | PendingState | 'awaitingResult' | 'unavailable'} */
  get state() {
    const { phase } = this.#round;
    if (this.#pendingState) return this.#pendingState;
    if (this.bet?.open)
      return phase === 'waiting' ? 'cancel' : phase === 'flying' ? 'cashout' : 'awaitingResult';
    if (this.queuedOrder || this.autoplay) return 'unqueue';
    if (!this.#session.canBet || !this.#session.connection.online || phase === 'paused') return 'unavailable';
    return phase === 'waiting' ? 'bet' : 'queue';
  }

  /** Whether a bet is open, pending or due in a later round. */
  get isActive() {
    return !['bet', 'queue', 'unavailable'].includes(this.state);
  }

  /** @param {Order} order Sent now if betting is open, and otherwise when it next opens. */
  placeOrder(order) {
    this.queuedOrder = order;
    this.lastEndedBet = null;
    this.#placeDueBet();
  }

  /** Cancels the open bet, the queued order and autoplay. */
  cancelBet() {
    this.stopBetting('player');
    if (this.state === 'cancel') this.#sendRequest('cancelling', { type: 'cancel' });
  }

  cashOut() {
    if (this.state === 'cashout') this.#sendRequest('cashingOut', { type: 'cashout' });
  }

  /** @param {Autoplay} autoplay */
  startAutoplay(autoplay) {
    this.queuedOrder = null;
    this.autoplay = autoplay;
    this.lastEndedBet = null;
    this.#autoplayRound = 0;
    this.#isAutoplayBetOpen = false;
    this.#placeDueBet();
  }

  /** @param {StopReason} reason Drops the queued order and autoplay. An open bet is not affected. */
  stopBetting(reason) {
    const wasRunning = this.autoplay !== null;
    this.queuedOrder = null;
    this.autoplay = null;
    if (wasRunning) this.emit('stopped', reason);
    this.emit('change');
  }

  #placeDueBet() {
    const { phase, number } = this.#round;
    const canPlace = phase === 'waiting' && this.#session.signedIn && !this.#pendingState && !this.bet;
    // Autoplay waits for its last outcome, which may meet a stop condition.
    const isAutoplayDue = !this.#isAutoplayBetOpen && this.#autoplayRound !== number;
    const order = canPlace && (this.queuedOrder ?? (isAutoplayDue && this.autoplay?.order));
    if (order) {
      const isAutoplay = !this.queuedOrder;
      if (isAutoplay) [this.#autoplayRound, this.#isAutoplayBetOpen] = [number, true];
      this.queuedOrder = null;
      this.#sendRequest('placing', {
        type: 'bet',
        stake: order.stake,
        autoCashout: order.autoCashout ?? undefined,
        autoplay: isAutoplay || undefined,
      });
    }
    this.emit('change');
  }

  /** @param {Bet} bet */
  #handleBetEnded(bet) {
    // An outcome that was fetched late must not replace that of a newer bet.
    const newestBetId = Math.max(this.bet?.betId ?? 0, this.lastEndedBet?.betId ?? 0);
    if (bet.betId >= newestBetId) {
      this.lastEndedBet = bet;
      this.emit('ended', bet);
    }
    if (!this.autoplay || !this.#isAutoplayBetOpen || bet.round !== this.#autoplayRound) return;
    this.#isAutoplayBetOpen = false;
    if (!bet.cancelled) this.autoplay.recordBet(bet);
    const { stopReason } = this.autoplay;
    if (stopReason) this.stopBetting(stopReason);
  }

  /** @param {PendingState} pendingState @param {{type: string} & Record<string, unknown>} request */
  async #sendRequest(pendingState, request) {
    const position = { round: this.#round.number, slot: this.index };
    const isBet = pendingState === 'placing';
    this.#pendingState = pendingState;
    if (isBet) this.#betStore.addRequest(position);
    this.emit('change');
    try {
      await this.#session.sendRequest({ ...request, ...position });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (isBet) this.#handleBetRefused(error, position);
      // If the bet has ended meanwhile, its outcome says more than the error.
      if (isBet || error.code === 'too_late' || this.bet?.open) this.emit('refused', error);
    }
    this.#pendingState = null;
    this.#placeDueBet();
  }

  /** @param {ApiError} error @param {{round: number, slot: number}} position */
  #handleBetRefused(error, position) {
    this.#isAutoplayBetOpen = false;
    this.#betStore.removeRequest(position);
    if (!MISSED_ROUND_CODES.has(error.code)) this.stopBetting('refused');
  }
}
