import { h, setChildren, setText } from '../ui/dom.js';
import { describeError } from './api-client.js';
import { formatTime } from './format.js';
/** @import { Child } from '../ui/dom.js' */

/** Identifies a control across renders, by its label and the start of its row. @param {Element} control */
const getControlKey = (control) =>
  `${control.getAttribute('href') ?? ''} ${control.closest('tr')?.cells[0].textContent} ${control.matches('.scroll-area') ? control.closest('section')?.ariaLabel : control.textContent}`;

/** Keeps the keyboard focus and the tables' scroll positions. @param {HTMLElement} container @param {Child[]} content */
function replaceContent(container, content) {
  const { activeElement } = document;
  const focusKey = activeElement && container.contains(activeElement) && getControlKey(activeElement);
  const scrollOffsets = [...container.querySelectorAll('.scroll-area')].map((area) => area.scrollLeft);
  setChildren(container, ...content);
  container
    .querySelectorAll('.scroll-area')
    .forEach((area, index) => (area.scrollLeft = scrollOffsets[index] ?? 0));
  const controls = /** @type {NodeListOf<HTMLElement>} */ (
    container.querySelectorAll('a, button, .scroll-area')
  );
  if (focusKey)
    [...controls].find((control) => getControlKey(control) === focusKey)?.focus({ preventScroll: true });
}

/**
 * Calls `poll` after each `intervalMs` while the tab is visible, until `signal` is aborted.
 * @param {() => Promise<unknown>} poll It must not reject.
 * @param {{intervalMs: number, signal: AbortSignal}} options
 */
export async function startPolling(poll, { intervalMs, signal }) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (signal.aborted) return;
    if (!document.hidden) await poll();
  }
}

/**
 * An element that is rendered again whenever its data changes, and says so while the data is out of date.
 * @template Data
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child[]} render
 * @param {{intervalMs: number, signal: AbortSignal}} options
 */
export async function createPolledView(load, render, options) {
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });
  const content = h('div', { class: 'stack' });
  let renderedJson = '';
  let loadedAt = 0;

  async function refresh() {
    const data = await load();
    loadedAt = Date.now();
    setText(errorMessage, '');
    const json = JSON.stringify(data);
    // Replacing a button between press and release would lose the click.
    if (json === renderedJson || content.matches(':active')) return;
    renderedJson = json;
    replaceContent(content, render(data));
  }

  /** @param {unknown} error */
  const showError = (error) =>
    setText(errorMessage, `Not updated since ${formatTime(loadedAt)} UTC. ${describeError(error)}`);

  await refresh();
  startPolling(() => refresh().catch(showError), options);
  return h('div', { class: 'stack' }, errorMessage, content);
}
