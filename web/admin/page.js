// The contract between the router and the pages.

/**
 * @typedef {object} PageContext
 * @property {URLSearchParams} query
 * @property {import('./api-client.js').Status} status
 * @property {AbortSignal} signal Aborted when another page replaces this one.
 * @property {Reload} reload
 */

/** @typedef {(notice?: string) => Promise<void>} Reload Renders the page again, with `notice` above it. */
/** @typedef {(context: PageContext) => Promise<import('../ui/dom.js').Child[]>} Page */
/** @typedef {{playerId: string, currency: string}} Account */

export {};
