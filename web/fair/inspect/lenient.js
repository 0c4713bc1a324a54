// Parsing rules for other sites' records, which follow no specification.

import { t } from '../../text/verify-texts.js';
import { sha256, toBytes } from '../crypto.js';
import { createFieldError, createReader, isObject, readHash, readInteger, readNumber } from './fields.js';
import { compareField, createFinding } from './report.js';
/** @import { Fields, Reader } from './fields.js' */

/** @typedef {Parameters<typeof compareField>[3]} ListMistakes */

/** A list's seeds are hashed again for each bet, so their length is bounded. */
const MAX_SEED_BYTES = 1024;
const HASHED_TEXT_FIELDS = ['serverSeed', 'clientSeed', 'salt', 'playerSeed1', 'playerSeed2', 'playerSeed3'];
const COMMITMENT_FIELDS = ['commitment', 'serverSeedHash'];

/** @type {Reader<string>} */
export const readSeed = createReader(
  (value) => typeof value === 'string' && value !== '' && toBytes(value).length <= MAX_SEED_BYTES,
  t('field.seed', { bytes: MAX_SEED_BYTES }),
);

/** Converts a string such as `25.07` or `1.83x`, and returns anything else unchanged. @param {unknown} value */
function convertNumber(value) {
  const match = typeof value === 'string' && /^(\d+(?:\.\d+)?)\s*[xX×]?$/.exec(value.trim());
  return match && Number.isFinite(Number(match[1])) ? Number(match[1]) : value;
}

/** @type {Reader<number>} */
export const readLenientNumber = (value, name) => readNumber(convertNumber(value), name);
/** @type {Reader<number>} */
export const readLenientInteger = (value, name) => readInteger(convertNumber(value), name);

/** Converts each number that is written as a string, and a string that holds an array or an object. @param {unknown} recorded @returns {any} */
export function convertResult(recorded) {
  if (recorded === undefined) return undefined;
  const isJsonText = typeof recorded === 'string' && /^\s*[[{]/.test(recorded);
  try {
    return JSON.parse(isJsonText ? recorded : JSON.stringify(recorded), (_, value) => convertNumber(value));
  } catch {
    return recorded;
  }
}

/** Each commitment that is stated. @param {Fields} record */
export const readCommitments = (record) =>
  COMMITMENT_FIELDS.filter((name) => record.has(name)).map((name) => ({
    name,
    hash: record.readRequired(name, readHash),
  }));

/**
 * @param {Fields} record
 * @param {string} calculated
 * @param {string | null} [hashOfBytes] What the porting mistake `decoded-seed` gives.
 */
export async function checkCommitments(record, calculated, hashOfBytes) {
  const commitments = readCommitments(record);
  const worst = commitments.find(({ hash }) => hash !== calculated) ?? commitments.at(0);
  const finding = await compareField(worst?.name ?? 'commitment', worst?.hash, calculated);
  return commitments.some(({ hash }) => hash === hashOfBytes)
    ? { ...finding, mistake: 'decoded-seed' }
    : finding;
}

/** Refuses a seed that looks altered by an editor, unless a commitment proves that it is not. @param {Fields} record */
export async function readServerSeed(record) {
  const seed = record.readOptional('serverSeed', readSeed);
  if (seed === undefined) return undefined;
  const isUpperCaseHex = /^[\da-f]{32,}$/i.test(seed) && /[A-F]/.test(seed);
  if (seed === seed.trim() && !isUpperCaseHex) return seed;
  const calculated = await sha256(seed);
  if (readCommitments(record).some(({ hash }) => hash === calculated)) return seed;
  throw createFieldError('serverSeed', t('field.alteredSeed'));
}

/** Notes that name the members which hold a hash and were not read. @param {Fields} record */
export function describeUnreadHashes({ own }) {
  const readNames = [...COMMITMENT_FIELDS, 'serverSeed', 'clientSeed', 'signer'];
  const names = Object.keys(own).filter(
    (name) =>
      !readNames.includes(name) &&
      !name.startsWith('playerSeed') &&
      typeof own[name] === 'string' &&
      /^[\da-f]{64}$/i.test(own[name].trim()),
  );
  return names.length > 0 ? [t('note.unreadHashes', { names: names.join(', ') })] : [];
}

/** A note on the first hashed text that an editor may have changed invisibly. @param {Fields} record */
export function describeFragileText(record) {
  const playerSeeds = Array.isArray(record.get('playerSeeds')) ? record.get('playerSeeds') : [];
  const members = [
    ...HASHED_TEXT_FIELDS.map((name) => [name, record.get(name)]),
    ...playerSeeds.map((/** @type {any} */ item) => ['playerSeeds', item?.seed ?? item]),
  ];
  const [name, text] =
    members.find(([, value]) => typeof value === 'string' && /^ | $|[^ -~]/.test(value)) ?? [];
  if (!name) return [];
  const escapeCharacter = (/** @type {string} */ character) =>
    `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return [t('note.fragileText', { name, text: text.replace(/^ | $|[^ -~]/gu, escapeCharacter) })];
}

/** @param {unknown} recorded @param {unknown} calculated */
const createIncomparableFinding = (recorded, calculated) =>
  createFinding('unsupported', 'found.incomparable', {
    recorded: JSON.stringify(recorded),
    calculated: JSON.stringify(calculated),
  });

/** Text that is not a number is no evidence against the operator. @param {unknown} recorded @param {unknown} calculated @param {ListMistakes} [listMistakes] */
export const compareStrictResult = async (recorded, calculated, listMistakes) =>
  typeof recorded === 'string'
    ? createIncomparableFinding(recorded, calculated)
    : compareField('result', recorded, calculated, listMistakes);

/** @param {unknown} value @returns {value is number[]} */
const isNumberList = (value) => Array.isArray(value) && value.every((item) => typeof item === 'number');

/** @param {unknown} value */
const getJsonType = (value) => (isObject(value) ? 'record' : Array.isArray(value) ? 'array' : typeof value);

/** Disregards the order of positions, and floating-point noise. @param {any} recorded @param {any} calculated @param {ListMistakes} [listMistakes] */
export async function compareLenientResult(recorded, calculated, listMistakes) {
  if (recorded !== undefined && getJsonType(recorded) !== getJsonType(calculated))
    return createIncomparableFinding(recorded, calculated);
  const sortNumbers = (/** @type {number[]} */ numbers) => numbers.toSorted((a, b) => a - b).join();
  const isEquivalent =
    isNumberList(recorded) && isNumberList(calculated)
      ? sortNumbers(recorded) === sortNumbers(calculated)
      : typeof recorded === 'number' && Math.abs(recorded - calculated) < calculated * 1e-9;
  return isEquivalent
    ? createFinding('matches', 'found.agrees')
    : compareField('result', recorded, calculated, listMistakes);
}
