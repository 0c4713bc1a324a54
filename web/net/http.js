/** The server's root URL, including any path prefix. */
export const ROOT_URL = new URL('..', import.meta.url);

const TIMEOUT_MS = 15_000;

/** An error response from the server, with its stable `code`. */
export class ApiError extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * Calls a JSON route.
 * @param {string} path Relative to the server's root.
 * @param {{method?: string, token?: string | null, body?: unknown, timeoutMs?: number}} [options]
 * @returns {Promise<any>}
 * @throws {ApiError} Other errors mean that no response arrived.
 */
export async function fetchJson(path, { method, token, body, timeoutMs = TIMEOUT_MS } = {}) {
  const headers = new Headers();
  if (token) headers.set('authorization', `Bearer ${token}`);
  if (body) headers.set('content-type', 'application/json');
  const signal = AbortSignal.timeout(timeoutMs);
  // Revalidated, because a cached round may come from a data directory that has since been replaced.
  const response = await fetch(new URL(path, ROOT_URL), {
    cache: 'no-cache',
    method,
    headers,
    signal,
    body: JSON.stringify(body),
  });
  const responseBody = await response.json();
  if (!response.ok) throw new ApiError(responseBody);
  return responseBody;
}

/**
 * Like `fetchJson`, but returns `null` for `not_found`.
 * @param {string} path
 */
export const fetchJsonOrNull = (path) => nullIfNotFound(fetchJson(path));

/** @param {Promise<any>} request */
export function nullIfNotFound(request) {
  return request.catch((error) => {
    if (error instanceof ApiError && error.code === 'not_found') return null;
    throw error;
  });
}
