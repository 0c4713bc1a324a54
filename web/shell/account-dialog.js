import { describeError, t } from '../text/texts.js';
import { openDialog } from '../ui/dialog.js';
import { createButton, createField, h, setText } from '../ui/dom.js';
import { openProtectionDialog } from './protection/dialog.js';
/** @import { Session } from '../net/session.js' */

/**
 * Rejects with an `ApiError` if the server refuses the refill.
 * @param {Session} session
 */
export async function requestRefill(session) {
  await session.fetchJson('api/me/refill', { method: 'POST' });
  session.refreshAccount();
}

/** @param {Session} session */
export function openAccountDialog(session) {
  const nameInput = h('input', { value: session.account?.name, autocomplete: 'nickname', autofocus: true });
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });

  /** @param {Promise<unknown>} request */
  const closeOnSuccess = (request) =>
    request.then(close, (error) => setText(errorMessage, describeError(error)));

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const body = { name: nameInput.value.trim() || null };
    closeOnSuccess(
      session.fetchJson('api/me/name', { method: 'PUT', body }).then(() => session.refreshAccount()),
    );
  }

  function openProtection() {
    close();
    openProtectionDialog(session);
  }

  const { close } = openDialog(
    t('account.title'),
    h(
      'form',
      { class: 'stack', onsubmit },
      createField(t('account.nickname'), nameInput),
      h('p', { class: 'hint' }, t('account.nicknameHint')),
      h('button', { class: 'button primary' }, t('account.save')),
    ),
    session.mode === 'play' &&
      h(
        'section',
        { class: 'stack' },
        h('h3', {}, t('account.playMoney')),
        h('p', { class: 'hint' }, t('account.refillHint')),
        createButton(t('account.refill'), () => closeOnSuccess(requestRefill(session))),
      ),
    errorMessage,
    h(
      'section',
      { class: 'stack' },
      h('p', { class: 'hint' }, t(`protection.about.${session.mode}`)),
      createButton(t(`protection.title.${session.mode}`), openProtection),
    ),
  );
}
