import { fetchResource } from '../api-client.js';
import { createCard, createPageButton } from '../components.js';
import { createPolledView } from '../polling.js';
import { createCallTable } from '../wallet-calls.js';

const POLL_INTERVAL_MS = 2000;

/** @type {import('../page.js').Page} */
export async function renderOutboxPage({ query, signal, reload }) {
  const view = await createPolledView(
    () => fetchResource('outbox', { after: query.get('after') }),
    ({ calls, next }) => [
      createCard(
        'Unsettled wallet calls',
        [
          query.has('after') && createPageButton('outbox', {}, 'First'),
          next != null && createPageButton('outbox', { after: next }, 'Next'),
        ],
        createCallTable(calls, reload),
      ),
    ],
    { intervalMs: POLL_INTERVAL_MS, signal },
  );
  return [view];
}
