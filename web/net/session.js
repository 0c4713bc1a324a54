import { Emitter } from '../base/emitter.js';
import { CurrencyFormat } from '../text/format.js';
import { describeError, t } from '../text/texts.js';
import { getBackoffMs, Connection } from './connection.js';
import { fetchJson, ApiError } from './http.js';
import { Identity } from './identity.js';
import { RequestTracker } from './request-tracker.js';
/** @import { Account, Message, Messages, Mode, Policy, Rules } from './protocol.js' */

/** Errors with which the server ends this socket's sign-in. */
const SIGN_OUT_CODES = ['bad_token', 'signed_out', 'too_many_sockets'];
const PHASE_MESSAGES = ['hello', 'waiting', 'closed', 'paused'];
const BALANCE_RETRY_MS = 10_000;

/** @typedef {Messages & {change: void, seedBetPlayed: void}} SessionEvents */

/**
 * The player's session, shared by all games: sign-in, balance and requests. Each server message is emitted
 * as an event of its type, and `change` follows every change of this object.
 * @extends {Emitter<SessionEvents>}
 */
export class Session extends Emitter {
  connection = new Connection();
  /** @type {Mode} */
  mode = 'play';
  /** @type {Rules | null} */
  rules = null;
  /** @type {Policy} The features that the operator has enabled. */
  policy = { autoplay: false, realityCheckMinutes: null, dice: false };
  /** @type {Omit<Account, 'bets'> | null} */
  account = null;
  /** Whether the current socket is authenticated. */
  signedIn = false;
  /** @type {string | null} Why signing in failed, as a text for the player. */
  signInError = null;
  /** Set by `too_many_sockets`. Signing in again automatically would only evict another socket. */
  evicted = false;
  /** @type {string | null} The server's reason, while the game is paused or on hold. */
  pauseReason = null;
  /** @type {() => object} More members for `auth`. */
  getAuthMembers = () => ({});

  #identity = new Identity();
  #requests = new RequestTracker((message) => {
    if (this.signedIn) this.connection.send(message);
    return this.signedIn;
  });
  #signInTimer = 0;
  #signInAttempts = 0;
  #balanceTimer = 0;

  start() {
    this.connection.on('message', (message) => this.#handleMessage(message));
    this.connection.on('change', () => {
      this.signedIn &&= this.connection.online;
      this.emit('change');
    });
    this.#identity.frameSession.watchNavigation(() => this.connection.stop());
    this.connection.start();
  }

  /** The account's currency or, for a viewer, the server's first. */
  get currency() {
    return this.account?.currency ?? Object.keys(this.rules?.currencies ?? {})[0] ?? '';
  }

  /** Identifies the account by player and currency. Empty for a viewer. */
  get accountKey() {
    return this.account ? `${this.account.playerId} ${this.account.currency}` : '';
  }

  /** The stake limits of that currency. */
  get limits() {
    return this.rules?.currencies[this.currency];
  }

  /** The block, time-out or exclusion that forbids betting, or `null`. */
  get restriction() {
    const { blocked, excludedUntil, timeOutUntil } = this.account?.protection ?? {};
    const now = this.connection.serverTime;
    if (excludedUntil && excludedUntil > now) return { code: 'excluded', until: excludedUntil };
    if (timeOutUntil && timeOutUntil > now) return { code: 'timed_out', until: timeOutUntil };
    return blocked ? { code: 'blocked', until: null } : null;
  }

  get canBet() {
    return this.account !== null && !this.restriction;
  }

  /** @param {string} [currency] */
  getCurrencyFormat(currency = this.currency) {
    return new CurrencyFormat(currency, this.rules?.currencies[currency]?.decimals ?? 0);
  }

  /**
   * @param {Message} request Repeated until it has a response.
   * @returns {Promise<any>} Rejects with an `ApiError`.
   */
  sendRequest(request) {
    return this.#requests.sendRequest(request);
  }

  /**
   * Calls an HTTP route as the player.
   * @param {string} path
   * @param {{method?: string, body?: unknown}} [options]
   */
  fetchJson(path, options) {
    return fetchJson(path, { ...options, token: this.#identity.token });
  }

  /**
   * Fetches a page of one of the player's lists. `before` is a cursor, or `null` for the first page.
   * @param {string} path
   * @param {number} limit
   * @param {unknown} before
   */
  fetchPage(path, limit, before) {
    return this.fetchJson(
      `${path}?limit=${limit}${before === null ? '' : `&before=${encodeURIComponent(String(before))}`}`,
    );
  }

  /**
   * Calls a route that returns the player's protection status, and stores that in `account`.
   * @param {'protection' | 'reality-check'} route
   * @param {{method?: string, body?: unknown}} [options]
   */
  async requestProtection(route, options) {
    const protection = await this.fetchJson(`api/me/${route}`, options);
    if (this.account) this.account.protection = protection;
    this.emit('change');
  }

  /** Signs in again after an eviction. */
  signInAgain() {
    this.evicted = false;
    this.#signIn();
  }

  /** Requests the account on the socket, so that the response is ordered with other messages. */
  refreshAccount() {
    const { token } = this.#identity;
    if (token && !this.evicted) this.connection.send({ type: 'auth', token, ...this.getAuthMembers() });
  }

  /** @param {Message} message */
  #handleMessage(message) {
    const { type } = message;
    const mayBeStale = this.#requests.handleResponse(message);
    if (type === 'hello' || type === 'waiting') this.rules = message.rules ?? this.rules;
    if (type === 'hello') this.#handleHello(/** @type {any} */ (message));
    const wasPausedFor = this.pauseReason;
    if (PHASE_MESSAGES.includes(type))
      this.pauseReason = type === 'paused' || message.phase === 'paused' ? (message.reason ?? '') : null;
    const isAccount = type === 'welcome' || type === 'account';
    if (isAccount) this.#setAccount(/** @type {any} */ (message));
    if (type === 'welcome') this.#handleWelcome(message.token);
    if (type === 'error' && SIGN_OUT_CODES.includes(message.code))
      this.#signOut(new ApiError({ code: message.code, message: message.message }));

    const hasBalance = typeof message.balance === 'number';
    if (mayBeStale && hasBalance) this.refreshAccount();
    else if (hasBalance && this.account) this.account.balance = message.balance;

    this.emit(/** @type {keyof Messages} */ (type), /** @type {any} */ (message));
    if (message.record?.profile === 'single-player') this.emit('seedBetPlayed');
    if (hasBalance || message.rules || isAccount || this.pauseReason !== wasPausedFor) this.emit('change');
  }

  /** @param {Account} account */
  #setAccount({ playerId, name, currency, balance, protection }) {
    this.account = { playerId, name, currency, balance, protection };
    clearTimeout(this.#balanceTimer);
    // Only `auth` makes the server query a seamless wallet again for an unknown balance.
    if (balance === null) this.#balanceTimer = setTimeout(() => this.refreshAccount(), BALANCE_RETRY_MS);
  }

  /** @param {Messages['hello']} hello */
  #handleHello({ mode, autoplay, realityCheckMinutes, dice }) {
    this.mode = mode;
    this.policy = { autoplay, realityCheckMinutes, dice };
    this.signedIn = false;
    this.#signIn();
  }

  async #signIn() {
    clearTimeout(this.#signInTimer);
    if (this.evicted) return this.connection.closeReplacedSocket();
    if (this.signedIn || !this.connection.online) return;
    this.#signInTimer = setTimeout(() => this.#signIn(), 2000 + getBackoffMs(this.#signInAttempts++));
    try {
      if (await this.#identity.getToken(this.mode)) return this.refreshAccount();
      clearTimeout(this.#signInTimer);
      this.signInError ??= t('error.unauthenticated');
    } catch (error) {
      this.signInError = describeError(error);
    }
    this.connection.closeReplacedSocket();
    this.emit('change');
  }

  /** @param {string} token */
  #handleWelcome(token) {
    this.#identity.saveToken(this.mode, token);
    if (this.signedIn) return;
    this.signedIn = true;
    this.signInError = null;
    this.#signInAttempts = 0;
    this.connection.closeReplacedSocket();
    this.#requests.resendAll();
  }

  /** @param {ApiError} error */
  #signOut(error) {
    this.evicted = error.code === 'too_many_sockets';
    const isBadLaunch = error.code === 'bad_token' && this.#identity.frameSession.isLaunchToken;
    if (!this.evicted) this.#identity.discardToken(this.mode);
    this.#requests.rejectAll(error);
    this.account = null;
    this.signedIn = false;
    if (this.mode === 'real' || this.evicted)
      this.signInError = isBadLaunch
        ? t('shell.badLaunchToken', { cause: error.message.replace(/\.$/, '') })
        : describeError(error);
    // Only the first rejection creates a new guest at once; later ones wait for the back-off timer.
    if (this.#signInAttempts <= 1) this.#signIn();
    this.emit('change');
  }
}
