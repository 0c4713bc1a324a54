import { toHundredths } from '../../../base/decimal.js';
import { Autoplay } from '../model/autoplay.js';
import { formatMultiplier, readDecimal } from '../../../text/format.js';
import { InputError, t } from '../../../text/texts.js';
import { openDialog } from '../../../ui/dialog.js';
import { createDecimalInput, createField, h, setText } from '../../../ui/dom.js';
/** @import { Order } from '../model/autoplay.js' */
/** @import { CurrencyFormat } from '../../../text/format.js' */

const MAX_ROUNDS = 100;

/** @param {Order} order @param {CurrencyFormat} currencyFormat @param {(autoplay: Autoplay) => void} onStart */
export function openAutoplayDialog(order, currencyFormat, onStart) {
  const rounds = createDecimalInput({ value: 10, inputmode: 'numeric', autofocus: true });
  const [loss, profit, singleWin] = [0, 1, 2].map(() =>
    createDecimalInput({ placeholder: t('autoplay.noLimit') }),
  );
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });

  /**
   * Focuses `input` first, so that a validation error leaves the cursor in it.
   * @param {HTMLInputElement} input
   */
  function readLimit(input) {
    input.focus();
    const units = input.value.trim() ? currencyFormat.parse(input.value) : null;
    if (units === 0) throw new InputError(t('autoplay.zero'));
    return units;
  }

  function readAutoplay() {
    rounds.focus();
    const count = readDecimal(rounds.value, 0);
    if (count < 1 || count > MAX_ROUNDS) throw new InputError(t('autoplay.roundsRange', { max: MAX_ROUNDS }));
    const autoplay = new Autoplay(order, {
      rounds: count,
      profit: readLimit(profit),
      singleWin: readLimit(singleWin),
      loss: readLimit(loss),
    });
    if (autoplay.stopReason) throw new InputError(t('autoplay.lossBelowStake'));
    return autoplay;
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    try {
      onStart(readAutoplay());
      close();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      setText(errorMessage, error.message);
    }
  }

  const amount = currencyFormat.formatWithCode(order.stake);
  const summary = order.autoCashout
    ? t('autoplay.terms', { amount, multiplier: formatMultiplier(toHundredths(order.autoCashout)) })
    : t('autoplay.termsManual', { amount });
  const fields = [
    createField(t('autoplay.rounds'), rounds),
    createField(t('autoplay.loss'), loss, currencyFormat.code),
    createField(t('autoplay.profit'), profit, currencyFormat.code),
    createField(t('autoplay.singleWin'), singleWin, currencyFormat.code),
  ];
  const { close } = openDialog(
    t('autoplay.title'),
    h('p', { class: 'hint' }, summary),
    h(
      'form',
      { class: 'stack', onsubmit },
      h('div', { class: 'fields' }, ...fields),
      errorMessage,
      h('button', { class: 'button primary' }, t('autoplay.start')),
    ),
  );
}
