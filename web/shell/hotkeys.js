import { localStore } from '../base/storage.js';
import { t } from '../text/texts.js';
import { openDialog } from '../ui/dialog.js';
import { createDescriptionList, createNewTabLink, h } from '../ui/dom.js';

/**
 * @typedef {object} Hotkey
 * @property {string[]} keys
 * @property {string} text
 * @property {() => void} run
 * @property {boolean} [global] It also works while the other game is visible.
 * @property {() => boolean} [isUrgent] Its letter also works in a number field or a dialog. While this
 *   returns true, Space runs it instead of pressing the focused control.
 */

const FIELD_SELECTOR = 'input:not([type=checkbox], [type=range]), textarea, select';
const NUMBER_FIELD_SELECTOR = '[inputmode=decimal], [inputmode=numeric]';

const areHotkeysEnabled = () => localStore.get('hotkeys', true);

/** @param {() => Hotkey[]} getHotkeys */
export function listenForHotkeys(getHotkeys) {
  let isSpaceConsumed = false;

  /** @param {KeyboardEvent} event */
  function handleKeyDown(event) {
    const hotkey = findHotkey(event, getHotkeys());
    if (event.key === ' ' && !event.repeat) isSpaceConsumed = Boolean(hotkey);
    if (!hotkey) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) hotkey.run();
  }

  addEventListener('keydown', handleKeyDown, { capture: true });
  // A native button is clicked when Space is released.
  addEventListener('keyup', (event) => event.key === ' ' && isSpaceConsumed && event.preventDefault());
}

/** @param {KeyboardEvent} event @param {Hotkey[]} hotkeys */
function findHotkey(event, hotkeys) {
  if (event.ctrlKey || event.metaKey || event.altKey || !areHotkeysEnabled()) return undefined;
  const focused = document.activeElement ?? document.body;
  if (focused.matches(FIELD_SELECTOR) && !focused.matches(NUMBER_FIELD_SELECTOR)) return undefined;
  // Some keyboard layouts need Shift for digits, so digits are matched by position.
  const key = event.shiftKey ? event.key : (/^Digit(\d)$/.exec(event.code)?.[1] ?? event.key);
  const hotkey = hotkeys.find(({ keys }) => keys.includes(key.toUpperCase()));
  const isTypingOrInDialog = focused.matches(FIELD_SELECTOR) || document.querySelector('dialog');
  const applies =
    key === ' '
      ? !isTypingOrInDialog && (focused === document.body || hotkey?.isUrgent?.())
      : !isTypingOrInDialog || hotkey?.isUrgent;
  return applies ? hotkey : undefined;
}

/** @param {string[]} steps How to play. @param {Hotkey[]} hotkeys */
export function openHelpDialog(steps, hotkeys) {
  const toggle = h('input', { type: 'checkbox', role: 'switch', checked: areHotkeysEnabled() });
  toggle.addEventListener('change', () => localStore.set('hotkeys', toggle.checked));
  const createKeyLabels = (/** @type {string[]} */ keys) =>
    h('span', {}, ...keys.map((key) => h('kbd', {}, key.trim() || t('help.space'))));
  openDialog(
    t('help.title'),
    h('ol', { class: 'numbered' }, ...steps.map((step) => h('li', {}, step))),
    h('p', {}, createNewTabLink('rules', t('help.rules'))),
    h(
      'section',
      { class: 'stack' },
      h('label', { class: 'switch' }, toggle, t('help.hotkeys')),
      createDescriptionList(hotkeys.map(({ keys, text }) => [text, createKeyLabels(keys)])),
    ),
  );
}
