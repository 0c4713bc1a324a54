import { formatDateTime } from '../../text/format.js';
import { describeError, t } from '../../text/texts.js';
import { openDialog } from '../../ui/dialog.js';
import { createButton, createField, h, setText } from '../../ui/dom.js';
import { PERMANENT } from './status.js';
/** @import { Session } from '../../net/session.js' */

const DAY_HOURS = 24;
/** Each option as its request member, its text key and its duration in hours. */
const BREAKS = /** @type {const} */ ([
  ['timeOutUntil', 'hour', 1],
  ['timeOutUntil', 'day', DAY_HOURS],
  ['timeOutUntil', 'week', 7 * DAY_HOURS],
  ['timeOutUntil', 'sixWeeks', 42 * DAY_HOURS],
  ['excludedUntil', 'halfYear', 184 * DAY_HOURS],
  ['excludedUntil', 'year', 366 * DAY_HOURS],
  ['excludedUntil', 'fiveYears', 1827 * DAY_HOURS],
  ['excludedUntil', 'forGood', Infinity],
]);

/**
 * Creates the form for a time-out or an exclusion. `onStart` is called when one has begun.
 * @param {Session} session
 * @param {() => void} onStart
 */
export function createBreakForm(session, onStart) {
  const groups = /** @type {const} */ (['timeOutUntil', 'excludedUntil']).map((group) =>
    h(
      'optgroup',
      { label: t(`break.${group}`) },
      ...BREAKS.map(([member, name]) => member === group && h('option', {}, t(`break.${name}`))),
    ),
  );
  const durationSelect = h('select', {}, ...groups);

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const [member, , hours] = BREAKS[durationSelect.selectedIndex];
    const until = Math.min(PERMANENT, session.connection.serverTime + hours * 3_600_000);
    confirmBreak(until, () =>
      session.requestProtection('protection', { method: 'PUT', body: { [member]: until } }).then(onStart),
    );
  }

  return h(
    'form',
    { class: 'stack', onsubmit },
    h('p', { class: 'hint' }, t('break.hint')),
    createField(t('break.length'), durationSelect),
    h('button', { class: 'button' }, t('break.next')),
  );
}

/**
 * Asks for confirmation, because a break cannot be undone.
 * @param {number} until
 * @param {() => Promise<void>} start
 */
function confirmBreak(until, start) {
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });
  const { close } = openDialog(
    t('break.confirm.title'),
    h(
      'p',
      {},
      until === PERMANENT
        ? t('break.confirm.forGood')
        : t('break.confirm', { dateTime: formatDateTime(until) }),
    ),
    errorMessage,
    h(
      'div',
      { class: 'buttons' },
      createButton(t('break.back'), () => close()),
      createButton(
        t('break.start'),
        () => start().then(close, (error) => setText(errorMessage, describeError(error))),
        'danger',
      ),
    ),
  );
}
