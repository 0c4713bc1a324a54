// The hold, which is shown above every page until staff release it.

import { createButton, h, setChildren } from '../ui/dom.js';
import { fetchStatus, sendRequest } from './api-client.js';
import { formatTime } from './format.js';
import { createCheckbox, openConfirmation } from './forms.js';
import { startPolling } from './polling.js';
/** @import { Status } from './api-client.js' */
/** @import { PageContext, Reload } from './page.js' */

const POLL_INTERVAL_MS = 2000;

const RELEASES = [
  {
    dataIsCurrent: true,
    title: 'Release as current',
    effect:
      'Bets resume on the data as it is. If a later state of this data ever took bets, players may already know the next results.',
    confirmation: 'No snapshot, backup or copy has replaced newer data',
    notice: 'The hold is released. The data was confirmed as current.',
  },
  {
    dataIsCurrent: false,
    title: 'Release as stale',
    effect:
      'The chains and Dice seeds are retired and all sessions end, which cannot be undone. Bets then resume on a new chain.',
    confirmation: 'Balances, blocks, limits and exclusions are reconciled with our own records',
    notice: 'The hold is released. The chains and Dice seeds are retired, and all sessions have ended.',
  },
];

/** @param {(typeof RELEASES)[number]} release @param {number} since Identifies the hold. @param {Reload} reload */
const createReleaseButton = ({ dataIsCurrent, title, effect, confirmation, notice }, since, reload) =>
  createButton(title, () =>
    openConfirmation(
      title,
      effect,
      async () => {
        // With no hold the server does nothing and reports success, and a later hold needs its own answer.
        if ((await fetchStatus()).hold?.since !== since)
          return reload(
            'Nothing was changed: somebody else has released that hold. The log has their answer.',
          );
        /** @type {Status} */
        const { hold } = await sendRequest('POST', 'hold/release', { dataIsCurrent });
        await reload(hold ? 'The game is still on hold.' : notice);
      },
      createCheckbox(confirmation, { required: true }).element,
    ),
  );

/** @param {NonNullable<Status['hold']>} hold @param {Status['wallet']} wallet @param {Reload} reload */
const renderHold = ({ since, reason }, wallet, reload) => [
  h('h2', {}, `On hold since ${formatTime(since)} UTC`),
  h('p', {}, reason),
  h(
    'p',
    { class: 'hint' },
    wallet === 'seamless'
      ? 'No bets are taken. Cash-outs, cancels and wallet calls go on.'
      : 'No bets are taken, and only transfers and adjustments that are marked as reconciliation. Make those on a player’s page.',
  ),
  h('div', { class: 'buttons' }, ...RELEASES.map((release) => createReleaseButton(release, since, reload))),
];

/** @param {PageContext} context */
export function createHoldBanner({ status, signal, reload }) {
  const banner = h('section', { class: 'hold-banner card', 'aria-label': 'Hold', 'aria-live': 'polite' });
  let renderedJson = '';

  /** @param {Status} status */
  function update({ hold, wallet }) {
    if (renderedJson === JSON.stringify(hold)) return;
    renderedJson = JSON.stringify(hold);
    banner.hidden = !hold;
    setChildren(banner, ...(hold ? renderHold(hold, wallet, reload) : []));
  }

  update(status);
  // If a poll fails, the last known state stays.
  if (status.mode === 'real')
    startPolling(() => fetchStatus().then(update, () => {}), { intervalMs: POLL_INTERVAL_MS, signal });
  return banner;
}
