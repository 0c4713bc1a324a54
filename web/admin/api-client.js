import { sessionStore } from '../base/storage.js';
import { ApiError, fetchJson, ROOT_URL } from '../net/http.js';
import { CurrencyFormat } from '../text/format.js';
import { downloadBlob } from '../ui/dom.js';

/**
 * @typedef {object} ClusterNode
 * @property {string} name
 * @property {'leader' | 'standby'} role
 * @property {string} version
 * @property {boolean} isCaughtUp
 * @property {number} lagEntries
 * @property {number} lastSeenMs
 */

/**
 * @typedef {object} Cluster
 * @property {string} node
 * @property {'leader' | 'standby'} role
 * @property {number} epoch
 * @property {number} appliedIndex
 * @property {number} logFormat
 * @property {boolean} hasSynchronousStandby
 * @property {string | null} error
 * @property {ClusterNode[]} nodes
 */

/**
 * @typedef {object} Status A standby has only `version`, `ready`, `reason` and `cluster`.
 * @property {Cluster | null} cluster
 * @property {'play' | 'real'} mode
 * @property {'transfer' | 'seamless'} wallet
 * @property {string} version
 * @property {number} startedAt
 * @property {boolean} ready
 * @property {string | null} reason
 * @property {'waiting' | 'delayed' | 'flying' | 'closed' | 'paused'} phase
 * @property {number | null} round
 * @property {{reason: string, since: number} | null} pause
 * @property {{cause: string, since: number, reason: string} | null} hold
 * @property {number} sockets
 * @property {number} linksLeft
 * @property {number} flaggedAccounts
 * @property {Record<string, number>} decimals Of every currency that was ever offered.
 */

const TOKEN_STORAGE_KEY = 'admin-token';
/** @type {Status['decimals']} */
let decimalsByCurrency = {};

const getToken = () => sessionStore.get(TOKEN_STORAGE_KEY, '');

export const hasToken = () => getToken() !== '';

/** @param {string} token */
export async function signIn(token) {
  await fetchJson('api/status', { token });
  sessionStore.set(TOKEN_STORAGE_KEY, token);
}

export function signOut() {
  sessionStore.set(TOKEN_STORAGE_KEY, '');
  location.reload();
}

/** @param {string} path @param {Record<string, unknown>} [query] Empty values are omitted. */
export function appendQuery(path, query = {}) {
  const parameters = Object.entries(query).filter(([, value]) => value != null && value !== '');
  return parameters.length
    ? `${path}?${new URLSearchParams(parameters.map(([name, value]) => [name, String(value)]))}`
    : path;
}

/** @param {string} method @param {string} path Under `/api`. @param {unknown} [body] @param {number} [timeoutMs] */
export function sendRequest(method, path, body, timeoutMs) {
  return fetchJson(`api/${path}`, { method, body, timeoutMs, token: getToken() }).catch((error) => {
    if (error instanceof ApiError && error.code === 'bad_token') signOut();
    throw error;
  });
}

/** @param {string} path @param {Record<string, unknown>} [query] */
export const fetchResource = (path, query) => sendRequest('GET', appendQuery(path, query));

/** @param {string} playerId */
export const getPlayerPath = (playerId) => `players/${encodeURIComponent(playerId)}`;

/** @returns {Promise<Status>} */
export async function fetchStatus() {
  const status = await fetchResource('status');
  decimalsByCurrency = status.decimals ?? decimalsByCurrency;
  return status;
}

/** @param {string} currency */
export const getCurrencyFormat = (currency) =>
  new CurrencyFormat(currency, decimalsByCurrency[currency] ?? 0);

/** A plain link cannot carry the token. @param {string} path @param {Record<string, unknown>} query */
export async function downloadFile(path, query) {
  const headers = { authorization: `Bearer ${getToken()}` };
  const response = await fetch(new URL(appendQuery(`api/${path}`, query), ROOT_URL), { headers });
  if (!response.ok) throw new ApiError(await response.json());
  const fileName = /filename="(.+)"/.exec(response.headers.get('content-disposition') ?? '')?.[1];
  downloadBlob(fileName ?? path, await response.blob());
}

/** @param {unknown} error */
export function describeError(error) {
  const isNetworkError =
    error instanceof TypeError || error instanceof DOMException || !(error instanceof Error);
  return isNetworkError
    ? 'The server does not answer.'
    : `${error.message.charAt(0).toUpperCase()}${error.message.slice(1)}`;
}
