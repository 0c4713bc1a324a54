import { fetchJson } from '../../../net/http.js';
import { formatNumber } from '../../../text/format.js';
import { t, translateOr } from '../../../text/texts.js';
import { h, createLinkButton, createRow } from '../../../ui/dom.js';
import { createPaginatedList } from '../../../ui/paginated-list.js';
import { createMultiplierBadge, createPlayerName } from './badges.js';
import { formatAmountCell, getBetHeadings } from './live-table.js';
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { Bet, TableRow } from '../../../net/protocol.js' */
/** @import { Child } from '../../../ui/dom.js' */

/** @typedef {TableRow & {round: number, multiplier: number}} Win */

/** @param {number} round @param {Child} label @param {(round: number) => void} openRound */
const createProofLink = (round, label, openRound) =>
  createLinkButton(label, () => openRound(round), t('recent.open', { round }));

/** @param {CrashGame} game @param {(round: number) => void} openRound */
export function createBetList({ session, betStore }, openRound) {
  /** @param {Bet} bet */
  function createBetRow({ round, currency, stake, multiplier, payout, by, open, cancelled }) {
    const number = open ? formatNumber(round) : createProofLink(round, formatNumber(round), openRound);
    const decidedBy = by !== null && by !== 'player' && h('small', {}, translateOr(`table.by.${by}`, by));
    const statusText = t(open ? 'table.open' : cancelled ? 'table.cancelled' : 'table.lost');
    const outcome = h('span', {}, multiplier ? createMultiplierBadge(multiplier) : statusText, decidedBy);
    const cells = [
      number,
      formatAmountCell(session, stake, currency),
      outcome,
      !open && formatAmountCell(session, payout, currency),
    ];
    return createRow(cells, multiplier ? 'won' : open ? '' : 'lost');
  }

  const headings = getBetHeadings().with(0, t('table.round'));
  const list = createPaginatedList(t('table.mine'), headings, t('table.noneOfMine'), async (cursor) => {
    if (!session.account) return { rows: new Map() };
    /** @type {{bets: Bet[], next: unknown}} */
    const { bets, next } = await session.fetchPage('api/me/bets', 30, cursor);
    return { rows: new Map(bets.map((bet) => [bet.betId, createBetRow(bet)])), next };
  });
  betStore.on('change', list.refresh);
  return list;
}

/** @param {CrashGame} game @param {(round: number) => void} openRound */
export function createTopWinsList({ session }, openRound) {
  /** @param {Win} win */
  const createWinRow = ({ round, name, currency, stake, multiplier, payout }) =>
    createRow([
      createProofLink(round, createPlayerName(name), openRound),
      formatAmountCell(session, stake, currency),
      createMultiplierBadge(multiplier),
      formatAmountCell(session, payout, currency),
    ]);

  const list = createPaginatedList(t('table.topWins'), getBetHeadings(), t('table.noWins'), async () => {
    // Payouts in different currencies cannot be compared. With no currency the server ranks by multiplier.
    const query = session.account ? `?currency=${encodeURIComponent(session.currency)}` : '';
    /** @type {{wins: Win[]}} */
    const { wins } = await fetchJson(`api/top-wins${query}`);
    return { rows: new Map(wins.map((win) => [win.round, createWinRow(win)])) };
  });
  session.on('closed', list.refresh);
  // A changed nickname and a first sign-in each end in `welcome`.
  session.on('welcome', list.refresh);
  return list;
}
