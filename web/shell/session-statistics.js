import { Emitter } from '../base/emitter.js';
import { sessionStore } from '../base/storage.js';
/** @import { Session } from '../net/session.js' */

/** @typedef {{change: void}} SessionStatisticsEvents */

const STORAGE_KEY = 'tally';

/**
 * Net position and time played in this tab, over all games. It survives a reload.
 * @extends {Emitter<SessionStatisticsEvents>}
 */
export class SessionStatistics extends Emitter {
  #state = sessionStore.get(STORAGE_KEY, createState(''));

  /** @param {Session} session */
  constructor(session) {
    super();
    session.on('welcome', () => {
      if (session.accountKey !== this.#state.player) this.#saveState(createState(session.accountKey));
    });
  }

  get netPosition() {
    return this.#state.net;
  }

  get playedMs() {
    return Date.now() - this.#state.since;
  }

  /** The keys of the bets whose outcome has not been counted yet. */
  get openBetKeys() {
    return this.#state.open;
  }

  /** @param {string} key Unique among the bets of all games. */
  addOpenBet(key) {
    if (this.openBetKeys.includes(key)) return;
    this.#saveState({ ...this.#state, open: [...this.openBetKeys, key] });
  }

  /** @param {string} key @param {number} profit Counted once, and only if `key` is open. */
  settleBet(key, profit) {
    if (!this.openBetKeys.includes(key)) return;
    const open = this.openBetKeys.filter((other) => other !== key);
    this.#saveState({ ...this.#state, net: this.netPosition + profit, open });
  }

  /** @param {number} profit Of a bet that is settled as it is placed. */
  addProfit(profit) {
    this.#saveState({ ...this.#state, net: this.netPosition + profit });
  }

  /** @param {ReturnType<typeof createState>} state */
  #saveState(state) {
    this.#state = state;
    sessionStore.set(STORAGE_KEY, state);
    this.emit('change');
  }
}

/** @param {string} player */
function createState(player) {
  return { player, since: Date.now(), net: 0, open: /** @type {string[]} */ ([]) };
}
