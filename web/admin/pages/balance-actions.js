// Transfers and adjustments, for balances that this server holds.

import { ApiError } from '../../net/http.js';
import { createButton, createDecimalInput, createField, h } from '../../ui/dom.js';
import { appendQuery, getCurrencyFormat, sendRequest } from '../api-client.js';
import { createCheckbox, createReasonField, createSelect, openConfirmation } from '../forms.js';
/** @import { Account, Reload } from '../page.js' */

/**
 * The fields that both dialogs share, and the request that they make.
 * @param {Account} account
 * @param {{path: string, directionLabels: [string, string], canBeOnHold: boolean, reload: Reload}} options
 */
function createMovementForm(account, { path, directionLabels, canBeOnHold, reload }) {
  const format = getCurrencyFormat(account.currency);
  const direction = createSelect('direction', [
    ['1', directionLabels[0]],
    ['-1', directionLabels[1]],
  ]);
  const amountInput = createDecimalInput({ required: true });
  const reconciliation = createCheckbox('Mark as reconciliation, which a hold accepts');
  return {
    fields: [createField('Direction', direction), createField('Amount', amountInput, account.currency)],
    reconciliationField: canBeOnHold && reconciliation.element,
    /** @param {{id: string, reason?: string}} members */
    async submit(members) {
      const amount = Number(direction.value) * format.parse(amountInput.value);
      const url = appendQuery(path, { reconcile: reconciliation.input.checked || null });
      await sendRequest('POST', url, { ...account, ...members, amount }).catch((error) => {
        if (!(error instanceof ApiError && error.code === 'on_hold')) throw error;
        throw new Error(
          'Not booked: the game is on hold, and accepts this only if it is marked as reconciliation.',
        );
      });
      await reload(
        `${format.formatSigned(amount)} ${account.currency} is booked under the id ${members.id}.`,
      );
    },
  };
}

/** @param {Account} account @param {Reload} reload */
export const createTransferButton = (account, reload) =>
  createButton('Transfer', () => {
    const idInput = h('input', { required: true, autocomplete: 'off' });
    const { fields, reconciliationField, submit } = createMovementForm(account, {
      path: 'transfers',
      directionLabels: ['Deposit', 'Withdrawal'],
      canBeOnHold: true,
      reload,
    });
    openConfirmation(
      'Transfer',
      'Use the id that the transfer has on your platform. An id that is already booked moves no money again.',
      async () => submit({ id: idInput.value.trim() }),
      createField('Transfer id', idInput),
      ...fields,
      reconciliationField,
    );
  });

/** @param {Account} account @param {boolean} canBeOnHold @param {Reload} reload */
export function createAdjustmentButton(account, canBeOnHold, reload) {
  // One id until the page reloads, so that a retry after a lost response is booked once.
  const id = `console-${crypto.getRandomValues(new BigUint64Array(1))[0]}`;
  return createButton('Adjust balance', () => {
    const reason = createReasonField();
    const { fields, reconciliationField, submit } = createMovementForm(account, {
      path: 'adjustments',
      directionLabels: ['Add to the balance', 'Take from the balance'],
      canBeOnHold,
      reload,
    });
    openConfirmation(
      'Adjust balance',
      'The ledger and the log both show the adjustment.',
      async () => submit({ id, reason: reason.input.value }),
      ...fields,
      reason.element,
      reconciliationField,
    );
  });
}
