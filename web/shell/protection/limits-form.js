import { formatDateTime, readDecimal } from '../../text/format.js';
import { describeError, InputError, t } from '../../text/texts.js';
import { createDecimalInput, createField, h, setText, createUniqueId } from '../../ui/dom.js';
/** @import { Limit } from '../../net/protocol.js' */
/** @import { Session } from '../../net/session.js' */
/** @import { CurrencyFormat } from '../../text/format.js' */

const LIMIT_KINDS = /** @type {const} */ ([
  'lossPerDay',
  'stakePerDay',
  'lossPerWeek',
  'stakePerWeek',
  'lossPerMonth',
  'stakePerMonth',
  'stakePerBet',
]);
const MAX_INTERVAL_MINUTES = 1440;

/** An optional input with a hint below it. */
class OptionalField {
  #hint = h('p', { class: 'hint', id: createUniqueId() });
  #input = createDecimalInput({ 'aria-describedby': this.#hint.id });

  /** @param {string} label @param {string} unit */
  constructor(label, unit) {
    this.element = h('div', {}, createField(label, this.#input, unit), this.#hint);
  }

  /**
   * `placeholder` is the value that applies while the input is empty.
   * @param {string} value
   * @param {string} placeholder
   * @param {string} hint
   */
  render(value, placeholder, hint) {
    this.#input.placeholder = placeholder;
    this.#input.value = this.#input.defaultValue = value;
    setText(this.#hint, hint);
  }

  /**
   * @param {(text: string) => number} parse
   * @returns {number | null | undefined} `null` if it was emptied, and `undefined` if it was left alone.
   */
  getChange(parse) {
    const text = this.#input.value.trim();
    if (text === this.#input.defaultValue) return undefined;
    try {
      return text ? parse(text) : null;
    } catch (error) {
      this.#input.focus();
      throw error;
    }
  }
}

/** @param {string} kind @param {Limit} limit @param {CurrencyFormat} currencyFormat */
function describeLimit(kind, { amount, used, own, operator, next }, currencyFormat) {
  const sentences = [
    kind !== 'stakePerBet' &&
      t('limits.used', {
        used: currencyFormat.formatAmount(Math.max(0, used)),
        amount: currencyFormat.formatAmount(amount),
      }),
    next &&
      own !== null &&
      t('limits.waiting', { amount: currencyFormat.formatAmount(own), dateTime: formatDateTime(next.from) }),
    operator !== null && t('limits.operator', { amount: currencyFormat.formatAmount(operator) }),
  ];
  return sentences.filter(Boolean).join(' ');
}

/** @param {string} text */
function parseMinutes(text) {
  const minutes = readDecimal(text, 0);
  if (minutes >= 1 && minutes <= MAX_INTERVAL_MINUTES) return minutes;
  throw new InputError(t('limits.intervalRange', { max: MAX_INTERVAL_MINUTES }));
}

/**
 * Creates the form for the player's own limits and reality check interval.
 * @param {Session} session
 */
export function createLimitsForm(session) {
  const currencyFormat = session.getCurrencyFormat();
  const limits = LIMIT_KINDS.map((kind) => ({
    kind,
    setting: new OptionalField(t(`limits.${kind}`), currencyFormat.code),
  }));

  const interval = new OptionalField(t('limits.interval'), t('limits.minutes'));
  const statusMessage = h('p', { class: 'note', role: 'status' });

  function render() {
    const protection = session.account?.protection;
    for (const { kind, setting } of limits) {
      const limit = protection?.limits[kind];
      const requested = (limit?.next ? limit.next.amount : limit?.own) ?? null;
      const operator = limit?.operator ?? null;
      setting.render(
        requested === null ? '' : currencyFormat.formatInput(requested),
        operator === null ? t('limits.none') : currencyFormat.formatInput(operator),
        limit ? describeLimit(kind, limit, currencyFormat) : '',
      );
    }
    const { own, operator } = protection?.realityCheck ?? {};
    // The operator can set one interval for this player and one for all players. The shorter applies.
    const operatorMinutes = Math.min(operator || Infinity, session.policy.realityCheckMinutes || Infinity);
    const hasOperatorInterval = Number.isFinite(operatorMinutes);
    interval.render(
      own ? String(own) : '',
      hasOperatorInterval ? String(operatorMinutes) : t('limits.never'),
      hasOperatorInterval ? t('limits.operatorInterval', { minutes: operatorMinutes }) : '',
    );
  }

  /** Returns only the edited values, so that a stale form reverts no change made elsewhere. */
  function collectChanges() {
    const amounts = limits.map(({ kind, setting }) => [
      kind,
      setting.getChange((text) => currencyFormat.parse(text)),
    ]);
    const minutes = interval.getChange(parseMinutes);
    return { limits: Object.fromEntries(amounts), realityCheckMinutes: minutes === null ? 0 : minutes };
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await session.requestProtection('protection', { method: 'PUT', body: collectChanges() });
      render();
      statusMessage.dataset.tone = 'success';
      setText(statusMessage, t('limits.saved'));
    } catch (error) {
      statusMessage.dataset.tone = 'error';
      setText(statusMessage, describeError(error));
    }
  }

  render();
  return h(
    'form',
    { class: 'stack', onsubmit, oninput: () => setText(statusMessage, '') },
    h('p', { class: 'hint' }, t('limits.hint')),
    h('div', { class: 'fields pairs' }, ...limits.map(({ setting }) => setting.element), interval.element),
    h('button', { class: 'button primary' }, t('limits.save')),
    statusMessage,
  );
}
