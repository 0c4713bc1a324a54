import { sessionStore } from '../base/storage.js';

/** @typedef {{launchToken: string | null, token: string | null}} SavedSession */

const MAX_SAVED_SESSIONS = 8;

/**
 * The real-money token of this frame or tab. All frames of a tab share `sessionStorage`, so the token is
 * saved in `history.state`, which survives a reload and is empty in a new frame.
 */
export class FrameSession {
  /** @type {SavedSession} */
  #session;

  constructor() {
    const launchToken = readLaunchToken();
    this.#session = launchToken === null ? loadResumableSession() : findSession(launchToken);
    this.#saveHistoryEntry();
    // Marks the stored `token` as owned by a history entry, so no other frame adopts it.
    sessionStore.set('sessions', loadSessions());
    if (this.token) sessionStore.set('token', this.token);
  }

  get token() {
    return this.#session.token;
  }

  /** Whether `token` came from the URL and has not been exchanged for a session token. */
  get isLaunchToken() {
    return this.token !== null && this.token === this.#session.launchToken;
  }

  /** @param {string | null} token */
  setToken(token) {
    if (token === this.token) return;
    const { launchToken } = this.#session;
    this.#session = { launchToken, token };
    const others = loadSessions().filter((session) => session.launchToken !== launchToken);
    sessionStore.set('sessions', (token ? [...others, this.#session] : others).slice(-MAX_SAVED_SESSIONS));
    sessionStore.set('token', token);
    // A token that is still in the URL belongs to the page load that is about to replace this one.
    if (readLaunchToken() === null) this.#saveHistoryEntry();
  }

  /**
   * Reloads the page when the fragment gets another player's token, which by itself loads no new page.
   * @param {() => void} beforeReload
   */
  watchNavigation(beforeReload) {
    addEventListener('hashchange', () => {
      const launchToken = readLaunchToken();
      // A reload is a disconnect, which would end the open bets of a player who only got a newer token.
      if (launchToken === null || this.#isSignedInAs(launchToken)) return this.#saveHistoryEntry();
      beforeReload();
      location.reload();
    });
    // The history can lead back to an entry, or a cached page, of a player whom a later launch replaced.
    addEventListener('popstate', () => readLaunchToken() === null && this.#saveHistoryEntry());
    addEventListener('pageshow', ({ persisted }) => {
      if (!persisted || !this.#session.launchToken || sessionStore.get('token', null) === this.token) return;
      beforeReload();
      history.replaceState(null, '');
      location.reload();
    });
  }

  /** @param {string} launchToken */
  #isSignedInAs(launchToken) {
    const subject = readSubject(launchToken);
    const hasSession = this.token !== null && !this.isLaunchToken;
    return hasSession && subject !== null && subject === readSubject(this.#session.launchToken ?? '');
  }

  /** Also removes the token from the URL, where it would reach bookmarks and shared links. */
  #saveHistoryEntry() {
    const url = new URL(location.href);
    for (const part of /** @type {const} */ (['search', 'hash'])) {
      const parameters = new URLSearchParams(url[part].slice(1));
      if (!parameters.has('token')) continue;
      parameters.delete('token');
      url[part] = parameters.toString();
    }
    history.replaceState({ session: this.#session }, '', url);
  }
}

function readLaunchToken() {
  const [fromFragment, fromQuery] = [location.hash, location.search].map((part) =>
    new URLSearchParams(part.slice(1)).get('token'),
  );
  return fromFragment ?? fromQuery;
}

/** @returns {SavedSession[]} */
const loadSessions = () => sessionStore.get('sessions', []);

/**
 * A launch token can be exchanged for only 60 s, but the embedding page may load it again later.
 * @param {string} launchToken
 */
const findSession = (launchToken) =>
  loadSessions().find((session) => session.launchToken === launchToken) ?? {
    launchToken,
    token: launchToken || null,
  };

/** @returns {SavedSession} The session to resume when the URL has no token. */
function loadResumableSession() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType('navigation')
  );
  const isReload = navigation?.type === 'reload';
  const lastToken = sessionStore.get('token', null);
  /** @type {SavedSession | undefined} */
  const saved = history.state?.session;
  // The Back button must not return to a player whom a later launch has replaced.
  if (saved && (isReload || (navigation?.type === 'back_forward' && saved.token === lastToken))) return saved;
  // Earlier versions stored `token` alone, with no `sessions` and no history state.
  const isUpgrade = isReload && sessionStore.get('sessions', null) === null;
  return { launchToken: null, token: isUpgrade ? lastToken : null };
}

/** @param {string} launchToken Returns the account that it names, unverified, or `null` if it is no JWT. */
function readSubject(launchToken) {
  try {
    const payload = launchToken.split('.')[1].replaceAll('-', '+').replaceAll('_', '/');
    const { iss, sub, currency } = JSON.parse(atob(payload));
    return JSON.stringify([iss, sub, currency]);
  } catch {
    return null;
  }
}
