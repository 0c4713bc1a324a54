import { toHundredths } from '../../../../base/decimal.js';
import { formatDecimal, formatMultiplier, formatNumber } from '../../../../text/format.js';
import { t } from '../../../../text/texts.js';
import { setChildren, h, setAttribute, setText } from '../../../../ui/dom.js';
import { createIcon } from '../../../../ui/icons.js';
import { Scene } from './scene.js';
/** @import { CrashGame } from '../../model/crash-game.js' */

/** The canvas scene, overlaid with the round's state as text. */
export class Stage {
  #caption = h('p', { class: 'caption' });
  #figure = h('p', { class: 'figure' });
  #detail = h('p', { class: 'detail' });
  #countdownBar = h('i');
  #number = h('p', { class: 'round-number' });
  #wins = h('div', { class: 'wins', 'aria-hidden': 'true' });
  #game;
  #scene;

  /** @param {CrashGame} game */
  constructor(game) {
    this.#game = game;
    this.#scene = new Scene(game);
    const readout = h(
      'div',
      { class: 'readout' },
      this.#caption,
      this.#figure,
      h('div', { class: 'countdown-bar' }, this.#countdownBar),
      this.#detail,
    );
    this.element = h(
      'section',
      { class: 'stage', 'aria-label': t('stage.label') },
      this.#scene.canvas,
      readout,
      this.#number,
      this.#wins,
    );
    game.round.on('phase', () => {
      const { phase, number } = game.round;
      setText(this.#number, number ? t('round.title', { round: formatNumber(number) }) : '');
      if (phase !== 'closed') setChildren(this.#wins);
      // A hidden tab gets no animation frames, and would otherwise reappear with an old round.
      this.#renderReadout(performance.now());
    });
    game.betStore.on('ended', ({ round, multiplier, payout }) => {
      if (!multiplier || multiplier === 1 || round !== game.round.number) return;
      const amount = h('strong', {}, game.session.getCurrencyFormat().formatWithCode(payout));
      this.#wins.append(h('p', {}, createIcon('check'), formatMultiplier(toHundredths(multiplier)), amount));
    });
  }

  /** @param {number} now */
  draw(now) {
    this.#scene.draw(now);
    this.#renderReadout(now);
  }

  /** The state in a sentence, for a screen reader. */
  describe() {
    const { caption, figure, detail } = this.getReadout(performance.now());
    return `${caption} ${figure} ${detail}`.trim();
  }

  /** @param {number} now */
  #renderReadout(now) {
    const { state, caption, figure = '', detail = '', countdownFraction = 0 } = this.getReadout(now);
    setAttribute(this.element, 'data-state', state);
    setText(this.#caption, caption);
    setText(this.#figure, figure);
    this.#figure.style.setProperty('--characters', String(figure.length || 1));
    setText(this.#detail, detail);
    this.#countdownBar.style.transform = `scaleX(${countdownFraction})`;
  }

  /**
   * Returns the texts that describe the round at time `now`.
   * @param {number} now
   */
  getReadout(now) {
    const { round, session } = this.#game;
    const { rules, connection } = session;
    const blank = { figure: '', detail: '', countdownFraction: 0 };
    const figure = formatMultiplier(round.getHundredths(now));
    if (!rules) return { ...blank, state: 'connecting', caption: t('stage.connecting') };
    if (round.phase === 'flying' && (round.clock.isStalled(now) || !connection.online)) {
      return {
        ...blank,
        state: 'stalled',
        caption: t('stage.stalled'),
        figure,
        detail: t('stage.stalledDetail'),
      };
    }
    if (!connection.online) return { ...blank, state: 'connecting', caption: t('stage.reconnecting') };
    if (round.phase === 'flying') return { ...blank, state: 'flying', caption: t('stage.flying'), figure };
    const leftMs = Math.max(0, round.startsAt - now);
    if (round.phase === 'delayed') {
      const detail = t('stage.delayedDetail', { seconds: Math.ceil(leftMs / 1000) });
      return { ...blank, state: 'delayed', caption: t('stage.delayed'), detail };
    }
    if (round.phase === 'waiting') {
      const seconds = t('stage.seconds', { seconds: formatDecimal(Math.ceil(leftMs / 100), 1) });
      return {
        ...blank,
        state: 'waiting',
        caption: t('stage.waiting'),
        figure: seconds,
        countdownFraction: Math.min(1, leftMs / rules.bettingMs),
      };
    }
    if (round.phase === 'paused' || !round.record) {
      return { ...blank, state: 'paused', caption: t('stage.paused'), detail: session.pauseReason ?? '' };
    }
    const { status, result } = round.record;
    if (status === 'interrupted') {
      const detail = t('stage.interruptedDetail', { endpoint: formatMultiplier(toHundredths(result)) });
      return { ...blank, state: 'closed', caption: t('stage.interrupted'), figure, detail };
    }
    return {
      ...blank,
      state: 'closed',
      caption: t(result > rules.maxMultiplier ? 'stage.ceiling' : 'stage.crashed'),
      figure,
    };
  }
}
