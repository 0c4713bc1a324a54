import { toHundredths } from '../../../base/decimal.js';
import { parseOrder } from '../model/order.js';
import { StakeField } from '../../../shell/stake-field.js';
import { formatInputValue } from '../../../text/format.js';
import { InputError, catchInputError, t } from '../../../text/texts.js';
import { createDecimalInput, h, setAttribute } from '../../../ui/dom.js';
/** @import { Order } from '../model/autoplay.js' */
/** @import { Session } from '../../../net/session.js' */

/** The inputs of one bet panel: the stake and the auto cash-out. */
export class BetForm {
  #target = createDecimalInput({
    name: 'target',
    'aria-label': t('form.target'),
    value: formatInputValue(200, 2),
  });
  #hasTarget = h('input', { type: 'checkbox', role: 'switch' });
  #stake;
  #session;

  /** @param {Session} session @param {() => void} onEdit */
  constructor(session, onEdit) {
    this.#session = session;
    this.#stake = new StakeField(session, onEdit);
    this.stakeGroup = this.#stake.element;
    this.targetGroup = h(
      'fieldset',
      { class: 'target', oninput: onEdit },
      h('label', { class: 'switch' }, this.#hasTarget, t('form.auto')),
      h('label', { class: 'input' }, this.#target, h('span', {}, '×')),
    );
    this.#target.addEventListener('input', () => (this.#hasTarget.checked = true));
  }

  /** @returns {Order | InputError} */
  readOrder() {
    const { rules } = this.#session;
    if (!rules) return new InputError('');
    const input = { stake: this.#stake.text, target: this.#hasTarget.checked ? this.#target.value : null };
    return catchInputError(() => parseOrder(input, rules, this.#session.getCurrencyFormat()));
  }

  /**
   * Displays `order` and disables the inputs. With no order, enables them.
   * @param {Order | null | undefined} order
   */
  setLockedOrder(order) {
    this.stakeGroup.disabled = this.targetGroup.disabled = Boolean(order);
    if (order) this.#showOrder(order);
    setAttribute(this.#target, 'data-long', this.#target.value.length > 4);
  }

  /** @param {Order} order */
  #showOrder(order) {
    this.#stake.setStake(order.stake);
    this.#hasTarget.checked = order.autoCashout !== null;
    if (order.autoCashout) this.#target.value = formatInputValue(toHundredths(order.autoCashout), 2);
  }
}
