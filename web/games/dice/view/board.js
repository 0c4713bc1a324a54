import { MAX_TARGET, MIN_TARGET } from '../../../fair/dice.js';
import { describeRollOutcome } from '../../../seed-pair/view/format.js';
import { formatNumber } from '../../../text/format.js';
import { t } from '../../../text/dice-texts.js';
import { h, setAttribute, setText } from '../../../ui/dom.js';
import { describeCondition, formatRoll } from './format.js';
/** @import { DiceWager, Roll } from '../../../net/protocol.js' */
/** @import { CurrencyFormat } from '../../../text/format.js' */

const ANIMATION_MS = 320;

/** Displays the last roll above a scale whose slider sets the target. */
export class Board {
  #caption = h('p', { class: 'caption' }, t('dice.invite'));
  #figure = h('p', { class: 'figure' }, formatRoll(0));
  #detail = h('p', { class: 'detail' });
  #pauseReason = h('p', { class: 'detail' });
  #pauseNotice = h(
    'div',
    { class: 'readout pause-notice', role: 'alert', hidden: true },
    h('p', { class: 'caption' }, t('stage.paused')),
    this.#pauseReason,
  );
  #readout = h('div', { class: 'readout' }, this.#caption, this.#figure, this.#detail);
  #marker = h('i', { class: 'marker', hidden: true });
  #slider = h('input', {
    type: 'range',
    min: MIN_TARGET / 100,
    max: MAX_TARGET / 100,
    step: 'any',
    'aria-label': t('dice.slider'),
  });
  #track = h('div', { class: 'track' }, h('i', { class: 'winning' }), this.#marker, this.#slider);
  #reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');
  #displayedValue = 0;
  #frameId = 0;

  /**
   * `onSlide` receives whole numbers. Fractional targets are typed in the field.
   * @param {(target: number) => void} onSlide
   */
  constructor(onSlide) {
    this.#slider.addEventListener('input', () => onSlide(Math.round(this.#slider.valueAsNumber)));
    const scaleLabels = [0, 25, 50, 75, 100].map((value) => h('span', {}, formatNumber(value)));
    this.element = h(
      'section',
      { class: 'stage board', 'aria-label': t('dice.board'), 'data-state': 'idle' },
      this.#readout,
      this.#pauseNotice,
      h(
        'div',
        { class: 'scale' },
        this.#track,
        h('div', { class: 'scale-labels', 'aria-hidden': 'true' }, ...scaleLabels),
      ),
    );
  }

  /** @param {string | null} reason Shown instead of the last roll. `null` ends the pause. */
  setPauseReason(reason) {
    this.#readout.hidden = reason !== null;
    this.#pauseNotice.hidden = reason === null;
    setText(this.#pauseReason, reason ?? '');
  }

  /** @param {Omit<DiceWager, 'stake'>} condition */
  setCondition(condition) {
    this.#slider.value = String(condition.target);
    setAttribute(this.#slider, 'aria-valuetext', describeCondition(condition));
    setAttribute(this.#track, 'data-over', condition.over);
    this.#track.style.setProperty('--target', `${condition.target}%`);
  }

  /**
   * Moves the marker directly to the result. It never overshoots, which would suggest a near miss.
   * @param {Roll & DiceWager} roll
   * @param {CurrencyFormat} currencyFormat
   */
  showRoll(roll, currencyFormat) {
    const [from, to, start] = [this.#displayedValue, roll.record.result, performance.now()];
    const animationMs = this.#reducedMotion.matches || document.hidden ? 0 : ANIMATION_MS;
    cancelAnimationFrame(this.#frameId);
    this.#marker.hidden = false;
    setAttribute(this.element, 'data-state', 'rolling');
    setText(this.#caption, describeCondition(roll));
    setText(this.#detail, '');
    const drawFrame = () => {
      const remaining = animationMs && Math.max(0, 1 - (performance.now() - start) / animationMs);
      this.#displayedValue = to + (from - to) * remaining ** 3;
      this.#marker.style.left = `${this.#displayedValue}%`;
      setText(this.#figure, formatRoll(this.#displayedValue));
      if (remaining > 0) return void (this.#frameId = requestAnimationFrame(drawFrame));
      setAttribute(this.element, 'data-state', roll.payout > 0 ? 'won' : 'lost');
      setText(this.#detail, describeRollOutcome(roll, currencyFormat));
    };
    drawFrame();
  }
}
