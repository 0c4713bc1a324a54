import { computePreviousHash, deriveChainResult } from '../fair/chain-schemes.js';
import { formatNumber } from '../text/format.js';
import { t } from '../text/verify-texts.js';
import { createButton, createRow, createTable, h } from '../ui/dom.js';
import { formatCrashPoint } from './headline.js';
/** @import { ChainPosition } from '../fair/inspect/report.js' */

const FIRST_PAGE_SIZE = 10;
const PAGE_SIZE = 100;

/**
 * The games before one, newest first, down to the chain's first game where that is known.
 * @param {ChainPosition} position
 */
export async function* iterateEarlierGames({ scheme, hash, game: startGame }) {
  const { terminatingHash, firstGame } = scheme;
  for (let distance = 1; hash !== terminatingHash; distance++) {
    hash = await computePreviousHash(scheme, hash);
    const game = startGame === undefined ? undefined : startGame - distance;
    if (hash === terminatingHash || (game ?? firstGame) < firstGame) return;
    const derived = await deriveChainResult({ scheme, hash, game });
    yield { game, distance, hash, result: derived?.result ?? null };
  }
}

/** @param {ChainPosition} position @returns `null` for a chain's first game. */
export async function createEarlierGames(position) {
  const games = iterateEarlierGames(position);
  let next = await games.next();
  if (next.done) return null;
  const body = h('tbody');
  const moreButton = createButton(t('chain.more'), () => appendRows(PAGE_SIZE));

  /** @param {number} rowCount */
  async function appendRows(rowCount) {
    moreButton.disabled = true;
    for (; rowCount > 0 && !next.done; rowCount--, next = await games.next()) {
      const { game, distance, hash, result } = next.value;
      body.append(
        createRow([
          game === undefined ? `−${distance}` : formatNumber(game),
          result === null ? t('chain.unknown') : formatCrashPoint(result),
          h('code', {}, hash),
        ]),
      );
    }
    moreButton.disabled = false;
    moreButton.hidden = Boolean(next.done);
  }

  await appendRows(FIRST_PAGE_SIZE);
  return h(
    'div',
    { class: 'earlier-games stack' },
    h('h3', {}, t('chain.earlier')),
    position.scheme.formula === 'gfs' && h('p', { class: 'hint' }, t('chain.sharedSalt')),
    createTable([t('chain.game'), t('chain.result'), t('chain.hash')], body),
    moreButton,
  );
}
