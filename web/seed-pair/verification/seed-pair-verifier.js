import { Emitter } from '../../base/emitter.js';
import { hasWebCrypto, sha256 } from '../../fair/crypto.js';
import { nullIfNotFound } from '../../net/http.js';
import {
  matchesWager,
  inspectList,
  inspectRoll,
  isValidReceipt,
  isValidRotation,
  containsRolls,
  startsCommittedPair,
} from './roll-checks.js';
import { savePair, saveRoll, loadPair, loadPairs, loadRolls } from './local-history.js';
/** @import { Report, Status } from '../../fair/inspect/report.js' */
/** @import { Roll, SeedList } from '../../net/protocol.js' */
/** @import { FairnessMonitor } from '../../verification/fairness-monitor.js' */
/** @import { SeedPairGame, Rotation, RollExchange } from '../model/seed-pair-game.js' */
/** @import { StoredPair } from './local-history.js' */

/**
 * @typedef {{commitment: string, list: SeedList | null, report: Report | null, status: Status,
 *   seedStatus: SeedList['status'] | 'unexplained'}} SeedVerification
 */

/**
 * Returns a prefix of `commitment` that distinguishes one player's seeds.
 * @param {string} commitment
 */
export const abbreviateCommitment = (commitment) => commitment.slice(0, 8);

/** @typedef {{change: void}} SeedPairVerifierEvents */

/**
 * Checks each roll as it arrives, and a seed's whole list once the seed has ended.
 * @extends {Emitter<SeedPairVerifierEvents>}
 */
export class SeedPairVerifier extends Emitter {
  /** @type {SeedVerification | null} The result for the seed that ended last. */
  lastResult = null;

  /** @type {Set<string>} */
  #verifying = new Set();
  /** @type {Set<string>} Lost seeds that no sealed retirement explains yet. */
  #unexplainedLosses = new Set();
  /** @type {string[]} The retirement ids that were known when the last rotation was sent. */
  #retirementsBeforeRotation = [];
  /** @type {StoredPair[]} The pairs that were known to have ended when the last roll was sent. */
  #pairsEndedBeforeRoll = [];
  /**
   * By commitment, the roll on another pair that implies that this pair has ended.
   * @type {Map<string, Roll>}
   */
  #supersededPairs = new Map();
  #game;
  #monitor;

  /** @param {SeedPairGame} game @param {FairnessMonitor} monitor */
  constructor(game, monitor) {
    super();
    this.#game = game;
    this.#monitor = monitor;
    game.on(
      'rolling',
      () => (this.#pairsEndedBeforeRoll = loadPairs().filter((pair) => pair.revealed || pair.checked)),
    );
    game.on('rolled', (exchange) => {
      this.#handleRoll(exchange);
      // Listed bets from before receipts were introduced have none, but every response must have one.
      if (!exchange.roll.receipt) this.#reportRollFailure(exchange.roll);
    });
    game.on('rollRecovered', (exchange) => {
      const { commitment, nonce } = exchange.roll.record;
      if (!loadRolls(commitment).some(({ record }) => record.nonce === nonce)) this.#handleRoll(exchange);
    });
    game.on('rotationRecovered', ({ commitment, clientSeed }) =>
      this.#savePair(commitment, { chosenSeed: clientSeed }),
    );
    game.on('rotating', () =>
      monitor.enqueueTask(
        async () => (this.#retirementsBeforeRotation = monitor.trustStore.getRetirementIds()),
      ),
    );
    game.on('rotated', (rotation) => this.#handleRotation(rotation));
    game.on('seeds', () => {
      const live = game.seeds?.commitment;
      if (live) this.#handleLivePair(live);
      if (live) this.#recordKnownRetirements(live, () => monitor.trustStore.getRetirementIds());
      this.#verifyEndedSeeds();
    });
    game.session.on('waiting', () => this.#reportUnexplainedLosses());
  }

  /** @param {string} commitment @returns {Promise<SeedList | null>} */
  fetchSeedList(commitment) {
    return nullIfNotFound(
      this.#game.session.fetchJson(`api/me/dice/seeds/${encodeURIComponent(commitment)}`),
    );
  }

  /**
   * Fetches and checks the list of the seed with `commitment`.
   * @param {string} commitment
   * @returns {Promise<SeedVerification>}
   */
  async verifySeed(commitment) {
    const localRolls = loadRolls(commitment);
    const wasRevealed = loadPair(commitment)?.revealed;
    const list = await this.fetchSeedList(commitment);
    const report = list && (await inspectList(list));
    const seedStatus = list?.status ?? 'lost';
    const failed =
      list !== null &&
      (!report ||
        report.status === 'mismatch' ||
        list.commitment !== commitment ||
        (seedStatus === 'live' && wasRevealed) ||
        (seedStatus === 'revealed' && (await sha256(list.serverSeed ?? '')) !== commitment) ||
        (seedStatus !== 'lost' && !containsRolls(list, localRolls)) ||
        !(await this.#areSignersKnown(list.bets)));
    if (failed)
      this.#monitor.reportFailure({
        name: 'seed',
        subject: abbreviateCommitment(commitment),
        evidence: localRolls.slice(-20),
      });
    const complete = seedStatus === 'revealed' && (report?.status === 'matches' || list?.bets.length === 0);
    const status = failed ? 'mismatch' : complete ? 'matches' : 'incomplete';
    // The retirement is signed only after the current flight ends, so this is not yet a failure.
    const unexplained = seedStatus === 'lost' && !(await this.#isLossExplained(commitment, list?.startedAt));
    return { commitment, list, report, status, seedStatus: unexplained ? 'unexplained' : seedStatus };
  }

  /**
   * @param {Roll} roll
   * @param {string} [serverSeed] Without it, all but the commitment and the result can be checked.
   * @returns {Promise<{report: Report | null, status: Status}>}
   */
  async verifyRoll(roll, serverSeed) {
    const { currency } = this.#game.session;
    const report = await inspectRoll(roll, serverSeed);
    const hasBadReceipt = roll.receipt && !(await isValidReceipt(roll, currency, this.#game.definition));
    const isValid =
      report && report.status !== 'mismatch' && !hasBadReceipt && (await this.#areSignersKnown([roll]));
    if (!isValid) this.#reportRollFailure(roll);
    return { report, status: isValid ? report.status : 'mismatch' };
  }

  /** @param {RollExchange} exchange */
  #handleRoll(exchange) {
    const { before, roll } = exchange;
    const { commitment, nonce } = roll.record;
    const isStale =
      this.#pairsEndedBeforeRoll.some((pair) => pair.commitment === commitment) ||
      loadRolls(commitment).some(({ record }) => record.nonce === nonce);
    this.#savePair(commitment, { rolls: (loadPair(commitment)?.rolls ?? 0) + 1 });
    saveRoll(roll);
    if (isStale || !matchesWager(exchange, this.#game.definition.name)) this.#reportRollFailure(roll);
    this.#handleLivePair(commitment);
    this.#monitor.enqueueTask(() => this.verifyRoll(roll));
    const displayedCommitment = before.commitment;
    if (!displayedCommitment || displayedCommitment === commitment) return;
    this.#supersededPairs.set(displayedCommitment, roll);
    this.#monitor.enqueueTask(
      async () =>
        (await this.fetchSeedList(displayedCommitment))?.status === 'live' &&
        this.#handleLivePair(displayedCommitment),
    );
  }

  /**
   * An ended pair never becomes live again, so a roll that superseded a live pair is invalid.
   * @param {string} commitment
   */
  #handleLivePair(commitment) {
    const roll = this.#supersededPairs.get(commitment);
    if (roll) this.#reportRollFailure(roll);
  }

  /** @param {string} commitment @param {Partial<StoredPair>} [update] */
  #savePair(commitment, update) {
    savePair({ commitment, owner: this.#game.session.accountKey, ...update });
  }

  /**
   * Stores the retirements that predate a pair, which cannot explain its loss.
   * @param {string} commitment
   * @param {() => string[]} getRetirementIds
   */
  #recordKnownRetirements(commitment, getRetirementIds) {
    this.#savePair(commitment);
    // Queued, so that it runs after the first fetch of the chains.
    this.#monitor.enqueueTask(async () => {
      const pair = loadPair(commitment);
      if (pair && !pair.mishaps) savePair({ ...pair, mishaps: getRetirementIds() });
    });
  }

  /** @param {Rotation} rotation */
  #handleRotation(rotation) {
    const { before, clientSeed, after } = rotation;
    if (before.commitment) this.#savePair(before.commitment, { revealed: Boolean(after.revealedSeed) });
    if (after.commitment) {
      if (startsCommittedPair(rotation)) this.#savePair(after.commitment, { chosenSeed: clientSeed });
      // The response may be a repeat from before a retirement.
      this.#recordKnownRetirements(after.commitment, () => this.#retirementsBeforeRotation);
    }
    this.#monitor.enqueueTask(async () => {
      if (
        (await isValidRotation(rotation)) ||
        (await this.#hasNewRetirement(this.#retirementsBeforeRotation))
      )
        return;
      this.#monitor.reportFailure({
        name: 'rotation',
        subject: abbreviateCommitment(before.nextCommitment),
        evidence: [rotation],
      });
    });
  }

  /** Includes seeds that ended in another tab, on another device, or while this page was closed. */
  #verifyEndedSeeds() {
    const { seeds, session } = this.#game;
    if (!hasWebCrypto()) return;
    for (const { commitment, owner, checked } of loadPairs()) {
      if (checked || owner !== session.accountKey || commitment === seeds?.commitment) continue;
      if (this.#verifying.has(commitment)) continue;
      this.#verifying.add(commitment);
      this.verifySeed(commitment)
        .then((result) => {
          if (result.seedStatus === 'live') return;
          if (result.seedStatus === 'unexplained') this.#unexplainedLosses.add(commitment);
          else savePair({ commitment, owner, checked: true });
          this.lastResult = result;
          this.emit('change');
        }, console.warn)
        .finally(() => this.#verifying.delete(commitment));
    }
  }

  /** Called when a round opens, by which time a lost seed's retirement must be published. */
  #reportUnexplainedLosses() {
    for (const commitment of this.#unexplainedLosses) {
      this.#monitor.enqueueTask(async () => {
        if (await this.#isLossExplained(commitment)) return;
        this.#monitor.reportFailure({
          name: 'lostSeed',
          subject: abbreviateCommitment(commitment),
          evidence: loadRolls(commitment),
        });
      });
    }
    this.#unexplainedLosses.clear();
  }

  /**
   * The inspector checks signatures, but not that the signer is a key of this server.
   * @param {Roll[]} rolls
   */
  async #areSignersKnown(rolls) {
    const known = () => rolls.every(({ record }) => this.#monitor.trustStore.isKnownSigner(record.signer));
    if (!known()) await this.#monitor.refreshTrustStore();
    return known();
  }

  /**
   * Returns whether a retirement was signed after the pair began. `startedAt` is the server's claim, used
   * only for a pair that this browser has not stored.
   * @param {string} commitment
   * @param {number} [startedAt] The server's word, taken for a pair that this browser did not see.
   */
  #isLossExplained(commitment, startedAt = 0) {
    return this.#hasNewRetirement(
      loadPair(commitment)?.mishaps ?? this.#monitor.trustStore.getRetirementIds(startedAt),
    );
  }

  /** @param {string[]} known */
  async #hasNewRetirement(known) {
    await this.#monitor.refreshTrustStore();
    return this.#monitor.trustStore.getRetirementIds().some((id) => !known.includes(id));
  }

  /** @param {Roll} roll */
  #reportRollFailure(roll) {
    this.#monitor.reportFailure({ name: 'roll', subject: roll.betId, evidence: [roll] });
  }
}
