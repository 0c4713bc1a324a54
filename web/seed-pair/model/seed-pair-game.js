import { Emitter } from '../../base/emitter.js';
import { localStore, sessionStore } from '../../base/storage.js';
import { ApiError } from '../../net/http.js';
import { InputError } from '../../text/texts.js';
import { t } from '../../text/seed-pair-texts.js';
import { containsMembers, pickMembers } from './members.js';
/** @import { Message, Roll, Seeds, Wager } from '../../net/protocol.js' */
/** @import { Session } from '../../net/session.js' */
/** @import { SessionStatistics } from '../../shell/session-statistics.js' */
/** @import { GameDefinition } from './definition.js' */

const PAGE_SIZE = 30;
const MAX_CACHED_ROLLS = 200;
/** Each rotation writes this key, which notifies the browser's other tabs. */
export const LAST_ROTATION_KEY = 'lastRotation';

/**
 * @typedef {{before: Seeds, clientSeed: string, after: Seeds}} Rotation
 * @typedef {{before: Seeds, wager: Wager, roll: Roll}} RollExchange
 * @typedef {{accountKey: string, before: Seeds, wager?: Wager, clientSeed?: string}} PendingRequest
 *   A roll has `wager`, and a rotation has `clientSeed`.
 */

const generateClientSeed = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(16).padStart(8, '0')).join(
    '',
  );

/**
 * @typedef {{change: void, seeds: void, history: void, rotating: void, rotated: Rotation,
 *   rolling: void, rolled: RollExchange, rollRecovered: RollExchange,
 *   rotationRecovered: {commitment: string, clientSeed: string}}} SeedPairGameEvents
 */

/**
 * The state of one seed-pair game in this page: the account's seeds, and the game's latest rolls. `../view/` renders it.
 * @extends {Emitter<SeedPairGameEvents>}
 */
export class SeedPairGame extends Emitter {
  /** @type {Seeds | null} */
  seeds = null;
  /** The default client seed of the next pair, generated only after that pair's commitment has arrived. */
  generatedSeed = '';
  /** @type {{bets: Roll[], next: unknown}} Newest first. */
  history = { bets: [], next: null };
  /** Whether a roll or a rotation awaits its response. */
  isBusy = false;

  #accountKey = '';
  /** @type {PendingRequest | null} A request whose response was lost to a reload. */
  #interruptedRequest;
  #pendingRequestKey;
  #hasRolledInPause = false;
  #statistics;

  /** @param {GameDefinition} definition @param {Session} session @param {SessionStatistics} statistics */
  constructor(definition, session, statistics) {
    super();
    this.definition = definition;
    this.#pendingRequestKey = `pendingRequest:${definition.name}`;
    this.#interruptedRequest = sessionStore.get(this.#pendingRequestKey, null);
    this.session = session;
    this.#statistics = statistics;
    session.on('change', () => {
      if (this.#accountKey !== session.accountKey) this.#resetForAccount(session.accountKey);
      this.emit('change');
    });
    for (const type of /** @type {const} */ (['hello', 'paused']))
      session.on(type, () => (this.#hasRolledInPause = false));
    this.#accountKey = session.accountKey;
  }

  /** Some pauses stop only Crash. The server does not say which, but an accepted roll shows it. */
  get pauseReason() {
    return this.#hasRolledInPause ? null : this.session.pauseReason;
  }

  get isReady() {
    return this.seeds !== null && !this.isBusy && this.session.signedIn;
  }

  /** Fetches the seeds and the rolls. On failure the state is unchanged. */
  async refresh() {
    if (!this.session.signedIn) return;
    try {
      // An interrupted roll is recovered first, or the seeds' nonce would count it as another device's.
      if (this.#interruptedRequest) await this.#loadHistory().then(() => this.#fetchSeeds());
      else await Promise.all([this.#fetchSeeds(), this.#loadHistory()]);
    } catch (error) {
      console.warn(error);
    }
  }

  /**
   * Sends a bet. If the account has no seed pair, it first starts one with `generatedSeed`.
   * @param {Wager} wager
   */
  roll(wager) {
    return this.#runExclusive(async () => {
      if (!this.seeds?.commitment)
        await this.#sendRotation(/** @type {Seeds} */ (this.seeds), this.generatedSeed);
      const before = /** @type {Seeds} */ (this.seeds);
      this.emit('rolling');
      const message = { type: this.definition.requestType, ...wager };
      /** @type {Roll} */
      const response = await this.#sendSavedRequest(message, { before, wager });
      const { betId, record, stake, multiplier, payout, receipt } = response;
      const roll = { betId, record, ...pickMembers(response, wager), stake, multiplier, payout, receipt };
      this.#hasRolledInPause = this.session.pauseReason !== null;
      this.#statistics.addProfit(payout - stake);
      this.#setHistory([roll, ...this.history.bets], this.history.next);
      this.emit('rolled', { before, wager, roll });
      if (record.commitment === this.seeds?.commitment)
        this.seeds = { ...this.seeds, nonce: record.nonce + 1 };
      if (record.commitment !== this.seeds?.commitment || this.history.bets.length > MAX_CACHED_ROLLS)
        this.refresh();
    });
  }

  /**
   * Reveals the current seed, and starts the next.
   * @param {Seeds} displayedSeeds What the player was shown.
   * @param {string} clientSeed
   */
  rotateSeeds(displayedSeeds, clientSeed) {
    return this.#runExclusive(() => this.#sendRotation(displayedSeeds, clientSeed));
  }

  /** @param {unknown} [before] The cursor. @returns {Promise<{bets: Roll[], next: unknown}>} */
  fetchHistoryPage(before = null) {
    return this.session.fetchPage(`api/me/${this.definition.name}/bets`, PAGE_SIZE, before);
  }

  /** @param {Seeds} before @param {string} clientSeed */
  async #sendRotation(before, clientSeed) {
    this.emit('rotating');
    // A client seed protects only against a server seed whose commitment was seen first.
    if ((await this.#fetchSeeds()).nextCommitment !== before.nextCommitment)
      throw new InputError(t('seeds.changed'));
    /** @type {Seeds} */
    const after = await this.#sendSavedRequest({ type: 'diceRotate', clientSeed }, { before, clientSeed });
    this.emit('rotated', { before, clientSeed, after });
    localStore.set(LAST_ROTATION_KEY, after.commitment);
    this.#setSeeds(after);
    if (after.commitment !== before.nextCommitment) throw new InputError(t('seeds.changed'));
  }

  /**
   * Saves what is requested until the response arrives, so that a reloaded page recognizes the result.
   * @param {Message} message
   * @param {Omit<PendingRequest, 'accountKey'>} request
   */
  async #sendSavedRequest(message, request) {
    this.#interruptedRequest = null;
    sessionStore.set(this.#pendingRequestKey, { accountKey: this.#accountKey, ...request });
    try {
      return await this.session.sendRequest(message);
    } finally {
      sessionStore.set(this.#pendingRequestKey, null);
    }
  }

  #clearInterruptedRequest() {
    this.#interruptedRequest = null;
    sessionStore.set(this.#pendingRequestKey, null);
  }

  /** @param {Roll[]} rolls */
  #recoverRoll(rolls) {
    const { accountKey, before, wager } = this.#interruptedRequest ?? {};
    if (!wager || !before || accountKey !== this.#accountKey) return;
    const roll = rolls.find(
      ({ record }) => record.commitment === before.commitment && record.nonce === before.nonce,
    );
    if (!roll) return;
    this.#clearInterruptedRequest();
    if (!containsMembers(roll, wager)) return;
    this.#statistics.addProfit(roll.payout - roll.stake);
    this.emit('rollRecovered', { before, wager, roll });
  }

  /** @param {Seeds} seeds */
  #recoverRotation({ commitment, clientSeed }) {
    const request = this.#interruptedRequest;
    if (!commitment || commitment !== request?.before.nextCommitment || clientSeed !== request.clientSeed)
      return;
    this.#clearInterruptedRequest();
    this.emit('rotationRecovered', { commitment, clientSeed });
  }

  /** @param {() => Promise<void>} task */
  async #runExclusive(task) {
    this.isBusy = true;
    this.emit('change');
    try {
      await task();
    } catch (error) {
      if (error instanceof ApiError && error.code === 'no_seed') await this.refresh();
      throw error;
    } finally {
      this.isBusy = false;
      this.emit('change');
    }
  }

  async #fetchSeeds() {
    return this.#setSeeds(await this.session.sendRequest({ type: 'diceShow' }));
  }

  /** @param {Seeds} seeds */
  #setSeeds(seeds) {
    if (seeds.nextCommitment !== this.seeds?.nextCommitment) this.generatedSeed = generateClientSeed();
    this.seeds = seeds;
    this.#recoverRotation(seeds);
    this.emit('seeds');
    this.emit('change');
    return seeds;
  }

  async #loadHistory() {
    const [accountKey, cached] = [this.#accountKey, new Set(this.history.bets)];
    const { bets, next } = await this.fetchHistoryPage();
    const addedDuringFetch = this.history.bets.filter((roll) => !cached.has(roll));
    if (accountKey !== this.#accountKey) return;
    this.#recoverRoll(bets);
    this.#setHistory([...addedDuringFetch, ...bets], next);
  }

  /**
   * Removes duplicates, since a roll can arrive both as a response and in a page.
   * @param {Roll[]} rolls
   * @param {unknown} next
   */
  #setHistory(rolls, next) {
    const bets = [...new Map(rolls.map((roll) => [roll.betId, roll])).values()];
    this.history = { bets: bets.sort((a, b) => b.betId - a.betId), next };
    this.emit('history');
  }

  /** @param {string} accountKey */
  #resetForAccount(accountKey) {
    this.#accountKey = accountKey;
    this.seeds = null;
    this.#setHistory([], null);
  }
}
