import { toHundredths } from '../../../base/decimal.js';
import { calculateOdds } from '../../../fair/dice.js';
import { StakeField } from '../../../shell/stake-field.js';
import { formatInputValue } from '../../../text/format.js';
import { describeError, InputError, catchInputError } from '../../../text/texts.js';
import { t } from '../../../text/dice-texts.js';
import { ActionButton } from '../../../ui/action-button.js';
import { createDecimalInput, createDescriptionList, h, setAttribute, setText } from '../../../ui/dom.js';
import { parseTarget, parseWager } from '../model/wager.js';
import { formatChance, formatDiceMultiplier } from './format.js';
/** @import { SeedPairGame } from '../../../seed-pair/model/seed-pair-game.js' */
/** @import { Board } from './board.js' */

/** The Dice form: the win condition with its odds, and the stake with the roll button. */
export class DiceControls {
  #over = true;
  #target = createDecimalInput({
    name: 'target',
    'aria-label': t('dice.target'),
    value: formatInputValue(5000, 2),
  });
  #sides = [false, true].map((over) =>
    h('button', { type: 'button', onclick: () => this.setSide(over) }, t(over ? 'dice.over' : 'dice.under')),
  );
  #chance = h('span');
  #multiplier = h('span');
  #payout = h('span');
  #button = new ActionButton(() => this.roll());
  #note = h('p', { class: 'note' });
  /** The error of the last attempt, displayed until the player's next input. */
  #errorText = '';
  #dice;
  #board;
  #announce;
  #stake;

  /** @param {SeedPairGame} dice @param {Board} board @param {(text: string) => void} announce */
  constructor(dice, board, announce) {
    this.#dice = dice;
    this.#board = board;
    this.#announce = announce;
    this.#stake = new StakeField(dice.session, () => this.#setError(''));
    this.#target.addEventListener('input', () => this.#setError(''));
    const condition = h(
      'section',
      { class: 'panel card odds', 'aria-label': t('dice.odds') },
      h('div', { class: 'choice', role: 'group', 'aria-label': t('dice.side') }, ...this.#sides),
      h('label', { class: 'input' }, h('span', {}, t('dice.target')), this.#target),
      createDescriptionList(
        [
          [t('dice.chance'), this.#chance],
          [t('dice.multiplier'), this.#multiplier],
          [t('dice.prize'), this.#payout],
        ],
        'totals',
      ),
    );
    const parts = [this.#stake.element, this.#button.element, this.#note];
    const bet = h('section', { class: 'panel card', 'aria-label': t('dice.bet') }, ...parts);
    this.element = h('div', { class: 'panels' }, condition, bet);
    this.element.addEventListener('keydown', (event) => {
      if (event.key === 'Enter' && !event.repeat && event.target instanceof HTMLInputElement) this.roll();
    });
    dice.on('change', () => this.#render());
    dice.session.on('waiting', () => this.#errorText === t('error.paused') && this.#setError(''));
    this.#render();
  }

  /** @param {boolean} over */
  setSide(over) {
    this.#over = over;
    this.#setError('');
  }

  /** @param {number} target */
  setTarget(target) {
    this.#target.value = formatInputValue(toHundredths(target), 2);
    this.#setError('');
  }

  /** Runs the action of the large button and its hotkey. */
  roll() {
    if (this.#state !== 'bet') return;
    const wager = this.#readWager();
    if (wager instanceof InputError) return this.#setError(wager.message);
    this.#setError('');
    this.#dice.roll(wager).catch((error) => this.#setError(describeError(error)));
  }

  get #state() {
    const { isBusy, isReady, session } = this.#dice;
    return isBusy ? 'placing' : isReady && session.canBet && session.policy.dice ? 'bet' : 'unavailable';
  }

  #readWager() {
    const { session } = this.#dice;
    const typed = { stake: this.#stake.text, target: this.#target.value, over: this.#over };
    return catchInputError(() => parseWager(typed, session.limits, session.getCurrencyFormat()));
  }

  /** @param {string} reason */
  #setError(reason) {
    this.#errorText = reason;
    if (reason) this.#announce(reason);
    this.#render();
  }

  #render() {
    const { isBusy, session } = this.#dice;
    const currencyFormat = session.getCurrencyFormat();
    const wager = this.#readWager();
    const invalid = wager instanceof InputError;
    this.#renderOdds();
    setText(this.#payout, invalid ? '–' : currencyFormat.formatAmount(calculateOdds(wager).winPayout));
    // The button stays usable in a pause, because only the server knows whether the pause covers Dice.
    const isPaused = this.#state === 'bet' && this.#dice.pauseReason !== null;
    const label = t(isBusy ? 'dice.rolling' : isPaused ? 'stage.paused' : 'dice.roll');
    this.#button.setState(isPaused ? 'paused' : this.#state, label, this.#state === 'bet');
    this.#button.setAmount(invalid ? '' : currencyFormat.formatAmount(wager.stake));

    const errorText =
      isBusy && !session.signedIn ? t('panel.offline') : invalid ? wager.message : this.#errorText;
    setText(this.#note, errorText || t('dice.tie'));
    setAttribute(this.#note, 'data-tone', errorText ? 'error' : '');
  }

  /** The odds do not depend on the stake, so they are displayed even if the stake is invalid. */
  #renderOdds() {
    const over = this.#over;
    const target = catchInputError(() => parseTarget(this.#target.value));
    const odds = typeof target === 'number' && calculateOdds({ stake: 0, target, over });
    if (typeof target === 'number') this.#board.setCondition({ target, over });
    this.#sides.forEach((side, index) => setAttribute(side, 'aria-pressed', index === Number(over)));
    setText(this.#chance, odds ? formatChance(odds.winningWordCount) : '–');
    setText(this.#multiplier, odds ? formatDiceMultiplier(odds.multiplier) : '–');
  }
}
