import { t } from '../text/texts.js';
import { createIconButton, createUniqueId, DOUBLE_CLICK_MS, h } from './dom.js';
/** @import { Child } from './dom.js' */

/**
 * Shows a modal dialog, which removes itself when closed. The browser traps and restores the focus.
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const id = createUniqueId();
  /** @returns {void} */
  const close = () => dialog.close();
  const body = h('div', { class: 'dialog-body' }, ...content);
  const header = h('header', {}, h('h2', { id }, title), createIconButton('cross', t('dialog.close'), close));
  // While it is `opening`, the second half of a double click neither closes it nor presses a button in it.
  const dialog = h('dialog', { 'aria-labelledby': id, class: 'opening' }, header, body);
  setTimeout(() => dialog.classList.remove('opening'), DOUBLE_CLICK_MS);
  dialog.addEventListener('close', () => dialog.remove());
  dialog.addEventListener('mousedown', ({ target, detail: clickCount }) => {
    // The children cover the dialog's box, so only the backdrop has the dialog as its target.
    if (target === dialog && clickCount < 2 && !dialog.classList.contains('opening')) close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return { body, close };
}
