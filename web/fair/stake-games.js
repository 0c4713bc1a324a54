// Stake's seed-pair games. They use the floats of GFS/1.0, and three of them map these differently.

import { GAMES } from './games.js';
/** @import { SeedGame } from './games.js' */

/** Each float removes one of the remaining items. @param {number} firstNumber @param {number} itemCount */
const defineDraw = (firstNumber, itemCount) => ({
  countFloats: (/** @type {number} */ drawCount) => drawCount,
  mapFloats(/** @type {number[]} */ floats) {
    const remaining = Array.from({ length: itemCount }, (_, index) => firstNumber + index);
    return floats.flatMap((float) => remaining.splice(Math.floor(float * remaining.length), 1));
  },
});

/** @type {Record<string, SeedGame>} Its card games are absent: their formula is not confirmed. */
export const STAKE_GAMES = {
  dice: GAMES.dice,
  limbo: {
    ...GAMES.limbo,
    mapFloats: ([f], edge) =>
      Math.max(1, Math.floor((1e8 / (Math.floor(f * 1e8) + 1)) * (1 - edge) * 100) / 100),
  },
  roulette: GAMES.roulette,
  wheel: GAMES.wheel,
  plinko: GAMES.plinko,
  mines: { ...GAMES.mines, ...defineDraw(0, 25) },
  keno: { ...GAMES.keno, ...defineDraw(1, 40) },
};
