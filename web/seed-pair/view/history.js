import { formatDateTime, formatNumber } from '../../text/format.js';
import { t } from '../../text/seed-pair-texts.js';
import { setChildren, h, createLinkButton, createRow } from '../../ui/dom.js';
import { createPaginatedList } from '../../ui/paginated-list.js';
import { createIcon } from '../../ui/icons.js';
import { createLocalPairFilter } from '../verification/local-history.js';
import { abbreviateCommitment } from '../verification/seed-pair-verifier.js';
/** @import { Roll, Seed } from '../../net/protocol.js' */
/** @import { SeedPairGame } from '../model/seed-pair-game.js' */

const STRIP_LENGTH = 18;
const SEEDS_PER_PAGE = 30;

/**
 * A win has an icon, so that it is not indicated by colour alone.
 * @param {SeedPairGame} game
 * @param {Roll} roll
 * @param {boolean} isLocal Whether this browser chose its pair.
 * @param {(roll: Roll) => void} openRoll
 */
function createRollBadge(game, roll, isLocal, openRoll) {
  const won = roll.payout > 0;
  const actionText = t(won ? 'rolls.openWon' : 'rolls.openLost');
  const attributes = {
    type: 'button',
    class: `result-badge ${won ? 'win' : 'loss'}${isLocal ? '' : ' foreign'}`,
    title: isLocal ? actionText : `${t('rolls.foreign')} ${actionText}`,
    onclick: () => openRoll(roll),
  };
  return h(
    'button',
    attributes,
    !isLocal && createIcon('warning'),
    won && createIcon('check'),
    game.definition.formatResult(roll.record.result),
  );
}

/** @param {SeedPairGame} game @param {(roll: Roll) => void} openRoll */
export function createRecentRolls(game, openRoll) {
  const strip = h('div', { class: 'strip' });
  /** @type {string | null} */
  let renderedIds = null;
  function render() {
    const rolls = game.history.bets.slice(0, STRIP_LENGTH);
    const ids = rolls.map((roll) => roll.betId).join();
    if (ids === renderedIds) return;
    renderedIds = ids;
    const isLocal = createLocalPairFilter();
    setChildren(
      strip,
      ...rolls.map((roll) => createRollBadge(game, roll, isLocal(roll.record), openRoll)),
      !ids && h('p', { class: 'hint' }, t('rolls.noRolls')),
    );
  }
  game.on('history', render);
  render();
  return h('section', { class: 'recent', 'aria-label': t('rolls.recent') }, strip);
}

/** @param {SeedPairGame} game @param {(roll: Roll) => void} openRoll */
export function createRollList(game, openRoll) {
  /** @param {Roll} roll @param {boolean} isLocal */
  function createRollRow(roll, isLocal) {
    const currencyFormat = game.session.getCurrencyFormat();
    const cells = [
      game.definition.describeWager(roll),
      currencyFormat.formatAmount(roll.stake),
      createRollBadge(game, roll, isLocal, openRoll),
      currencyFormat.formatAmount(roll.payout),
    ];
    return createRow(cells, roll.payout > 0 ? 'won' : 'lost');
  }

  const headings = [t('rolls.target'), t('table.stake'), t('rolls.result'), t('table.payout')];
  const list = createPaginatedList(t('rolls.myRolls'), headings, t('rolls.noRolls'), async (cursor) => {
    const { bets, next } = cursor === null ? game.history : await game.fetchHistoryPage(cursor);
    const isLocal = createLocalPairFilter();
    return {
      rows: new Map(bets.map((roll) => [roll.betId, createRollRow(roll, isLocal(roll.record))])),
      next,
    };
  });
  game.on('history', list.refresh);
  return list;
}

/** @param {SeedPairGame} game @param {(commitment: string) => void} openSeed */
export function createSeedList(game, openSeed) {
  /** @param {Seed} seed */
  const createSeedRow = ({ commitment, startedAt, betCount, status }) =>
    createRow([
      createLinkButton(
        h('code', {}, abbreviateCommitment(commitment)),
        () => openSeed(commitment),
        t('seeds.open'),
      ),
      h('span', {}, t(`seeds.status.${status}`), h('small', {}, formatDateTime(startedAt))),
      formatNumber(betCount),
    ]);

  const headings = [t('seeds.seed'), t('seeds.status'), t('seeds.rolls')];
  const list = createPaginatedList(t('seeds.mine'), headings, t('seeds.none'), async (cursor) => {
    if (!game.session.account) return { rows: new Map() };
    /** @type {{seeds: Seed[], next: unknown}} */
    const { seeds, next } = await game.session.fetchPage('api/me/dice/seeds', SEEDS_PER_PAGE, cursor);
    return { rows: new Map(seeds.map((seed) => [seed.commitment, createSeedRow(seed)])), next };
  });
  game.on('rotated', list.refresh);
  game.on('history', list.refresh);
  return list;
}
