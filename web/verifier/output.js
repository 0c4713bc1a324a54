import { createUncheckedBox } from '../ui/checks.js';
import { h, setChildren } from '../ui/dom.js';
import { t } from '../text/verify-texts.js';
/** @import { Child } from '../ui/dom.js' */

/** Where the verdict appears. It shows only the latest run's, however long an earlier run takes. */
export class Output {
  element = h('div', { class: 'output stack', 'aria-live': 'polite', 'data-source': 'form' });
  #controller = new AbortController();

  /**
   * Removes the verdict, and aborts the run in progress.
   * @param {'form' | 'json'} source The input that the next verdict is about.
   */
  startRun(source) {
    this.#controller.abort();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const { element } = this;
    element.dataset.source = source;
    element.dataset.placeholder = t('verify.idle');
    setChildren(element);
    /** @param {Child[]} content */
    const show = (...content) => void (signal.aborted || setChildren(element, ...content));
    return {
      signal,
      show,
      showError: (/** @type {string} */ message) => show(createUncheckedBox(message)),
      /** On a phone the verdict can be below the fold. */
      scrollIntoView() {
        const { top } = element.getBoundingClientRect();
        if (!signal.aborted && (top < 0 || top > innerHeight / 2)) element.scrollIntoView();
      },
    };
  }
}
