/**
 * The server's flight time on this device's monotonic clock. Each tick gives an upper bound for the
 * take-off time, and the lowest bound is used. The curve is therefore monotonic, unaffected by jitter, and
 * never ahead of the server.
 */
export class FlightClock {
  #takeOffAt = Infinity;
  #maxElapsedMs = 0;

  /**
   * @param {number} elapsedMs As the server reported it.
   * @param {number} now
   * @param {number} intervalMs Between ticks. The clock runs on over one lost tick, and then stops.
   */
  sync(elapsedMs, now, intervalMs) {
    this.#takeOffAt = Math.min(this.#takeOffAt, now - elapsedMs);
    this.#maxElapsedMs = elapsedMs + 2 * intervalMs + 200;
  }

  /** @param {number} now */
  elapsedMs(now) {
    return Math.max(0, Math.min(now - this.#takeOffAt, this.#maxElapsedMs));
  }

  /** @param {number} now */
  isStalled(now) {
    return now - this.#takeOffAt > this.#maxElapsedMs;
  }
}
