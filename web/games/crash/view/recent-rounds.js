import { t } from '../../../text/texts.js';
import { openDialog } from '../../../ui/dialog.js';
import { setChildren, h, createIconButton } from '../../../ui/dom.js';
import { createMultiplierBadge } from './badges.js';
/** @import { Round } from '../model/round.js' */
/** @import { RoundRecord } from '../../../net/protocol.js' */

const STRIP_LENGTH = 18;

/**
 * Creates the strip of recent crash points. Each opens its round's proof.
 * @param {Round} round
 * @param {(round: number) => void} openRound
 */
export function createRecentRounds(round, openRound) {
  /** @param {RoundRecord} record */
  function createRoundBadge({ round, result }) {
    const button = createMultiplierBadge(result, 'button');
    button.title = t('recent.open', { round });
    button.dataset.round = String(round);
    button.addEventListener('click', () => openRound(round));
    return button;
  }

  const emptyText = h('p', { class: 'hint' }, t('recent.none'));
  const strip = h('div', { class: 'strip' }, emptyText);
  let newestRound = 0;
  round.on('recent', () => {
    const records = round.recentRecords.slice(0, STRIP_LENGTH);
    const isSingleAddition =
      records.length > 1 && records[1].round === newestRound && strip.children.length >= records.length - 1;
    // Prepending one badge preserves the keyboard focus on the others.
    if (isSingleAddition) strip.prepend(createRoundBadge(records[0]));
    else setChildren(strip, ...records.map(createRoundBadge), records.length === 0 && emptyText);
    strip.children[STRIP_LENGTH]?.remove();
    newestRound = records[0]?.round;
  });

  const showAll = () =>
    openDialog(
      t('recent.title'),
      h('p', { class: 'hint' }, t('recent.hint')),
      h('div', { class: 'badge-grid' }, ...round.recentRecords.map(createRoundBadge)),
    );
  return h(
    'section',
    { class: 'recent', 'aria-label': t('recent.title') },
    strip,
    createIconButton('history', t('recent.title'), showAll),
  );
}
