/**
 * @typedef {{stake: number, autoCashout: number | null}} Order
 * @typedef {{rounds: number, loss: number | null, profit: number | null, singleWin: number | null}} StopConditions
 */

/** An autoplay run: the order that it repeats, its progress and its stop conditions. */
export class Autoplay {
  playedRounds = 0;
  net = 0;
  #highestPayout = 0;

  /** @param {Order} order @param {StopConditions} stopConditions */
  constructor(order, stopConditions) {
    this.order = order;
    this.stopConditions = stopConditions;
  }

  /** @param {{stake: number, payout: number}} bet */
  recordBet({ stake, payout }) {
    this.playedRounds += 1;
    this.net += payout - stake;
    this.#highestPayout = Math.max(this.#highestPayout, payout);
  }

  /**
   * The condition that forbids another bet. `loss` applies before a bet that could exceed it.
   * @returns {keyof StopConditions | null}
   */
  get stopReason() {
    const { rounds, loss, profit, singleWin } = this.stopConditions;
    if (singleWin !== null && this.#highestPayout >= singleWin) return 'singleWin';
    if (profit !== null && this.net >= profit) return 'profit';
    if (this.playedRounds >= rounds) return 'rounds';
    if (loss !== null && this.order.stake - this.net > loss) return 'loss';
    return null;
  }
}
