// What staff can do about one player: a block, a break, limits, and ending their sessions.

import { createButton, createDecimalInput, createField, h } from '../../ui/dom.js';
import { appendQuery, getCurrencyFormat, getPlayerPath, sendRequest } from '../api-client.js';
import { formatBreakEnd, formatIdentifier, PERMANENT_EXCLUSION_END } from '../format.js';
import {
  createActionButton,
  createCheckbox,
  createReasonButton,
  createSelect,
  openConfirmation,
} from '../forms.js';
/** @import { Account, Reload } from '../page.js' */

/**
 * @typedef {{amount: number, used: number, operator: number | null}} Limit
 * @typedef {{blocked: boolean, timeOutUntil: number | null, excludedUntil: number | null,
 *   limits: Record<string, Limit>, realityCheck?: Record<'own' | 'operator', number | null>}} Protection
 */

const DAY_MS = 86_400_000;
const LIMIT_KINDS = [
  'stakePerBet',
  'stakePerDay',
  'stakePerWeek',
  'stakePerMonth',
  'lossPerDay',
  'lossPerWeek',
  'lossPerMonth',
];

/** @param {Account} account */
const getProtectionPath = ({ playerId, currency }) =>
  appendQuery(`${getPlayerPath(playerId)}/protection`, { currency });

/** @param {Account} account @returns {Promise<Protection>} */
export const fetchProtection = (account) => sendRequest('GET', getProtectionPath(account));

/** @param {Account} account @param {object} change What it omits stays. @returns {Promise<Protection>} */
const updateProtection = (account, change) => sendRequest('PUT', getProtectionPath(account), change);

/** @param {Account} account @param {Protection} protection @param {Reload} reload */
export function createBlockButton({ playerId }, { blocked }, reload) {
  const [title, effect] = blocked
    ? ['Unblock', 'The player can bet again. A time-out or an exclusion stays.']
    : ['Block', 'New bets are refused at once. Open bets play on, and withdrawals stay possible.'];
  return createReasonButton(title, effect, async (reason) => {
    await sendRequest('POST', `${getPlayerPath(playerId)}/${blocked ? 'unblock' : 'block'}`, { reason });
    await reload();
  });
}

/** @param {Account} account @param {Reload} reload */
export const createEndSessionsButton = ({ playerId }, reload) =>
  createButton('End sessions', () =>
    openConfirmation(
      'End sessions',
      `${playerId} is signed out everywhere, and needs a new launch token. Their open bets are treated as after a disconnect, so the server may cancel them or cash them out.`,
      async () => {
        const { revoked } = await sendRequest('POST', `${getPlayerPath(playerId)}/revoke-tokens`);
        await reload(`The player’s sessions have ended. Tokens revoked: ${revoked}.`);
      },
    ),
  );

/** @param {Account} account @param {Reload} reload */
export const createBreakButton = (account, reload) =>
  createButton('Set a break', () => {
    const kindSelect = createSelect('kind', [
      ['timeOut', 'Time-out, up to six weeks'],
      ['exclusion', 'Exclusion'],
      ['permanent', 'Permanent exclusion'],
    ]);
    const endInput = h('input', {
      type: 'datetime-local',
      required: true,
      max: '9999-12-31T23:59',
      value: new Date(Date.now() + DAY_MS).toISOString().slice(0, 16),
    });
    const endField = createField('Until (UTC)', endInput);
    kindSelect.addEventListener('change', () => {
      endField.hidden = endInput.disabled = kindSelect.value === 'permanent';
    });

    async function setBreak() {
      const member = kindSelect.value === 'timeOut' ? 'timeOutUntil' : 'excludedUntil';
      const requestedEnd = endInput.disabled ? PERMANENT_EXCLUSION_END : endInput.valueAsNumber;
      const end = (await updateProtection(account, { [member]: requestedEnd }))[member] ?? requestedEnd;
      const outcome = end > requestedEnd ? 'Nothing changed: a longer break is in force' : 'The break is set';
      await reload(`${outcome}. ${formatBreakEnd(end)}.`);
    }

    openConfirmation(
      'Set a break',
      'New bets are refused in every currency. Open bets play on, and withdrawals stay possible.',
      setBreak,
      createField('Kind', kindSelect),
      endField,
      createCheckbox('I understand that nobody can shorten or lift it', { required: true }).element,
    );
  });

/** @param {Account} account @param {Reload} reload */
export const createLimitsButton = (account, reload) =>
  createActionButton('Set limits', async () => {
    const format = getCurrencyFormat(account.currency);
    const { limits, realityCheck } = await fetchProtection(account);
    const getShownLimit = (/** @type {string} */ kind) => limits[kind]?.operator ?? null;
    const limitInputs = LIMIT_KINDS.map((name) => {
      const amount = getShownLimit(name);
      return createDecimalInput({
        name,
        value: amount === null ? '' : format.formatInput(amount),
        placeholder: 'No limit',
      });
    });
    const shownMinutes = realityCheck?.operator ?? 0;
    const minutesInput = h('input', {
      type: 'number',
      min: 1,
      max: 1440,
      value: shownMinutes || '',
      placeholder: 'None',
    });

    // Sending an untouched field would overwrite what somebody else has set since the dialog opened.
    async function sendChanges() {
      const changedLimits = limitInputs
        .map(({ name, value }) => /** @type {const} */ ([name, value.trim() ? format.parse(value) : null]))
        .filter(([kind, amount]) => amount !== getShownLimit(kind));
      const minutes = Number(minutesInput.value);
      const change = {
        ...(changedLimits.length > 0 && { limits: Object.fromEntries(changedLimits) }),
        ...(minutes !== shownMinutes && { realityCheckMinutes: minutes }),
      };
      if (Object.keys(change).length === 0) return reload('No limit was changed.');
      await updateProtection(account, change);
      return reload('The changed limits are saved.');
    }

    openConfirmation(
      'Set limits',
      'The stricter of your limit and the player’s own applies. Only the fields that you change are saved.',
      sendChanges,
      h(
        'div',
        { class: 'fields pairs' },
        ...limitInputs.map((input) => createField(formatIdentifier(input.name), input, account.currency)),
        createField('Reality check', minutesInput, 'min'),
      ),
    );
  });
