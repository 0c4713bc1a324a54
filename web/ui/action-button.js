import { DOUBLE_CLICK_MS, h, setAttribute, setText } from './dom.js';

/** A game's large button, with its action above an amount. */
export class ActionButton {
  #label = h('span');
  #amount = h('strong');
  element = h('button', { type: 'button', class: 'action' }, this.#label, this.#amount);
  #isEnabled = true;
  #isDebouncing = false;
  #isUrgent;

  /**
   * @param {() => void} onPress Called once for a held key, and once for a double click.
   * @param {() => boolean} [isUrgent] If true, a press fires on `pointerdown` and is never debounced.
   */
  constructor(onPress, isUrgent = () => false) {
    this.#isUrgent = isUrgent;
    let firedOnPointerDown = false;
    this.element.addEventListener('pointerdown', (event) => {
      firedOnPointerDown = event.button === 0 && isUrgent();
      if (firedOnPointerDown) onPress();
    });
    this.element.addEventListener('keydown', (event) => {
      if (event.key !== ' ' && event.key !== 'Enter') return;
      event.preventDefault();
      if (!event.repeat) onPress();
    });
    this.element.addEventListener('click', ({ detail: clickCount }) => {
      // Assistive technology clicks with a count of 0 and no `pointerdown`.
      if (clickCount === 0) return onPress();
      // The count follows the system's double-click interval; touch screens may not report it.
      if (firedOnPointerDown || clickCount === 2 || this.#isDebouncing) return;
      this.#startDebounce();
      onPress();
    });
  }

  /** @param {string} state @param {string} label @param {boolean} isEnabled */
  setState(state, label, isEnabled) {
    setAttribute(this.element, 'data-state', state);
    setText(this.#label, label);
    this.#isEnabled = isEnabled;
    this.#renderDisabled();
  }

  /** @param {string} text */
  setAmount(text) {
    setText(this.#amount, text);
    setAttribute(this.#amount, 'data-long', text.length > 9);
  }

  #startDebounce() {
    this.#isDebouncing = true;
    this.#renderDisabled();
    setTimeout(() => {
      this.#isDebouncing = false;
      this.#renderDisabled();
    }, DOUBLE_CLICK_MS);
  }

  /** The `disabled` attribute would drop the keyboard focus between two presses. */
  #renderDisabled() {
    const isDisabled = !this.#isEnabled || (this.#isDebouncing && !this.#isUrgent());
    setAttribute(this.element, 'aria-disabled', isDisabled);
  }
}
