// What a Dice bet pays (docs/dice.md). Rolls and targets are hundredths, multipliers ten-thousandths.

import { toHundredths } from '../base/decimal.js';
/** @import { DiceWager } from '../net/protocol.js' */

export const MIN_TARGET = 200;
export const MAX_TARGET = 9800;
export const WORD_COUNT = 2 ** 32;

const ROLL_COUNT = 10_001n;
const RETURN_BASIS_POINTS = 9900n;

/** @param {number} hundredths How many of the 32-bit words roll under it. */
const countWordsBelow = (hundredths) =>
  Number((BigInt(hundredths) * BigInt(WORD_COUNT) + ROLL_COUNT - 1n) / ROLL_COUNT);

/** @param {DiceWager} wager The words that win it, its multiplier, and what a win pays. */
export function calculateOdds({ stake, target, over }) {
  const hundredths = toHundredths(target);
  const winningWordCount = over ? WORD_COUNT - countWordsBelow(hundredths + 1) : countWordsBelow(hundredths);
  const multiplier = (RETURN_BASIS_POINTS * BigInt(WORD_COUNT)) / BigInt(winningWordCount);
  return {
    winningWordCount,
    multiplier: Number(multiplier),
    winPayout: Number((BigInt(stake) * multiplier) / 10_000n),
  };
}

/** @param {Omit<DiceWager, 'stake'>} wager @param {number} result A roll equal to the target loses. */
export const isWinningRoll = ({ target, over }, result) => (over ? result > target : result < target);
