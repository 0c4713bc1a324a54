import { getBackoffMs } from './connection.js';
import { ApiError } from './http.js';
/** @import { Message } from './protocol.js' */

const RESPONSE_TIMEOUT_MS = 3000;
/** Error codes after which the request is sent again. */
const RETRYABLE_CODES = new Set(['retry', 'rate_limited', 'overloaded']);

/**
 * @typedef {{message: Message, sent: number, timer: number, resolve: (response: Message) => void,
 *   reject: (error: ApiError) => void}} PendingRequest
 */

/** Repeats each request with the same id until it has a final response, so it takes effect at most once. */
export class RequestTracker {
  /** @type {Map<string | undefined, PendingRequest>} */
  #pending = new Map();
  #send;

  /**
   * `send` returns false if the message could not be sent.
   * @param {(message: Message) => boolean} send
   */
  constructor(send) {
    this.#send = send;
  }

  /**
   * @param {Message} request
   * @returns {Promise<Message>} Rejects with an `ApiError`.
   */
  sendRequest(request) {
    const id = Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join('-');
    return new Promise((resolve, reject) => {
      const pending = { message: { ...request, id }, sent: 0, timer: 0, resolve, reject };
      this.#pending.set(id, pending);
      this.#transmit(pending);
    });
  }

  resendAll() {
    for (const pending of this.#pending.values()) this.#transmit(pending);
  }

  /**
   * Rejects every pending request with `error`.
   * @param {ApiError} error
   */
  rejectAll(error) {
    for (const { timer, reject } of this.#pending.values()) {
      clearTimeout(timer);
      reject(error);
    }
    this.#pending.clear();
  }

  /**
   * @param {Message} response
   * @returns {boolean} True if it may be the replay of an earlier response, and therefore out of date.
   */
  handleResponse(response) {
    const pending = this.#pending.get(response.id);
    if (!pending) return response.id != null;
    clearTimeout(pending.timer);
    if (response.type === 'error' && RETRYABLE_CODES.has(response.code)) {
      pending.timer = setTimeout(() => this.#transmit(pending), getBackoffMs(pending.sent - 1));
      return false;
    }
    this.#pending.delete(response.id);
    if (response.type === 'error')
      pending.reject(new ApiError({ code: response.code, message: response.message }));
    else pending.resolve(response);
    return pending.sent > 1;
  }

  /** @param {PendingRequest} pending */
  #transmit(pending) {
    clearTimeout(pending.timer);
    if (this.#send(pending.message)) pending.sent += 1;
    pending.timer = setTimeout(() => this.#transmit(pending), RESPONSE_TIMEOUT_MS);
  }
}
