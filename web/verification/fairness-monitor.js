import { Emitter } from '../base/emitter.js';
import { localStore } from '../base/storage.js';
import { hasWebCrypto } from '../fair/crypto.js';
import { fetchJson } from '../net/http.js';
import { TrustStore } from './trust-store.js';

/**
 * @typedef {'form' | 'commitment' | 'link' | 'ancestry' | 'endpoint' | 'seal' | 'sequence' | 'takeOff'
 *   | 'cosignature' | 'receipts'} RoundCheckName
 * @typedef {'chain' | 'notice' | 'answer' | 'roll' | 'rotation' | 'seed' | 'lostSeed'} OtherCheckName
 * @typedef {{name: RoundCheckName | OtherCheckName, subject: string | number, evidence: unknown[]}} Failure
 *   This is the stored format, so the names cannot change.
 * @typedef {{change: void, failure: void, reset: void}} FairnessMonitorEvents
 */

const MAX_FAILURES = 20;

/**
 * Runs the checks of all games in order, and holds their failures and the server's keys and chains.
 * @extends {Emitter<FairnessMonitorEvents>}
 */
export class FairnessMonitor extends Emitter {
  trustStore = new TrustStore();
  /** @type {Failure[]} They survive a reload, until the player dismisses them. */
  failures = localStore.get('faults', []);
  /** @type {'insecure' | 'unsupported' | 'unreachable' | null} */
  incompleteReason = hasWebCrypto() ? null : 'insecure';
  /** @type {Promise<unknown>} Resolves when the tasks that are queued now have run. */
  queue = Promise.resolve();

  /** @param {() => Promise<unknown>} task If it rejects, the checks count as incomplete, not as failed. */
  enqueueTask(task) {
    if (!hasWebCrypto()) return;
    this.queue = this.queue
      .then(task)
      .catch((error) => {
        console.warn(error);
        this.incompleteReason = 'unreachable';
      })
      .then(() => this.emit('change'));
  }

  async refreshTrustStore() {
    for (const conflict of await this.trustStore.refresh(fetchJson)) this.reportFailure(conflict);
  }

  /** @param {Failure} failure */
  reportFailure(failure) {
    const isKnown = this.failures.some(
      ({ name, subject }) => name === failure.name && subject === failure.subject,
    );
    if (!isKnown && this.failures.length < MAX_FAILURES) this.failures.push(failure);
    localStore.set('faults', this.failures);
    this.emit('failure');
    this.emit('change');
  }

  /** Deletes the failures and all pinned data, so that the server counts as new. Crash's receipts stay. */
  reset() {
    this.failures = [];
    for (const key of ['faults', 'pairs', 'rolls']) localStore.set(key, null);
    this.trustStore.clear();
    this.emit('reset');
    this.enqueueTask(() => this.refreshTrustStore());
    this.emit('change');
  }
}
