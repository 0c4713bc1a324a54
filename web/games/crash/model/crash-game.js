import { BetStore } from './bet-store.js';
import { Round } from './round.js';
import { Slot } from './slot.js';
/** @import { Session } from '../../../net/session.js' */
/** @import { SessionStatistics } from '../../../shell/session-statistics.js' */

/** The state of Crash in this page. It does not use the DOM; `../view/` renders it. */
export class CrashGame {
  /** @param {Session} session @param {SessionStatistics} statistics */
  constructor(session, statistics) {
    this.session = session;
    this.round = new Round(session);
    this.betStore = new BetStore(session, this.round, statistics);
    this.slots = [0, 1].map((index) => new Slot(index, session, this.round, this.betStore));
  }
}
