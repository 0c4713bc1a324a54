import { describeError, t } from '../../text/texts.js';
import { openDialog } from '../../ui/dialog.js';
import { setChildren, h } from '../../ui/dom.js';

import { describeRestriction, createSittingSummary } from './status.js';
/** @import { Session } from '../../net/session.js' */

/**
 * Shows limits and breaks. Guests get only breaks, since limits apply to real money.
 * @param {Session} session
 */
export async function openProtectionDialog(session) {
  const loading = h('p', { class: 'empty' }, t('table.loading'));
  const { body, close } = openDialog(t(`protection.title.${session.mode}`), loading);
  // The forms load on demand, which keeps the first load small.
  const modules = Promise.all([import('./break-form.js'), import('./limits-form.js')]);
  try {
    // Each bet changes the used part of a limit, and responses to bets do not include it.
    await Promise.all([session.requestProtection('protection'), modules]);
  } catch (error) {
    return setChildren(loading, describeError(error));
  }
  const [{ createBreakForm }, { createLimitsForm }] = await modules;
  const restriction = describeRestriction(session);
  const isRealMoney = session.mode === 'real';
  setChildren(
    body,
    restriction && h('p', { class: 'error-message' }, restriction),
    isRealMoney && createSittingSummary(session),
    isRealMoney &&
      h('section', { class: 'stack' }, h('h3', {}, t('limits.title')), createLimitsForm(session)),
    isRealMoney
      ? h('section', { class: 'stack' }, h('h3', {}, t('break.title')), createBreakForm(session, close))
      : createBreakForm(session, close),
  );
}
