import { MAX_TARGET, MIN_TARGET, calculateOdds } from '../../../fair/dice.js';
import { parseStake } from '../../../shell/stakes.js';
import { formatDecimal, readDecimal } from '../../../text/format.js';
import { InputError } from '../../../text/texts.js';
import { t } from '../../../text/dice-texts.js';
/** @import { DiceWager, Limits } from '../../../net/protocol.js' */
/** @import { CurrencyFormat } from '../../../text/format.js' */

/** @param {string} text @throws {InputError} */
export function parseTarget(text) {
  const hundredths = readDecimal(text, 2);
  if (hundredths >= MIN_TARGET && hundredths <= MAX_TARGET) return hundredths / 100;
  throw new InputError(
    t('dice.targetRange', { from: formatDecimal(MIN_TARGET, 2), to: formatDecimal(MAX_TARGET, 2) }),
  );
}

/**
 * Parses the form's input and validates it against `limits`.
 * @param {{stake: string, target: string, over: boolean}} input
 * @param {Limits | undefined} limits
 * @param {CurrencyFormat} currencyFormat
 * @returns {DiceWager}
 * @throws {InputError}
 */
export function parseWager(input, limits, currencyFormat) {
  const wager = {
    target: parseTarget(input.target),
    stake: parseStake(input.stake, limits, currencyFormat),
    over: input.over,
  };
  const { winPayout } = calculateOdds(wager);
  if (limits && winPayout > limits.maxPayout)
    throw new InputError(t('dice.maxPayout', { amount: currencyFormat.formatWithCode(limits.maxPayout) }));
  if (winPayout <= wager.stake) throw new InputError(t('error.no_profit'));
  return wager;
}
