import { createField, h } from '../../ui/dom.js';
import { fetchResource } from '../api-client.js';
import { createCard, createDataTable, createPageButton, createPlayerLink } from '../components.js';
import { formatTime } from '../format.js';
import { createFilterForm } from '../forms.js';
import { renderAccountPage } from './account.js';

/** A player can be excluded or paid before their first visit, or after a restore lost their account.
 * @param {string} playerId @param {string[]} currencies */
const createNewAccountLinks = (playerId, currencies) =>
  h(
    'div',
    { class: 'buttons inline' },
    h('span', { class: 'hint' }, 'Open this exact id anyway, in'),
    ...currencies.map((currency) => createPageButton('players', { playerId, currency }, currency)),
  );

/** @type {import('../page.js').Page} */
export async function renderPlayersPage(context) {
  const { query, status } = context;
  if (query.has('playerId')) return renderAccountPage(context);
  const search = query.get('search')?.trim();
  /** @type {{accounts: {playerId: string, currency: string, name: string | null, createdAt: number}[]}} */
  const { accounts } = await fetchResource('accounts', { search });
  const rows = accounts.map((account) => [
    createPlayerLink(account),
    h('bdi', {}, account.name ?? '–'),
    account.currency,
    formatTime(account.createdAt),
  ]);
  const searchField = createField(
    'Start of a player id or name',
    h('input', { name: 'search', value: search }),
  );
  const isUnknownId = status.mode === 'real' && !accounts.some(({ playerId }) => playerId === search);
  return [
    createFilterForm('players', 'Search', searchField),
    createCard(
      search ? 'First matches' : 'Newest accounts',
      [],
      createDataTable(['Player', 'Name', 'Currency', 'Opened (UTC)'], rows, 'No accounts.'),
    ),
    search && isUnknownId && createNewAccountLinks(search, Object.keys(status.decimals)),
  ];
}
