// Parses the text of the form's fields. An empty field gives `undefined`.

import { parseDecimal } from '../base/decimal.js';
import { createFieldError, Fields } from '../fair/inspect/fields.js';
import { t } from '../text/verify-texts.js';
/** @import { FieldSpec, FormValues } from './form-schema.js' */

export const KC_DECIMALS = 6;

/** @param {number | string | bigint} units A payout can exceed 2⁵³. */
export function formatKc(units) {
  const digits = String(units).padStart(KC_DECIMALS + 1, '0');
  return `${digits.slice(0, -KC_DECIMALS)}.${digits.slice(-KC_DECIMALS)}\u00a0KC`;
}

/** @param {string} text @param {string} name */
function parseInteger(text, name) {
  if (!/^(\d+|\d{1,3}([, ]\d{3})+)$/.test(text)) throw createFieldError(name, t('field.wholeNumber'));
  const digits = text.replace(/\D/g, '');
  // A KOCase nonce has 64 bits, and its reader takes a string of digits.
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
}

/** Takes 1.05x, 1,05 and 1,234.50, but not the ambiguous 1,234. @param {string} text @param {string} name */
function parseNumber(text, name) {
  const digits = text.replace(/\s*[x×]$/i, '');
  if (/^(\d*\.\d+|0,\d+)$/.test(digits)) return Number(digits.replace(',', '.'));
  const hundredths = parseDecimal(digits, 2);
  if (typeof hundredths !== 'number') throw createFieldError(name, t('field.decimal'));
  return hundredths / 100;
}

/** An amount of KC, in base units. @param {string} text @param {string} name */
function parseAmount(text, name) {
  const units = /^[1-9]\d{0,2},\d{3}$/.test(text) ? 'ambiguous' : parseDecimal(text, KC_DECIMALS);
  if (typeof units !== 'number') throw createFieldError(name, t('field.amount', { decimals: KC_DECIMALS }));
  return units;
}

/** @param {FieldSpec} spec @param {string} rawText */
function parseField({ name, type, unit }, rawText) {
  // White space is part of a seed or a salt. Around anything else it comes from copying.
  const text = type === 'text' ? rawText : rawText.trim();
  if (text === '') return undefined;
  if (unit === 'KC') return parseAmount(text, name);
  if (type === 'integer') return parseInteger(text, name);
  if (type === 'decimal') return parseNumber(text, name);
  return type === 'list' ? text.split(/[\s,;"[\]]+/).filter(Boolean) : text;
}

/**
 * @param {FieldSpec[]} specs
 * @param {FormValues} values
 * @throws {import('../fair/inspect/fields.js').InspectionError} It names the field.
 */
export const parseFormValues = (specs, values) =>
  new Fields(Object.fromEntries(specs.map((spec) => [spec.name, parseField(spec, values[spec.name] ?? '')])));
