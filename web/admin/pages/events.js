import { createField, h } from '../../ui/dom.js';
import { fetchResource } from '../api-client.js';
import { createBadge, createCard, createPageButton, createTextTable } from '../components.js';
import { formatIdentifier, formatTime } from '../format.js';
import { createCsvButton, createFilterForm, createSelect } from '../forms.js';
import { renderEventDetail } from './event-detail.js';

const ACTORS = ['admin', 'player', 'server'];
const EVENT_KINDS = `
  accountFlagged adjustment chainCommitted chainRetired cosignatureLate cosignatureRefused cosignatureTimedOut
  cosignerSet diceSeedsLost holdReleased holdStarted largeDiceWin largeWins leaderElected notice pauseLifted
  pauseOrdered paused playerBlocked playerUnblocked protectionChanged realityCheckConfirmed recovered resumed
  roundInterrupted roundVoided saltSet settledCallDelivered started stopped switchoverOrdered tokensRevoked
  transfer walletCallRefused walletCallRetried walletCallSettled`
  .trim()
  .split(/\s+/);

/** @param {string} name @param {string} allLabel @param {string[]} values @param {string | null} selectedValue */
function createFilterSelect(name, allLabel, values, selectedValue) {
  const distinctValues = [...new Set([...values, selectedValue ?? ''])].filter(Boolean).sort();
  /** @type {[string, string][]} */
  const options = distinctValues.map((value) => [value, formatIdentifier(value)]);
  return createSelect(name, [['', allLabel], ...options], selectedValue);
}

/** @type {import('../page.js').Page} */
export async function renderEventsPage({ query }) {
  const filter = { actor: query.get('actor'), kind: query.get('kind'), playerId: query.get('playerId') };
  /** @type {{events: import('./event-detail.js').LogEvent[], next: number | null}} */
  const { events, next } = await fetchResource('events', { ...filter, before: query.get('before') });
  const rows = events.map((event) => [
    formatTime(event.at),
    createBadge(formatIdentifier(event.actor), event.actor === 'admin' ? 'warning' : ''),
    formatIdentifier(event.kind),
    renderEventDetail(event),
  ]);
  const kinds = [...EVENT_KINDS, ...events.map(({ kind }) => kind)];
  const filterForm = createFilterForm(
    'events',
    'Show',
    createField('By', createFilterSelect('actor', 'Anyone', ACTORS, filter.actor)),
    createField('Kind', createFilterSelect('kind', 'Any', kinds, filter.kind)),
    createField('Player id', h('input', { name: 'playerId', value: filter.playerId })),
  );
  return [
    filterForm,
    createCard(
      'Event log',
      [
        next != null && createPageButton('events', { ...filter, before: next }, 'Older'),
        createCsvButton('events.csv', filterForm),
      ],
      createTextTable(['Time (UTC)', 'By', 'Event', 'Detail'], rows, 'No events.'),
    ),
  ];
}
