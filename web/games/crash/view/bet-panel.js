import { computePayout, toHundredths } from '../../../base/decimal.js';
import { getAutoCashOutHundredths } from '../model/curve.js';
import { formatMultiplier } from '../../../text/format.js';
import { describeError, InputError, t } from '../../../text/texts.js';
import { ActionButton } from '../../../ui/action-button.js';
import { setChildren, h, setAttribute, setText } from '../../../ui/dom.js';
import { createIcon } from '../../../ui/icons.js';
import { openAutoplayDialog } from './autoplay-dialog.js';
import { BetForm } from './bet-form.js';
import { describeOutcome } from './outcome.js';
/** @import { Order } from '../model/autoplay.js' */
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { Slot } from '../model/slot.js' */

/** Presses are ignored this long after "Cash out" ends, so that a late one places no new bet. */
const LATE_PRESS_MS = 600;
const CASH_OUT_STATES = ['cashout', 'cashingOut'];
const BETTING_STATES = ['bet', 'queue', 'unqueue', 'cancel'];

/** @typedef {{text: string, tone?: 'success' | 'error'}} Note */

/** The controls of one slot. The action of its large button depends on the slot's state. */
export class BetPanel {
  #button = new ActionButton(
    () => this.press(),
    () => this.#slot.state === 'cashout',
  );
  #autoplayButton = h('button', {
    type: 'button',
    class: 'button autoplay',
    onclick: () => this.#toggleAutoplay(),
  });
  #note = h('p', { class: 'note' });
  /** @type {Note | null} The last outcome or error, displayed until the player's next input. */
  #lastEventNote = null;
  #isIgnoringPresses = false;
  #game;
  #slot;
  #form;
  #announce;

  /** @param {CrashGame} game @param {Slot} slot @param {(text: string) => void} announce */
  constructor(game, slot, announce) {
    const name = t('panel.name', { number: slot.index + 1 });
    this.#game = game;
    this.#slot = slot;
    this.#announce = (/** @type {string} */ text) => announce(`${name}: ${text}`);
    this.#form = new BetForm(game.session, () => this.#setNote(null));
    const options = h('div', { class: 'options' }, this.#form.targetGroup, this.#autoplayButton);
    const parts = [this.#form.stakeGroup, this.#button.element, options, this.#note];
    this.element = h('section', { class: 'panel card', 'aria-label': name }, ...parts);
    this.element.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      if (event.repeat) return;
      if (event.target.type === 'checkbox') return event.target.click();
      this.press();
      // The fields are disabled once the bet is placed, so the focus moves to the button.
      if (this.#form.stakeGroup.disabled) this.#button.element.focus();
    });

    slot.on('change', () => this.#render());
    slot.on('refused', (error) => this.#setNote({ text: describeError(error), tone: 'error' }));
    slot.on(
      'stopped',
      (reason) => reason !== 'player' && this.#appendToNote(t(`autoplay.stopped.${reason}`)),
    );
    slot.on('ended', (bet) =>
      this.#setNote({
        text: describeOutcome(bet, game.session.getCurrencyFormat()),
        tone: bet.multiplier ? 'success' : undefined,
      }),
    );
    slot.on('opened', () => {
      this.#setNote(null);
      this.#announce(t('panel.accepted'));
    });
    this.#render();
  }

  /** Whether the player may mean a press as a cash-out: one is possible, or was until just now. */
  get expectsCashOut() {
    return CASH_OUT_STATES.includes(this.#slot.state) || this.#isIgnoringPresses;
  }

  /** Runs the action of the large button and its hotkey. */
  press() {
    const slot = this.#slot;
    if (slot.state === 'cashout') return slot.cashOut();
    if (this.#isIgnoringPresses) return;
    if (slot.state === 'cancel' || slot.state === 'unqueue') return slot.cancelBet();
    const order = (slot.state === 'bet' || slot.state === 'queue') && this.#readValidOrder();
    if (order) slot.placeOrder(order);
  }

  /** @param {number} now */
  draw(now) {
    if (this.#slot.state === 'cashout') this.renderButton(this.#button, now);
  }

  /**
   * Renders the slot's action on `button`, which is this panel's or that of the open bets bar.
   * @param {ActionButton} button
   * @param {number} now
   */
  renderButton(button, now) {
    const { bet, state } = this.#slot;
    const { round, session } = this.#game;
    button.setState(
      state,
      t(`action.${state}`),
      state === 'cashout' || (!this.#isIgnoringPresses && BETTING_STATES.includes(state)),
    );
    if (state === 'cashingOut') return;
    const order = this.#activeOrder ?? this.#form.readOrder();
    if (order instanceof InputError) return button.setAmount('');
    const hundredths =
      bet && state === 'cashout' ? Math.min(round.getHundredths(now), this.#getAutoCashOut(bet)) : 100;
    button.setAmount(session.getCurrencyFormat().formatAmount(computePayout(order.stake, hundredths)));
  }

  /** The open bet, or the order for the next round. */
  get #activeOrder() {
    const { bet, queuedOrder, autoplay } = this.#slot;
    return bet?.open ? bet : (queuedOrder ?? autoplay?.order);
  }

  /** Returns the form's order, or displays the validation error and returns `null`. */
  #readValidOrder() {
    const order = this.#form.readOrder();
    const invalid = order instanceof InputError;
    this.#setNote(invalid ? { text: order.message, tone: 'error' } : null);
    return invalid ? null : order;
  }

  #toggleAutoplay() {
    if (this.#slot.autoplay) return this.#slot.stopBetting('player');
    const order = this.#readValidOrder();
    if (order)
      openAutoplayDialog(order, this.#game.session.getCurrencyFormat(), (autoplay) =>
        this.#slot.startAutoplay(autoplay),
      );
  }

  /** @param {Note | null} note */
  #setNote(note) {
    this.#lastEventNote = note;
    if (note) this.#announce(note.text);
    this.#render();
  }

  /** @param {string} sentence */
  #appendToNote(sentence) {
    this.#setNote({ ...this.#lastEventNote, text: `${this.#lastEventNote?.text ?? ''} ${sentence}`.trim() });
  }

  /** @param {Order} order */
  #getAutoCashOut(order) {
    const { rules, limits } = this.#game.session;
    return rules && limits ? getAutoCashOutHundredths(rules, limits, order) : Infinity;
  }

  #ignoreLatePresses() {
    this.#isIgnoringPresses = true;
    setTimeout(() => {
      this.#isIgnoringPresses = false;
      this.#render();
    }, LATE_PRESS_MS);
  }

  #render() {
    const wasCashing = CASH_OUT_STATES.includes(this.#button.element.dataset.state ?? '');
    if (wasCashing && !CASH_OUT_STATES.includes(this.#slot.state)) this.#ignoreLatePresses();
    this.#form.setLockedOrder(this.#activeOrder);
    this.renderButton(this.#button, performance.now());

    const note = this.#getNote(this.#activeOrder ?? this.#form.readOrder());
    setText(this.#note, note.text);
    setAttribute(this.#note, 'data-tone', note.tone ?? '');
    this.#renderAutoplay();
  }

  /** @param {Order | InputError} order @returns {Note} */
  #getNote(order) {
    const { session } = this.#game;
    const { state } = this.#slot;
    const isPending = state === 'placing' || state === 'cancelling' || state === 'cashingOut';
    if (isPending && !session.signedIn) return { text: t('panel.offline'), tone: 'error' };
    if (this.#lastEventNote) return this.#lastEventNote;
    if (order instanceof InputError) return { text: order.message, tone: 'error' };
    const autoCashOut = this.#getAutoCashOut(order);
    const values = {
      amount: session.getCurrencyFormat().formatWithCode(computePayout(order.stake, autoCashOut)),
      multiplier: formatMultiplier(autoCashOut),
    };
    const target = order.autoCashout && toHundredths(order.autoCashout);
    const summary = t(
      !target ? 'panel.manual' : target === autoCashOut ? 'panel.pays' : 'panel.capped',
      values,
    );
    return { text: state === 'unqueue' ? `${t('panel.queued')} ${summary}` : summary };
  }

  #renderAutoplay() {
    const { autoplay, state } = this.#slot;
    const text = autoplay
      ? t('autoplay.stop', { played: autoplay.playedRounds, rounds: autoplay.stopConditions.rounds })
      : t('autoplay.title');
    if (this.#autoplayButton.textContent !== text)
      setChildren(this.#autoplayButton, createIcon(autoplay ? 'stop' : 'repeat'), text);
    this.#autoplayButton.classList.toggle('running', Boolean(autoplay));
    this.#autoplayButton.hidden = !autoplay && !this.#game.session.policy.autoplay;
    this.#autoplayButton.disabled = !autoplay && state === 'unavailable';
  }
}
