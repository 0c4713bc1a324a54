import { h } from '../ui/dom.js';
import { createIcon } from '../ui/icons.js';

/** The named banners at the top of the page. */
export class Banners {
  /** Stays in view when the page scrolls. */
  element = h('div', { class: 'banners' });
  /** @type {Map<string, HTMLElement>} */
  #banners = new Map();

  /**
   * Shows, replaces or (with no text) removes the banner called `name`.
   * @param {string} name
   * @param {string | false} text
   * @param {{kind?: '' | 'critical' | 'floating', action?: HTMLElement}} [options]
   */
  setBanner(name, text, { kind = '', action } = {}) {
    const existing = this.#banners.get(name);
    if (existing?.dataset.text === text) return;
    existing?.remove();
    this.#banners.delete(name);
    if (!text) return;
    const attributes = { class: `banner ${kind}`, role: 'alert', 'data-text': text };
    const banner = h(
      'div',
      attributes,
      kind === 'critical' && createIcon('warning'),
      h('p', {}, text),
      action,
    );
    this.#banners.set(name, this.element.appendChild(banner));
  }
}
