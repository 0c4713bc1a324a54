import { t } from '../../../text/texts.js';
import { ActionButton } from '../../../ui/action-button.js';
import { h, setAttribute, setText } from '../../../ui/dom.js';
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { Bet } from '../../../net/protocol.js' */
/** @import { BetPanel } from './bet-panel.js' */
/** @import { Stage } from './stage/stage.js' */

/**
 * Shows the player's Crash bets while Dice is visible. It can end a bet but not place one. It stays after
 * the bets end, so that the outcome can be read and the layout does not shift.
 */
export class OpenBetsBar {
  #caption = h('span');
  #figure = h('strong');
  #entries;
  #stage;
  #session;

  /** @param {CrashGame} game @param {Stage} stage @param {BetPanel[]} panels */
  constructor(game, stage, panels) {
    this.#stage = stage;
    this.#session = game.session;
    this.#entries = game.slots.map((slot) => {
      const panel = panels[slot.index];
      const button = new ActionButton(
        () => slot.isActive && panel.press(),
        () => slot.state === 'cashout',
      );
      return { slot, panel, button };
    });
    this.element = h(
      'section',
      { class: 'open-bets-bar card', 'aria-label': t('openBets.label') },
      h('img', { src: 'icon.svg', alt: '' }),
      h('p', {}, this.#caption, this.#figure),
      ...this.#entries.map(({ button }) => button.element),
    );
    this.hide();
  }

  hide() {
    this.element.hidden = true;
    for (const { button } of this.#entries) button.element.hidden = true;
  }

  /** @param {number} now */
  draw(now) {
    for (const { slot, panel, button } of this.#entries) {
      if (slot.isActive) this.element.hidden = button.element.hidden = false;
      if (button.element.hidden) continue;
      if (slot.isActive) panel.renderButton(button, now);
      else this.#showOutcome(button, slot.lastEndedBet);
    }
    if (this.element.hidden) return;
    const { state, caption, figure } = this.#stage.getReadout(now);
    setAttribute(this.element, 'data-state', state);
    setText(this.#caption, caption);
    setText(this.#figure, figure);
  }

  /** @param {ActionButton} button @param {Bet | null} bet `null` if the bet was never placed. */
  #showOutcome(button, bet) {
    const outcome = !bet ? 'none' : bet.cancelled ? 'cancelled' : bet.multiplier ? 'paid' : 'lost';
    button.setState(outcome, t(`openBets.${outcome}`), false);
    button.setAmount(bet ? this.#session.getCurrencyFormat().formatAmount(bet.payout || bet.stake) : '');
  }
}
