import { toHundredths } from '../../../base/decimal.js';
import { WORD_COUNT } from '../../../fair/dice.js';
import { formatDecimal } from '../../../text/format.js';
import { t } from '../../../text/dice-texts.js';
/** @import { DiceWager } from '../../../net/protocol.js' */

/** @param {number} value A roll or a target. */
export const formatRoll = (value) => formatDecimal(toHundredths(value), 2);

/** @param {number} tenThousandths */
export const formatDiceMultiplier = (tenThousandths) => `${formatDecimal(tenThousandths, 4)}×`;

/** @param {number} winningWordCount */
export const formatChance = (winningWordCount) =>
  `${formatDecimal(Math.round((winningWordCount / WORD_COUNT) * 100_000), 3)}%`;

/** @param {Omit<DiceWager, 'stake'>} wager As "Over 50.00". */
export const describeCondition = ({ target, over }) =>
  t(over ? 'dice.overTarget' : 'dice.underTarget', { target: formatRoll(target) });
