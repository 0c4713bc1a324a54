import { Emitter } from '../base/emitter.js';
import { ROOT_URL } from './http.js';
/** @import { Message } from './protocol.js' */

const VISIBLE_TICK_MS = 250;
const HIDDEN_TICK_MS = 2000;
const PING_INTERVAL_MS = 5000;
const HELLO_TIMEOUT_MS = 8000;

/**
 * Returns an exponential back-off, with jitter so that clients do not all reconnect at once.
 * @param {number} failureCount
 */
export const getBackoffMs = (failureCount) =>
  Math.min(15_000, 400 * 2 ** failureCount) * (0.5 + Math.random() / 2);

/** @typedef {{message: Message, change: void}} ConnectionEvents */

/**
 * A WebSocket that reconnects, measures latency, times out when the server is silent, and requests fewer
 * ticks while the tab is hidden.
 * @extends {Emitter<ConnectionEvents>}
 */
export class Connection extends Emitter {
  /** @type {number | null} The last round-trip time. */
  latencyMs = null;
  tickMs = VISIBLE_TICK_MS;
  /** Connection attempts since the last `pong`. */
  failureCount = 0;

  /** @type {WebSocket | null} */
  #activeSocket = null;
  /** @type {WebSocket | null} Opened, and waiting for `hello`. */
  #pendingSocket = null;
  /** @type {WebSocket | null} Replaced, but still open. */
  #replacedSocket = null;
  #isStopped = false;
  #retryTimer = 0;
  #pingSentAt = 0;
  #receivedSincePing = true;
  #clockOffsetMs = 0;

  get online() {
    return this.#activeSocket !== null;
  }

  /** The server's wall-clock time, since this device's may be wrong. */
  get serverTime() {
    return Date.now() + this.#clockOffsetMs;
  }

  start() {
    const reconnectIfNeeded = () => {
      if (!this.online || this.tickMs !== getDesiredTickMs()) this.#openSocket();
    };
    document.addEventListener('visibilitychange', reconnectIfNeeded);
    addEventListener('online', reconnectIfNeeded);
    setInterval(() => this.#checkLiveness(), PING_INTERVAL_MS);
    this.#openSocket();
  }

  /** Closes the sockets and disables reconnection. */
  stop() {
    this.#isStopped = true;
    for (const socket of [this.#pendingSocket, this.#activeSocket]) if (socket) this.#discardSocket(socket);
  }

  /** @param {Message} message Dropped while offline. */
  send(message) {
    this.#activeSocket?.send(JSON.stringify(message));
  }

  /**
   * Call this only after the new socket has signed in. Otherwise the player has no socket for a moment, and
   * the server applies the disconnect rule to their bets.
   */
  closeReplacedSocket() {
    this.#replacedSocket?.close();
    this.#replacedSocket = null;
  }

  #openSocket() {
    if (this.#pendingSocket || this.#isStopped) return;
    clearTimeout(this.#retryTimer);
    const tickMs = getDesiredTickMs();
    const socket = new WebSocket(new URL(`ws?tickMs=${tickMs}`, ROOT_URL).href.replace(/^http/, 'ws'));
    this.#pendingSocket = socket;
    setTimeout(() => socket === this.#pendingSocket && this.#discardSocket(socket), HELLO_TIMEOUT_MS);
    socket.onclose = () => this.#discardSocket(socket);
    socket.onmessage = ({ data }) => {
      if (socket === this.#pendingSocket) this.#activateSocket(socket, tickMs);
      if (socket === this.#activeSocket) this.#handleMessage(JSON.parse(data));
    };
  }

  /** @param {WebSocket} socket @param {number} tickMs */
  #activateSocket(socket, tickMs) {
    // If a replaced socket is still open, it is the signed-in one and must be retained.
    if (this.#replacedSocket) this.#activeSocket?.close();
    else this.#replacedSocket = this.#activeSocket;
    this.#activeSocket = socket;
    this.#pendingSocket = null;
    this.tickMs = tickMs;
    this.#sendPing();
    // The first round-trip time includes the page's start-up, so it is measured again after 1 s.
    setTimeout(() => socket === this.#activeSocket && this.#receivedSincePing && this.#sendPing(), 1000);
    this.emit('change');
    if (tickMs !== getDesiredTickMs()) this.#openSocket();
  }

  /** @param {Message} message */
  #handleMessage(message) {
    this.#receivedSincePing = true;
    if (message.serverTime) this.#clockOffsetMs = message.serverTime - Date.now();
    if (message.type !== 'pong') return this.emit('message', message);
    if (message.id !== String(this.#pingSentAt)) return;
    this.latencyMs = Math.round(performance.now() - this.#pingSentAt);
    this.failureCount = 0;
    this.emit('change');
  }

  #sendPing() {
    this.#receivedSincePing = false;
    this.#pingSentAt = performance.now();
    this.send({ type: 'ping', id: String(this.#pingSentAt) });
  }

  #checkLiveness() {
    if (!this.#activeSocket || performance.now() - this.#pingSentAt < PING_INTERVAL_MS / 2) return;
    if (this.#receivedSincePing) this.#sendPing();
    else this.#discardSocket(this.#activeSocket);
  }

  /** @param {WebSocket} socket */
  #discardSocket(socket) {
    socket.onclose = null;
    socket.close();
    if (socket === this.#pendingSocket) this.#pendingSocket = null;
    else if (socket === this.#activeSocket) this.#activeSocket = null;
    else return;
    if (this.online) return;
    this.closeReplacedSocket();
    this.latencyMs = null;
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.#openSocket(), getBackoffMs(this.failureCount++));
    this.emit('change');
  }
}

const getDesiredTickMs = () => (document.hidden ? HIDDEN_TICK_MS : VISIBLE_TICK_MS);
