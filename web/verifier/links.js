// The URL fragment, which no server sees: `#record=JSON`, or the form's fields by name.

import { toDecimalText } from '../base/decimal.js';
import { getMember, InspectionError, isObject } from '../fair/inspect/fields.js';
import { KOCASE_SCHEME } from '../fair/inspect/kocase.js';
import { toFields } from '../fair/inspect/record.js';
import { t } from '../text/verify-texts.js';
import { GAMES_BY_SCHEME, listFields } from './form-schema.js';
import { KC_DECIMALS } from './form-values.js';
/** @import { FormValues } from './form-schema.js' */

const FIELD_BY_ALIAS = new Map([
  ['serverSeedHash', 'commitment'],
  ['hash', 'gameHash'],
  ['roll', 'result'],
]);

/** @param {string} message */
const createLinkError = (message) => new InspectionError('invalid_link', message);

/** Fills in a missing scheme and game. @param {FormValues} values @returns {FormValues} */
function resolveGame(values) {
  const scheme = values.scheme === 'kocase' ? KOCASE_SCHEME : (values.scheme ?? 'gfs');
  if (!Object.hasOwn(GAMES_BY_SCHEME, scheme))
    throw createLinkError(
      t('link.unknown', { name: 'scheme', value: scheme, words: Object.keys(GAMES_BY_SCHEME).join(', ') }),
    );
  const games = GAMES_BY_SCHEME[scheme];
  const game = values.game ?? ('gameHash' in values ? 'crash' : games[0]);
  if (!games.includes(game))
    throw createLinkError(t('link.unknown', { name: 'game', value: game, words: games.join(', ') }));
  return { ...values, scheme, game };
}

/**
 * @param {string} fragment Without its `#`.
 * @returns {{record: string} | {values: FormValues} | null} `null` if it has no value.
 * @throws {InspectionError} For a parameter that would go unchecked: the reader would take it as verified.
 */
export function parseLink(fragment) {
  /** @type {Map<string, string>} */
  const parameters = new Map();
  for (const [key, value] of new URLSearchParams(fragment)) {
    const name = FIELD_BY_ALIAS.get(key) ?? key;
    if (parameters.has(name)) throw createLinkError(t('link.repeated', { name }));
    if (value !== '') parameters.set(name, value);
  }
  if (parameters.size === 0) return null;
  const record = parameters.get('record');
  if (record) return { record };

  const values = resolveGame(Object.fromEntries(parameters));
  const knownNames = ['scheme', 'game', ...listFields(values.scheme, values.game).map(({ name }) => name)];
  for (const [name, value] of parameters) {
    if (!knownNames.includes(name))
      throw createLinkError(t('link.unused', { name, words: knownNames.join(', ') }));
    // An input element drops line breaks, so the form would check another value.
    if (/[\r\n]/.test(value)) throw createLinkError(t('link.lineBreak', { name }));
  }
  return { values };
}

/** @param {FormValues} values @returns The fragment, without its `#`. */
export const formatLink = (values) =>
  String(new URLSearchParams(Object.entries(values).filter(([, value]) => value !== '')));

/** @param {string} name @param {unknown} value A record's member, as the form shows it. */
function formatMember(name, value) {
  if (name === 'wager' || name === 'payout')
    return Number.isSafeInteger(Number(value)) ? toDecimalText(Number(value), KC_DECIMALS) : '';
  if (Array.isArray(value)) return value.join(', ');
  return String(getMember(value, 'bucket') ?? value);
}

/**
 * The form's values for one record.
 * @param {string} text
 * @returns {FormValues | null} `null` for anything else, such as a receipt or a seed's list.
 */
export function convertRecordToValues(text) {
  try {
    const record = toFields(JSON.parse(text)).own;
    if (!isObject(record) || !('gameHash' in record || 'nonce' in record)) return null;
    const members = Object.entries({ ...record, ...record.params }).filter(([, value]) => value !== null);
    const values = Object.fromEntries(
      members.map(([key, value]) => [FIELD_BY_ALIAS.get(key) ?? key, formatMember(key, value)]),
    );
    return resolveGame(values);
  } catch {
    return null;
  }
}
