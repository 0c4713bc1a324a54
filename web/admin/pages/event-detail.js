// An event's `detail` in readable units. A member's name tells its unit, so a new kind of event needs no code here.

import { formatPercent } from '../../text/format.js';
import { h } from '../../ui/dom.js';
import { getCurrencyFormat } from '../api-client.js';
import { createBetLink, createPageLink, createPlayerLink } from '../components.js';
import {
  formatBreakEnd,
  formatIdentifier,
  formatOptionalMultiplier,
  formatProbability,
  formatTime,
} from '../format.js';
/** @import { Child } from '../../ui/dom.js' */

/** @typedef {{at: number, actor: string, kind: string, detail: Record<string, any>}} LogEvent */
/** @typedef {{currency?: string, game?: string}} Scope What the enclosing objects say about their members. */

const AMOUNT_NAME =
  /^(amount|balance|staked?|payout|net|(min|max)(Stake|Payout|RoundLoss)|(stake|loss)Per\w+)$/;
const TIME_NAME = /^(at|since)$|At$/;
const MULTIPLIER_NAME = /^(multiplier|autoCashout|maxMultiplier)$/;
/** Objects that are short enough to show without a click. */
const INLINE_OBJECTS = ['limits', 'sitting'];

/** @param {string} name @param {number} value @param {Scope} scope @returns {Child} */
function formatNumberMember(name, value, { currency, game }) {
  if (AMOUNT_NAME.test(name))
    return currency ? getCurrencyFormat(currency).formatWithCode(value) : `${value} minor units`;
  if (TIME_NAME.test(name)) return `${formatTime(value)} UTC`;
  if (name.endsWith('Until')) return formatBreakEnd(value).toLowerCase().replace('utc', 'UTC');
  if (name.endsWith('Ms')) return `${value / 1000} s`;
  if (MULTIPLIER_NAME.test(name)) return formatOptionalMultiplier(value);
  if (name === 'probability' || name === 'falseAlarmRate') return formatProbability(value);
  if (name === 'houseEdge') return formatPercent(value);
  return name === 'betId' ? createBetLink(value, game) : String(value);
}

/** @param {string} name @param {string | number | boolean} value @param {Scope} scope @returns {Child} */
function formatMember(name, value, scope) {
  if (typeof value === 'number') return formatNumberMember(name, value, scope);
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (name === 'signal') return formatIdentifier(value);
  if (name !== 'playerId') return value;
  const { currency } = scope;
  return currency
    ? createPlayerLink({ playerId: value, currency })
    : createPageLink('players', { search: value }, value);
}

/** @param {Record<string, any>} object @param {Scope} outerScope @param {string} [objectName] @returns {HTMLElement[]} */
function renderMembers(object, outerScope, objectName) {
  const scope = { currency: object.currency ?? outerScope.currency, game: object.game ?? outerScope.game };
  return Object.entries(object).flatMap(([name, value]) => {
    const isCurrencyCode = objectName === 'currencies';
    let label = isCurrencyCode ? name : formatIdentifier(name.replace(/(Ms|Until)$/, ''));
    if (Array.isArray(object)) label = String(Number(name) + 1);
    // In `limits`, null removes a limit. Elsewhere it means that there is no value.
    if (value === null && objectName !== 'limits') return [];
    if (value === null || typeof value !== 'object') {
      const content = value === null ? 'removed' : formatMember(name, value, scope);
      return h('span', {}, h('span', { class: 'hint' }, `${label} `), h('bdi', {}, content));
    }
    const members = renderMembers(value, isCurrencyCode ? { currency: name } : scope, name);
    if (members.length === 0 || INLINE_OBJECTS.includes(name)) return members;
    const isOpen = objectName !== undefined;
    return h(
      'details',
      { open: isOpen },
      h('summary', {}, label),
      h('div', { class: 'event-detail' }, ...members),
    );
  });
}

/** @param {LogEvent} event */
export const renderEventDetail = ({ kind, detail }) =>
  h(
    'div',
    { class: 'event-detail' },
    ...renderMembers(detail, { game: kind === 'largeDiceWin' ? 'dice' : 'crash' }),
  );
