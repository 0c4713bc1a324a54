import { formatNumber } from '../../../text/format.js';
import { t } from '../../../text/texts.js';
import { createDescriptionList, setChildren, h, createRow, setText, createTable } from '../../../ui/dom.js';
import { createMultiplierBadge, createPlayerName } from './badges.js';
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { TableRow } from '../../../net/protocol.js' */
/** @import { Session } from '../../../net/session.js' */

/**
 * Includes the currency code only if it differs from the player's.
 * @param {Session} session
 * @param {number} units
 * @param {string} currency
 */
export function formatAmountCell(session, units, currency) {
  const currencyFormat = session.getCurrencyFormat(currency);
  const amount = currencyFormat.formatAmount(units);
  // A breaking space, so that the code can wrap in a narrow cell.
  return currency === session.currency ? amount : `${amount} ${currency}`;
}

export const getBetHeadings = () => [
  t('table.player'),
  t('table.stake'),
  t('table.cashOut'),
  t('table.payout'),
];

/**
 * Creates this round's totals, largest stakes and latest cash-outs. The server bounds all three, so the
 * rendering cost does not depend on the number of players.
 * @param {CrashGame} game
 */
export function createLiveTable({ round, session }) {
  const [players, staked, paid, progress] = [h('span'), h('span'), h('span'), h('p', { class: 'hint' })];
  const [largestStakes, latest] = [h('div'), h('tbody')];
  const meter = h('i');
  const empty = h('p', { class: 'empty' }, t('table.noBets'));

  const latestSection = h(
    'section',
    {},
    h('h2', {}, t('table.latest')),
    createTable(getBetHeadings(), latest, 'headless'),
  );

  /** @param {TableRow} bet */
  function createBetRow({ name, currency, stake, multiplier, payout }) {
    const lost = round.record?.round === round.table?.round && t('table.lost');
    const outcome = multiplier
      ? [createMultiplierBadge(multiplier), formatAmountCell(session, payout, currency)]
      : [lost, null];
    return createRow(
      [createPlayerName(name), formatAmountCell(session, stake, currency), ...outcome],
      multiplier ? 'won' : lost ? 'lost' : '',
    );
  }

  /**
   * Creates one ranking for each currency, with the player's first.
   * @param {TableRow[]} bets
   */
  function createLargestStakes(bets) {
    const currencies = new Set([session.currency, ...bets.map((bet) => bet.currency)]);
    return [...currencies].map((currency) => {
      const rows = bets.filter((bet) => bet.currency === currency).map(createBetRow);
      const heading = currencies.size > 1 ? t('table.largestIn', { currency }) : t('table.largest');
      return (
        rows.length > 0 &&
        h('section', {}, h('h2', {}, heading), createTable(getBetHeadings(), h('tbody', {}, ...rows)))
      );
    });
  }

  function render() {
    const { bets = 0, cashedOut = 0, totals = [] } = round.table ?? {};
    const sums = totals.length > 0 ? totals : [{ currency: session.currency, staked: 0, paid: 0 }];
    setText(players, formatNumber(round.table?.players ?? 0));
    setText(staked, sums.map((sum) => formatAmountCell(session, sum.staked, sum.currency)).join('\n'));
    setText(paid, sums.map((sum) => formatAmountCell(session, sum.paid, sum.currency)).join('\n'));
    setText(progress, t('table.progress', { cashedOut: formatNumber(cashedOut), bets: formatNumber(bets) }));
    meter.style.transform = `scaleX(${bets && cashedOut / bets})`;
    setChildren(largestStakes, ...createLargestStakes(round.table?.top ?? []));
    setChildren(latest, ...(round.table?.latest ?? []).map(createBetRow));
    empty.hidden = bets > 0;

    latestSection.hidden = !latest.firstChild;
  }

  round.on('table', render);
  round.on('phase', render);
  session.on('welcome', render);
  render();
  const totals = createDescriptionList(
    [
      [t('table.players'), players],
      [t('table.staked'), staked],
      [t('table.paid'), paid],
    ],
    'totals',
  );
  return h(
    'div',
    { class: 'live' },
    totals,
    h('div', { class: 'meter' }, meter),
    progress,
    empty,
    largestStakes,
    latestSection,
  );
}
