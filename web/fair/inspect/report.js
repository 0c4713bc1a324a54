import { t } from '../../text/verify-texts.js';
import { toCanonicalJson } from '../canonical.js';
import { checkSignature, getWorstState } from '../crypto.js';
/** @import { TextValues } from '../../text/translator.js' */
/** @import { TextKey } from '../../text/verify-texts.js' */
/** @import { State } from '../crypto.js' */
/** @import { Fields } from './fields.js' */

/**
 * @typedef {'matches' | 'incomplete' | 'mismatch'} Status
 * @typedef {'single-player' | 'crash' | 'flight' | 'kocase' | 'aviator' | 'receipt' | 'seed-list'} Kind
 * @typedef {(typeof CHECK_ORDER)[number]} CheckName
 * @typedef {{state: State, detail: string, optional?: boolean, mistake?: string}} Finding
 *   With `optional`, the record can be complete without this evidence.
 * @typedef {{scheme: import('../chain-schemes.js').ChainScheme, hash: string, game?: number}} ChainPosition
 *
 * @typedef {object} Subject What a page needs, beside `computed`, to display a result.
 * @property {string} game
 * @property {number} [parameter]
 * @property {number} [target]
 * @property {'over' | 'under'} [direction]
 * @property {bigint} [wager] KOCase's, in base units.
 * @property {number} [winChance] KOCase's, in percent.
 * @property {ChainPosition} [chain]
 */

export const CHECK_ORDER = /** @type {const} */ ([
  'Commitment',
  'Client seed',
  'Chain link',
  'Cursor',
  'Signature',
  'Co-signature',
  'Salt',
  'Digest',
  'Outcome',
  'Payout',
  'Receipt',
  'Beacon',
  'Nonces',
]);

/** @param {Status[]} statuses @returns {Status} */
export const getWorstStatus = (statuses) =>
  statuses.includes('mismatch') ? 'mismatch' : statuses.includes('incomplete') ? 'incomplete' : 'matches';

/** What the inspector says of one record. */
export class Report {
  /** @type {Status} */
  status = 'matches';
  /** @type {unknown} `null` while the seed is secret. */
  computed = null;
  /** @type {{name: CheckName, state: State, detail: string}[]} */
  checks = [];
  /** @type {string | undefined} The code of a porting mistake that would give the recorded value. */
  mistake;
  /** @type {[string, string][]} */
  working = [];
  /** @type {Subject | undefined} */
  subject;
  /** @type {string[]} */
  notes = [];
  /** @type {string | undefined} A scheme that fits a record which names none. */
  suggestedScheme;
  /** @type {Report[]} Of a seed's list. */
  bets = [];

  /** @param {Kind} kind @param {number} [nonce] */
  constructor(kind, nonce) {
    this.kind = kind;
    this.nonce = nonce;
  }

  /** Of two checks with one name, the worse is kept. @param {CheckName} name @param {Finding} finding */
  addCheck(name, { state, detail, optional, mistake }) {
    const affectsStatus = !(optional && state === 'not-provided');
    if (affectsStatus)
      this.status = getWorstStatus([
        this.status,
        state === 'matches' || state === 'mismatch' ? state : 'incomplete',
      ]);
    this.mistake = mistake ?? this.mistake;
    const previous = this.getState(name);
    if (previous && getWorstState([previous, state]) === previous) return;
    this.checks = [...this.checks.filter((check) => check.name !== name), { name, state, detail }].sort(
      (a, b) => CHECK_ORDER.indexOf(a.name) - CHECK_ORDER.indexOf(b.name),
    );
  }

  /** @param {CheckName} name */
  getState(name) {
    return this.checks.find((check) => check.name === name)?.state;
  }

  /**
   * For a report under a `scheme` that was only guessed, which can never give `matches`.
   * @param {string} scheme
   * @returns `null` unless the outcome fits.
   */
  toSuggestion(scheme) {
    if (this.getState('Outcome') !== 'matches') return null;
    this.addCheck('Outcome', createFinding('unsupported', 'found.suggestedScheme', { scheme }));
    this.suggestedScheme = scheme;
    return this;
  }

  /** @param {TextKey} step @param {unknown} value @param {TextValues} [values] */
  addStep(step, value, values) {
    this.working.push([t(step, values), typeof value === 'object' ? JSON.stringify(value) : String(value)]);
  }
}

/** @param {State} state @param {TextKey} key @param {TextValues} [values] @returns {Finding} */
export const createFinding = (state, key, values) => ({ state, detail: t(key, values) });

export const UNREVEALED = createFinding('not-provided', 'found.unrevealed');
export const UNSIGNED = { ...createFinding('not-provided', 'found.unsigned'), optional: true };

/**
 * Compares a member with the calculated value.
 * @param {string} name
 * @param {unknown} recorded
 * @param {unknown} calculated
 * @param {() => Promise<[string, unknown][]>} [listMistakes] What each known mistake would give, tried on a mismatch.
 * @returns {Promise<Finding>}
 */
export async function compareField(name, recorded, calculated, listMistakes) {
  if (recorded === undefined) return createFinding('not-provided', 'found.absent', { name });
  if (toCanonicalJson(recorded) === toCanonicalJson(calculated))
    return createFinding('matches', 'found.agrees');
  const trial = (await listMistakes?.())?.find(
    ([, value]) => toCanonicalJson(value) === toCanonicalJson(recorded),
  );
  return {
    ...createFinding('mismatch', 'found.differs', findFirstDifference(name, recorded, calculated)),
    mistake: trial?.[0],
  };
}

/** @param {string} name @param {any} recorded @param {any} calculated @returns {TextValues} */
function findFirstDifference(name, recorded, calculated) {
  const nested = [recorded, calculated].every((value) => typeof value === 'object' && value !== null);
  const key =
    nested &&
    Object.keys(calculated).find(
      (key) => toCanonicalJson(recorded[key]) !== toCanonicalJson(calculated[key]),
    );
  if (key)
    return findFirstDifference(
      Array.isArray(calculated) ? `${name}[${key}]` : `${name}.${key}`,
      recorded[key] ?? null,
      calculated[key],
    );
  const [recordedJson, calculatedJson] = [recorded, calculated].map((value) => toCanonicalJson(value));
  return { name, recorded: recordedJson, calculated: calculatedJson };
}

/** @param {State} state @param {string} signer */
export const createSignatureFinding = (state, signer) =>
  createFinding(
    state,
    state === 'matches' ? 'found.signed' : state === 'mismatch' ? 'found.notSigned' : 'fair.unsupported',
    { signer },
  );

/** @param {Fields} record @param {{signer: string, signature: string}} seal @param {string[]} omittedKeys */
export async function checkRecordSignature(record, seal, omittedKeys) {
  if (record.hasLoneSurrogate) return createFinding('unsupported', 'found.loneSurrogate');
  return createSignatureFinding(
    await checkSignature(seal, toCanonicalJson(record.own, omittedKeys)),
    seal.signer,
  );
}
