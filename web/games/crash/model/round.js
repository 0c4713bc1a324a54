import { toHundredths } from '../../../base/decimal.js';
import { Emitter } from '../../../base/emitter.js';
import { fetchJson } from '../../../net/http.js';
import { getHundredthsAt, getFinalHundredths } from './curve.js';
import { FlightClock } from './flight-clock.js';
/** @import { Messages, Phase, RoundRecord, Table } from '../../../net/protocol.js' */
/** @import { Session } from '../../../net/session.js' */

const RECENT_ROUND_COUNT = 60;

/** @typedef {{phase: void, table: void, recent: void}} RoundEvents */

/**
 * The public state of the current round, and the records of recent rounds.
 * @extends {Emitter<RoundEvents>}
 */
export class Round extends Emitter {
  /** @type {Phase | 'connecting'} */
  phase = 'connecting';
  number = 0;
  /** When bets close or, in a delayed round, when the co-signer times out, by `performance.now()`. */
  startsAt = 0;
  clock = new FlightClock();
  /** @type {Table | null} */
  table = null;
  /** @type {RoundRecord | null} The last closed round. */
  record = null;
  /** @type {RoundRecord[]} Newest first. */
  recentRecords = [];

  #session;

  /** @param {Session} session */
  constructor(session) {
    super();
    this.#session = session;
    session.on('hello', (hello) => this.#handleHello(hello));
    session.on('waiting', ({ round, startsInMs }) => {
      this.startsAt = performance.now() + startsInMs;
      this.#enterPhase('waiting', round);
    });
    session.on('delayed', ({ round, timeoutInMs }) => {
      this.startsAt = performance.now() + timeoutInMs;
      this.#enterPhase('delayed', round);
    });
    session.on('started', ({ round }) => {
      this.clock = new FlightClock();
      this.#syncClock(0);
      this.#enterPhase('flying', round);
    });
    session.on('tick', ({ round, elapsedMs }) => round === this.number && this.#syncClock(elapsedMs));
    session.on('table', (table) => this.#setTable(table));
    session.on('closed', ({ record }) => {
      this.record = record;
      this.#addRecentRecords([record]);
      this.#enterPhase('closed', record.round);
    });
    session.on('paused', () => this.#enterPhase('paused', this.number));
  }

  /**
   * Returns the multiplier to display at time `now`.
   * @param {number} now
   */
  getHundredths(now) {
    const { rules } = this.#session;
    if (rules && this.phase === 'closed' && this.record) return getFinalHundredths(rules, this.record);
    if (!rules || this.phase !== 'flying') return 100;
    return Math.min(
      getHundredthsAt(rules.growthPerSecond, this.clock.elapsedMs(now)),
      toHundredths(rules.maxMultiplier),
    );
  }

  /** @param {Messages['hello']} hello */
  #handleHello(hello) {
    const number = hello.round ?? 0;
    if (this.phase !== 'flying' || number !== this.number) this.clock = new FlightClock();
    if (hello.phase === 'flying') this.#syncClock(hello.elapsedMs ?? 0);
    this.startsAt = performance.now() + (hello.startsInMs ?? 0);

    this.record = hello.record;
    this.#enterPhase(hello.phase, number);
    this.#setTable(hello.table);
    if (hello.record?.gameHash === this.recentRecords[0]?.gameHash) return;
    // After a restore, or on a new data directory, the server may no longer have the rounds in the list.
    this.recentRecords = [];
    this.#addRecentRecords(hello.record ? [hello.record] : []);
    // If this fetch fails, the list fills as rounds close.
    fetchJson(`api/rounds?last=${RECENT_ROUND_COUNT}`).then(
      ({ rounds }) => this.#addRecentRecords(rounds),
      console.warn,
    );
  }

  /** @param {number} elapsedMs */
  #syncClock(elapsedMs) {
    const { connection, rules } = this.#session;
    this.clock.sync(elapsedMs, performance.now(), Math.max(connection.tickMs, rules?.tickMs ?? 0));
  }

  /** @param {Phase} phase @param {number} number */
  #enterPhase(phase, number) {
    if (phase === this.phase && number === this.number) return;
    this.phase = phase;
    this.number = number;
    if (this.table?.round !== number) this.table = null;
    this.emit('phase');
  }

  /** @param {Table | null} table */
  #setTable(table) {
    if (table && table.round < this.number) return;
    this.table = table;
    this.emit('table');
  }

  /** @param {RoundRecord[]} records */
  #addRecentRecords(records) {
    const byRound = new Map([...records, ...this.recentRecords].map((record) => [record.round, record]));
    this.recentRecords = [...byRound.values()].sort((a, b) => b.round - a.round).slice(0, RECENT_ROUND_COUNT);
    this.emit('recent');
  }
}
