import { localStore } from '../../../base/storage.js';
import { getWorstState } from '../../../fair/crypto.js';
import { parseRefusalEntry } from '../../../fair/receipt.js';
import { fetchJsonOrNull } from '../../../net/http.js';
import { loadReceipts, markReceiptsChecked, saveReceipt } from '../../../verification/receipt-store.js';
import { clearAnchors, traceToCommitment } from './chain-anchors.js';
import { checkOwnBets, checkRefusal, checkResponse } from './receipt-checks.js';
import { checkRound } from './round-checks.js';
/** @import { State } from '../../../fair/crypto.js' */
/** @import { Chain, Message, RoundRecord, RoundStart } from '../../../net/protocol.js' */
/** @import { Session } from '../../../net/session.js' */
/** @import { FairnessMonitor } from '../../../verification/fairness-monitor.js' */
/** @import { Announcement, Check } from './round-checks.js' */

/** @typedef {{record: RoundRecord, checks: Check[], state: State}} RoundVerification */

const MAX_CACHED_ROUNDS = 100;

/** Checks Crash's rounds and receipts as they arrive, against what the server announced earlier. */
export class RoundVerifier {
  /** The number of rounds that have passed since the page loaded. */
  passedCount = 0;
  /** @type {RoundRecord | null} From this visit or an earlier one. */
  lastRecord = localStore.get('lastRecord', null);

  /** @type {Map<number, Announcement>} */
  #announcements = new Map();
  /** @type {Map<number, RoundVerification>} */
  #results = new Map();

  /** @param {Session} session @param {FairnessMonitor} monitor */
  constructor(session, monitor) {
    this.monitor = monitor;
    monitor.on('reset', () => this.#reset());
    session.getAuthMembers = () => ({ lastHash: this.lastRecord?.gameHash });
    session.on('hello', ({ round, chainId, previousHash, started, record }) => {
      if (round && chainId) this.#addAnnouncement(round, { chainId, previousHash, started });
      monitor.enqueueTask(() => monitor.refreshTrustStore());
      // An older record must not replace `lastRecord`, whose hash tells the server of a rollback.
      if (record && record.round >= (this.lastRecord?.round ?? 0)) this.#handleClosed(record);
    });
    session.on('waiting', ({ round, chainId, previousHash }) => {
      this.#addAnnouncement(round, { chainId, previousHash });
      monitor.enqueueTask(
        async () => monitor.trustStore.getChain(chainId)?.salt ?? monitor.refreshTrustStore(),
      );
    });
    /** @param {RoundStart} started */
    const addStarted = (started) =>
      this.#addAnnouncement(started.round, { chainId: null, previousHash: started.previousHash, started });
    session.on('started', addStarted);
    session.on('delayed', ({ started }) => addStarted(started));
    session.on('closed', ({ record }) => this.#handleClosed(record));
    session.connection.on('message', (message) => {
      if (['betAccepted', 'betCancelled', 'cashedOut'].includes(message.type)) this.#handleResponse(message);
      if (message.type === 'error' && message.receipt) this.#handleRefusal(message);
    });
  }

  /**
   * @param {number} round
   * @returns {Promise<RoundVerification | null>} `null` if the server has no such closed round.
   */
  async verifyRound(round) {
    await this.monitor.queue;
    const cached = this.#results.get(round);
    if (cached) return cached;
    const record = await fetchJsonOrNull(`api/rounds/${round}`);
    if (record?.round !== round) return null;
    return this.#verifyRecord(record, round > 1 ? await fetchJsonOrNull(`api/rounds/${round - 1}`) : null);
  }

  /** @param {Chain} chain @param {(fraction: number) => void} onProgress */
  async traceChain(chain, onProgress) {
    const isRooted = await traceToCommitment(chain, onProgress);
    if (!isRooted)
      this.monitor.reportFailure({
        name: 'chain',
        subject: chain.chainId,
        evidence: [chain, this.lastRecord],
      });
    return isRooted;
  }

  #reset() {
    this.lastRecord = null;
    localStore.set('lastRecord', null);
    this.#results.clear();
    this.#announcements.clear();
    clearAnchors();
    markReceiptsChecked(() => true);
  }

  /** @param {number} round @param {Announcement} announcement The first value of each member is retained. */
  #addAnnouncement(round, announcement) {
    const first = this.#announcements.get(round);
    const started = first?.started ?? announcement.started;
    this.#announcements.set(round, { ...announcement, ...first, started });
    evictOldest(this.#announcements);
  }

  /** @param {RoundRecord} record */
  #handleClosed(record) {
    const earlier = this.lastRecord;
    if (record.seal?.signature === earlier?.seal?.signature && this.#results.has(record.round)) return;
    this.lastRecord = record;
    localStore.set('lastRecord', record);
    this.monitor.enqueueTask(async () => {
      const { state } = await this.#verifyRecord(record, earlier);
      if (state === 'matches') this.passedCount += 1;
      this.monitor.incompleteReason = state === 'unsupported' ? state : null;
      await this.#verifyMissedBets(record.round);
    });
  }

  /** @param {Message} response */
  #handleResponse(response) {
    const { round, betId, receipt } = response;
    if (receipt) saveReceipt({ round, betId, receipt });
    const { trustStore } = this.monitor;
    this.#verifyResponse(round, response, () => checkResponse(response, trustStore.getNotice(round)?.key));
  }

  /** @param {Message} error A refused cash-out or cancellation, with its receipt. */
  #handleRefusal(error) {
    const refusal = parseRefusalEntry(error.receipt.entry);
    if (refusal) saveReceipt({ ...refusal, receipt: error.receipt });
    this.#verifyResponse(refusal?.round ?? 0, error, () => checkRefusal(error, this.monitor.trustStore));
  }

  /** @param {number} round @param {Message} response @param {() => Promise<State>} runCheck */
  #verifyResponse(round, response, runCheck) {
    this.monitor.enqueueTask(async () => {
      if ((await runCheck()) !== 'mismatch') return;
      await this.monitor.refreshTrustStore();
      if ((await runCheck()) === 'mismatch')
        this.monitor.reportFailure({ name: 'answer', subject: round, evidence: [response] });
    });
  }

  /** @param {RoundRecord} record @param {RoundRecord | null} earlier @returns {Promise<RoundVerification>} */
  async #verifyRecord(record, earlier) {
    const { trustStore } = this.monitor;
    const { round } = record;
    const context = { trustStore, earlier, announcement: this.#announcements.get(round) };
    let checks = await checkRound(record, context);
    if (checks.some((check) => check.state === 'mismatch')) {
      // A new chain or key is a mismatch until its signed announcement has been fetched.
      await this.monitor.refreshTrustStore();
      checks = await checkRound(record, context);
    }
    const receipts = loadReceipts().flatMap((stored) => (stored.round === round ? [stored.receipt] : []));
    const evidence = [record, earlier, context.announcement?.started, ...receipts];
    /** @param {Check[]} results */
    const reportMismatches = (results) => {
      for (const { name, state } of results)
        if (state === 'mismatch') this.monitor.reportFailure({ name, subject: round, evidence });
    };
    reportMismatches(checks);

    const betChecks = await checkOwnBets(record, trustStore.getNotice(round)?.rules, fetchJsonOrNull);
    if (betChecks.length > 0) markReceiptsChecked((other) => other === round);
    reportMismatches(betChecks);
    checks.push(...betChecks);

    const states = checks.map((check) => check.state).filter((state) => state !== 'not-provided');
    const result = { record, checks, state: getWorstState(states) };
    this.#results.set(round, result);
    evictOldest(this.#results);
    return result;
  }

  /** @param {number} lastClosedRound Checks the bets of rounds that ended while this page was offline. */
  async #verifyMissedBets(lastClosedRound) {
    const missed = loadReceipts().filter(({ round, checked }) => !checked && round < lastClosedRound);
    for (const round of new Set(missed.map((stored) => stored.round))) {
      const record = await fetchJsonOrNull(`api/rounds/${round}`);
      if (record) await this.#verifyRecord(record, null);
      else await this.monitor.refreshTrustStore();
      if (!record && !this.monitor.trustStore.isRoundLost(round)) {
        const evidence = missed.map((stored) => stored.receipt);
        this.monitor.reportFailure({ name: 'receipts', subject: round, evidence });
      }
      markReceiptsChecked((other) => other === round);
    }
  }
}

/** @param {Map<number, unknown>} cache */
function evictOldest(cache) {
  const [oldestKey] = cache.keys();
  if (cache.size > MAX_CACHED_ROUNDS) cache.delete(oldestKey);
}
