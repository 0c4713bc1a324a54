/** @returns {() => number} A generator of values in [0, 1) that depend only on `seed`. */
export function createRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Virtual time. Tasks run in the order of their due time, and then of their creation. */
export class Scheduler {
  now = 0;
  #tasks = new Map();
  #lastId = 0;

  /** `owner` names a group of tasks for `cancelAll`. */
  schedule(owner, delayMs, callback) {
    this.#tasks.set(++this.#lastId, { owner, dueAt: this.now + delayMs, callback });
    return this.#lastId;
  }

  cancel(id) {
    this.#tasks.delete(id);
  }

  cancelAll(owner) {
    for (const [id, task] of this.#tasks) if (task.owner === owner) this.#tasks.delete(id);
  }

  async runUntil(endMs) {
    while (this.now < endMs && this.#tasks.size > 0) {
      const [id, task] = this.#tasks.entries().reduce((a, b) => (b[1].dueAt < a[1].dueAt ? b : a));
      this.#tasks.delete(id);
      this.now = task.dueAt;
      task.callback();
      await new Promise(setImmediate);
    }
  }
}
