import { toDecimalText, parseDecimal } from '../base/decimal.js';
import { InputError, LOCALE, t } from './texts.js';

const NUMBER_FORMAT = new Intl.NumberFormat(LOCALE);
const DECIMAL_SEPARATOR = NUMBER_FORMAT.format(0.5).charAt(1);
const PERCENT_FORMAT = new Intl.NumberFormat(LOCALE, { style: 'percent', maximumFractionDigits: 4 });
const DATE_TIME_FORMAT = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium', timeStyle: 'short' });

export const formatNumber = NUMBER_FORMAT.format;
export const formatPercent = PERCENT_FORMAT.format;
export const formatDateTime = DATE_TIME_FORMAT.format;

/** @param {number} units Not negative. @param {number} decimals */
export function formatDecimal(units, decimals) {
  const [whole, fraction] = toDecimalText(units, decimals).split('.');
  return NUMBER_FORMAT.format(BigInt(whole)) + (fraction ? DECIMAL_SEPARATOR + fraction : '');
}

/** @param {number} units @param {number} decimals */
export const formatInputValue = (units, decimals) =>
  toDecimalText(units, decimals).replace('.', DECIMAL_SEPARATOR);

/** @param {number} hundredths */
export const formatMultiplier = (hundredths) => `${formatDecimal(hundredths, 2)}×`;

/** @param {number} ms As 4:07 or 1:04:07. */
export function formatDuration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const pad = (/** @type {number} */ part) => String(part).padStart(2, '0');
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)}`;
}

/**
 * @param {string} text
 * @param {number} decimals
 * @throws {InputError}
 */
export function readDecimal(text, decimals) {
  const units = parseDecimal(text, decimals);
  if (typeof units === 'number') return units;
  const requiresInteger = units === 'tooPrecise' && decimals === 0;
  throw new InputError(t(requiresInteger ? 'input.whole' : `input.${units}`, { decimals }));
}

/** Formats and parses the amounts of one currency. */
export class CurrencyFormat {
  /** @param {string} code @param {number} decimals */
  constructor(code, decimals) {
    this.code = code;
    this.decimals = decimals;
  }

  /** @param {number} units As 1,250.00. */
  formatAmount(units) {
    return (units < 0 ? '−' : '') + formatDecimal(Math.abs(units), this.decimals);
  }

  /** @param {number} units As 1,250.00 EUR. */
  formatWithCode(units) {
    return `${this.formatAmount(units)}\u00a0${this.code}`;
  }

  /** @param {number} units As +1,250.00. */
  formatSigned(units) {
    return (units > 0 ? '+' : '') + this.formatAmount(units);
  }

  /** @param {number} units As 1250.00, for an input. */
  formatInput(units) {
    return formatInputValue(units, this.decimals);
  }

  /** @param {string} text @throws {InputError} */
  parse(text) {
    return readDecimal(text, this.decimals);
  }
}
