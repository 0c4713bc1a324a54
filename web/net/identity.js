import { localStore } from '../base/storage.js';
import { fetchJson } from './http.js';
import { FrameSession } from './frame-session.js';
/** @import { Mode } from './protocol.js' */

/** The player's token. A guest's is shared by the browser's tabs; a real-money one belongs to this frame. */
export class Identity {
  /** @type {string | null} */
  token = null;
  frameSession = new FrameSession();
  /** @type {Promise<string> | null} */
  #guestRequest = null;

  /**
   * @param {Mode} mode
   * @returns {Promise<string | null>} `null` for a viewer, who cannot bet.
   */
  async getToken(mode) {
    if (mode === 'real') return (this.token = this.frameSession.token);
    this.token ??= localStore.get('token', /** @type {string | null} */ (null));
    if (this.token) return this.token;
    this.#guestRequest ??= fetchJson('api/guests', { method: 'POST' })
      .then((guest) => guest.token)
      .finally(() => (this.#guestRequest = null));
    this.saveToken(mode, await this.#guestRequest);
    return this.token;
  }

  /** @param {Mode} mode @param {string} token */
  saveToken(mode, token) {
    this.token = token;
    if (mode === 'real') this.frameSession.setToken(token);
    else localStore.set('token', token);
  }

  /** @param {Mode} mode Deletes a rejected token, but not a newer guest token that another tab stored. */
  discardToken(mode) {
    if (mode === 'real') this.frameSession.setToken(null);
    else if (localStore.get('token', this.token) === this.token) localStore.set('token', null);
    this.token = null;
  }
}
