import { t } from '../../text/verify-texts.js';
import { isHex } from '../crypto.js';

/** Why an input gets no report. The codes are those of the `verify` command. */
export class InspectionError extends Error {
  /** @param {string} code @param {string} reason @param {string} [field] The member that is at fault. */
  constructor(code, reason, field) {
    super(field ? `${field}: ${reason}` : reason);
    this.code = code;
    this.reason = reason;
    this.field = field;
  }
}

/** @param {string} name @param {string} reason */
export const createFieldError = (name, reason) => new InspectionError('invalid_field', reason, name);

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** @param {unknown} value @param {string} name A member that is `null` counts as absent. */
export const getMember = (value, name) =>
  isObject(value) && Object.hasOwn(value, name) ? (value[name] ?? undefined) : undefined;

/** Shortest name first, as the command does, so that no verdict depends on a file's member order. @param {unknown} value */
export const listMembers = (value) =>
  Object.entries(isObject(value) ? value : {}).sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1));

/**
 * @template T
 * @typedef {(value: any, name: string) => T} Reader Returns a member's value, or throws an error that names it.
 */

/** What a seed's list, or the entry around a record, may state for the record. */
export const INHERITED_MEMBERS = [
  'scheme',
  'hashScheme',
  'serverSeed',
  'serverSeedHash',
  'commitment',
  'clientSeed',
  'betCount',
  'publishedAt',
  'startedAt',
  'currency',
];

/** Typed access to a record, with errors that name the field. */
export class Fields {
  /** Readers differ on a lone surrogate, so they could differ on what was signed. */
  hasLoneSurrogate = false;

  /**
   * @param {any} own The record itself, which is all that its signature covers.
   * @param {{entry?: any, list?: object}} [context] The object around the record, such as `{record, stake}`,
   *   and the `INHERITED_MEMBERS` of its seed's list.
   */
  constructor(own, { entry, list } = {}) {
    this.own = own;
    this.entry = entry;
    this.list = list;
  }

  /** The record's value, or else the entry's, or else the list's. @param {string} name */
  get(name) {
    const entry = INHERITED_MEMBERS.includes(name) ? this.entry : undefined;
    return getMember(this.own, name) ?? getMember(entry, name) ?? getMember(this.list, name);
  }

  /** @param {string[]} names Whether it has any of them. */
  has(...names) {
    return names.some((name) => this.get(name) !== undefined);
  }

  /** @template T @param {string} name @param {Reader<T>} read */
  readOptional(name, read) {
    return this.has(name) ? read(this.get(name), name) : undefined;
  }

  /** @template T @param {string} name @param {Reader<T>} read */
  readRequired(name, read) {
    if (!this.has(name)) throw new InspectionError('missing_field', t('field.missing'), name);
    return read(this.get(name), name);
  }

  /** @param {string} name @param {string} expected The one calculation that it may name. */
  requireIdentifier(name, expected) {
    if (this.readRequired(name, readAny) !== expected)
      throw new InspectionError('unsupported_spec', t('field.oneOf', { words: expected }), name);
  }

  readSeal() {
    return {
      signer: this.readRequired('signer', createHexReader(32)),
      signature: this.readRequired('signature', createHexReader(64)),
    };
  }
}

/** @param {(value: any) => boolean} isValid @param {string} requirement @returns {Reader<any>} */
export const createReader = (isValid, requirement) => (value, name) => {
  if (!isValid(value)) throw createFieldError(name, requirement);
  return value;
};

/** @type {Reader<any>} */
export const readAny = (value) => value;
/** @type {Reader<string>} */
export const readText = createReader((value) => typeof value === 'string', t('field.text'));
/** @type {Reader<number>} */
export const readNumber = createReader((value) => typeof value === 'number', t('field.number'));
/** @type {Reader<number>} */
export const readInteger = createReader(
  (value) => Number.isSafeInteger(value) && value >= 0,
  t('field.integer'),
);
/** @param {number} bytes @returns {Reader<string>} Text that gets hashed is never repaired. */
export const createHexReader = (bytes) =>
  createReader((value) => isHex(value, bytes), t('field.hex', { digits: 2 * bytes }));
/** @type {Reader<string>} A hash that is only compared, so its case does not matter. */
export const readHash = (value, name) => createHexReader(32)(readText(value, name).toLowerCase(), name);
/** @type {Reader<string>} A SHA-512 digest, in any case. */
export const readDigest = (value, name) => createHexReader(64)(readText(value, name).toLowerCase(), name);
/** @template {string} Word @param {Word[]} words @returns {Reader<Word>} */
export const createEnumReader = (...words) =>
  createReader((value) => words.includes(value), t('field.oneOf', { words: words.join(', ') }));
