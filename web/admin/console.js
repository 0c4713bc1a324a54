import { createButton, createField, h, setChildren, setText } from '../ui/dom.js';
import { describeError, fetchStatus, hasToken, signIn, signOut } from './api-client.js';
import { createEmptyState } from './components.js';
import { createForm } from './forms.js';
import { createHoldBanner } from './hold-banner.js';
import { renderBetPage } from './pages/bet.js';
import { renderChainsPage } from './pages/chains.js';
import { renderClusterPage } from './pages/cluster.js';
import { renderEventsPage } from './pages/events.js';
import { renderFlagsPage } from './pages/flags.js';
import { renderLivePage } from './pages/live.js';
import { renderOutboxPage } from './pages/outbox.js';
import { renderPlayersPage } from './pages/players.js';
import { renderReportsPage } from './pages/reports.js';

/** @type {Record<string, [title: string, render: import('./page.js').Page]>} */
const PAGES = {
  live: ['Live', renderLivePage],
  reports: ['Reports', renderReportsPage],
  players: ['Players', renderPlayersPage],
  flags: ['Flags', renderFlagsPage],
  bet: ['Bets', renderBetPage],
  outbox: ['Outbox', renderOutboxPage],
  chains: ['Chains', renderChainsPage],
  cluster: ['Cluster', renderClusterPage],
  events: ['Log', renderEventsPage],
};

let pageController = new AbortController();

const createBrand = () => h('div', { class: 'brand' }, h('img', { src: 'icon.svg', alt: '' }), 'Console');

function renderSignIn() {
  const tokenInput = h('input', { type: 'password', required: true, autocomplete: 'current-password' });
  const form = createForm(
    'Sign in',
    () => signIn(tokenInput.value.trim()).then(() => renderRoute()),
    createField('Admin token', tokenInput),
    h(
      'p',
      { class: 'hint' },
      'It is in the file that admin.token_file names. This tab keeps it until it closes.',
    ),
  );
  setChildren(document.body, h('main', { class: 'sign-in card' }, createBrand(), form));
  tokenInput.focus();
}

/** The first is the default. @param {import('./api-client.js').Cluster | null} cluster */
const listPageNames = (cluster) =>
  cluster?.role === 'standby'
    ? ['cluster']
    : Object.keys(PAGES).filter((name) => name !== 'cluster' || cluster);

/** @param {string[]} pageNames @param {string} currentPage */
function createHeader(pageNames, currentPage) {
  const links = pageNames.map((name) =>
    h('a', { href: `#${name}`, 'aria-current': name === currentPage && 'page' }, PAGES[name][0]),
  );
  return h(
    'header',
    { class: 'page-header' },
    createBrand(),
    h('nav', {}, ...links),
    createButton('Sign out', signOut),
  );
}

/** @type {import('./page.js').Reload} */
async function renderRoute(notice) {
  pageController.abort();
  const { signal } = (pageController = new AbortController());
  if (!hasToken()) return renderSignIn();
  const [requestedPage, query] = location.hash.slice(1).split('?');
  const statusRequest = fetchStatus();
  const pageNames = listPageNames(
    await statusRequest.then(
      ({ cluster }) => cluster,
      () => null,
    ),
  );
  const pageName = pageNames.includes(requestedPage) ? requestedPage : pageNames[0];
  const [title, renderPage] = PAGES[pageName];
  const noticeElement = h('p', { class: 'action-notice', role: 'status' });
  const main = h('main', { class: 'console' }, h('h1', { class: 'visually-hidden' }, title), noticeElement);
  try {
    const context = {
      query: new URLSearchParams(query),
      status: await statusRequest,
      signal,
      reload: renderRoute,
    };
    main.append(createHoldBanner(context));
    setChildren(main, ...main.children, ...(await renderPage(context)));
  } catch (error) {
    main.append(h('div', { class: 'card', role: 'alert' }, createEmptyState(describeError(error))));
  }
  if (signal.aborted) return;
  document.title = `${title} · Crash console`;
  setChildren(document.body, createHeader(pageNames, pageName), main);
  if (!notice) return;
  setText(noticeElement, notice);
  noticeElement.scrollIntoView({ block: 'nearest' });
}

addEventListener('hashchange', () => renderRoute());
renderRoute();
