import { formatNumber } from '../text/format.js';
import { t } from '../text/texts.js';
import { createDecimalInput, setChildren, h, setAttribute } from '../ui/dom.js';
import { getStakePresets } from './stakes.js';
/** @import { Session } from '../net/session.js' */

/** The stake input with its preset buttons, shared by all games. */
export class StakeField {
  #input = createDecimalInput({ name: 'stake', 'aria-label': t('form.stake') });
  #presets = h('div', { class: 'shortcuts' });
  #presetsKey = '';
  #session;
  #onEdit;

  /** @param {Session} session @param {() => void} onEdit */
  constructor(session, onEdit) {
    this.#session = session;
    this.#onEdit = onEdit;
    /** @param {string} text @param {string} label @param {number} factor */
    const createScaleButton = (text, label, factor) =>
      h(
        'button',
        {
          type: 'button',
          'aria-label': `${text} ${label}`,
          title: label,
          onclick: () => this.#scaleStake(factor),
        },
        text,
      );
    const scaleButtons = [
      createScaleButton('½', t('form.halve'), 0.5),
      createScaleButton('2×', t('form.double'), 2),
    ];
    this.element = h(
      'fieldset',
      { class: 'stake', oninput: () => this.#handleInput() },
      h('div', { class: 'input' }, this.#input, ...scaleButtons),
      this.#presets,
    );
    session.on('change', () => this.#updatePresets() && onEdit());
    this.#updatePresets();
  }

  get text() {
    return this.#input.value;
  }

  /** @param {number} stake */
  setStake(stake) {
    this.#input.value = this.#session.getCurrencyFormat().formatInput(stake);
    this.#updateFontSize();
  }

  #updateFontSize() {
    setAttribute(this.#input, 'data-long', this.text.length > 7);
  }

  #handleInput() {
    this.#updateFontSize();
    this.#onEdit();
  }

  /** @param {number} stake */
  #selectStake(stake) {
    this.setStake(stake);
    this.#onEdit();
  }

  /**
   * Rebuilds the presets and resets the stake if the currency or limits changed. Returns whether they did.
   */
  #updatePresets() {
    const { limits } = this.#session;
    const currencyFormat = this.#session.getCurrencyFormat();
    const stakes = limits ? getStakePresets(limits) : [];
    if (stakes.length === 0 || this.#presetsKey === `${currencyFormat.code} ${stakes}`) return false;
    this.#presetsKey = `${currencyFormat.code} ${stakes}`;
    const buttons = stakes.map((stake) => {
      const majorUnits = stake / 10 ** currencyFormat.decimals;
      const label = Number.isInteger(majorUnits)
        ? formatNumber(majorUnits)
        : currencyFormat.formatAmount(stake).replace(/0+$/, '');
      const name = t('form.shortcut', { amount: `${label} ${currencyFormat.code}` });
      return h(
        'button',
        { type: 'button', 'aria-label': name, onclick: () => this.#selectStake(stake) },
        label,
      );
    });
    setChildren(this.#presets, ...buttons);
    this.setStake(stakes[0]);
    return true;
  }

  /** @param {number} factor */
  #scaleStake(factor) {
    if (!this.#session.limits) return;
    const { minStake, maxStake } = this.#session.limits;
    try {
      const scaled = Math.floor(this.#session.getCurrencyFormat().parse(this.text) * factor);
      this.#selectStake(Math.min(maxStake, Math.max(minStake, scaled)));
    } catch {
      this.#selectStake(minStake);
    }
  }
}
