// A seed's list: `{serverSeed, betCount, bets}`, with the seed beside unchanged records.

import { t } from '../../text/verify-texts.js';
import { getWorstState } from '../crypto.js';
import { findField } from './field-names.js';
import { Fields, INHERITED_MEMBERS, InspectionError, readInteger } from './fields.js';
import { hasLoneSurrogate, parseRecord, splitChildren } from './json.js';
import { KOCASE_SCHEME } from './kocase.js';
import { readServerSeed } from './lenient.js';
import { inspectFields, LIST_MEMBERS, toFields } from './record.js';
import { CHECK_ORDER, createFinding, getWorstStatus, Report } from './report.js';
import { findIdentityConflicts, IDENTITY_CHECKS } from './seed-identity.js';
/** @import { Finding } from './report.js' */

/** The `type` of server output that has `bets` and is no seed's list. */
const NON_LIST_TYPES = ['"chain"', '"notice"', '"bets"', '"welcome"', '"account"', '"table"'];
const MAX_NOTES = 10;
const MAX_LISTED_NONCES = 10;

/** @param {string} text Valid JSON. @returns The list's header and its bets' JSON, or `null` if it is no list. */
function parseList(text) {
  const children = splitChildren(text);
  /** @type {Map<string, string>} */
  const members = new Map();
  let repeatedKey;
  for (const [key, json] of children) {
    const name = findField(String(key)) ?? String(key);
    if (![...INHERITED_MEMBERS, ...LIST_MEMBERS, 'gameHash'].includes(name)) continue;
    if ((members.get(name) ?? json) !== json) repeatedKey = name;
    members.set(name, json);
  }
  const [betsJson, otherList] = LIST_MEMBERS.flatMap((name) => members.get(name) ?? []);
  if (!betsJson?.startsWith('[') || otherList || members.has('gameHash')) return null;
  const rawMembers = new Map(children);
  const hasSeed = (rawMembers.get('serverSeed') ?? 'null') !== 'null';
  if (NON_LIST_TYPES.includes(rawMembers.get('type') ?? '') && !hasSeed) return null;
  if (repeatedKey) throw new InspectionError('invalid_json', t('unreadable.repeated', { key: repeatedKey }));
  const header = parseRecord(
    `{${INHERITED_MEMBERS.flatMap((name) => (members.has(name) ? `"${name}":${members.get(name)}` : []))}}`,
  );
  if (hasLoneSurrogate(header)) throw new InspectionError('invalid_json', t('found.loneSurrogate'));
  return { header, entries: splitChildren(betsJson).map(([, json]) => json) };
}

/** @param {{header: object, entries: string[]}} list @param {Report[]} bets Gets each bet's report. */
async function inspectBets({ header, entries }, bets) {
  const records = [];
  for (const json of entries) {
    try {
      const record = toFields(parseRecord(json), header);
      const bet = await inspectFields(record);
      if (bet.nonce === undefined || bet.kind !== (bets[0] ?? bet).kind)
        throw new InspectionError('unknown_record', t('unreadable.mixed'));
      records.push(record);
      bets.push(bet);
    } catch (error) {
      if (!(error instanceof InspectionError)) throw error;
      throw new InspectionError(
        error.code,
        t('unreadable.inBet', { number: bets.length + 1, reason: error.message }),
      );
    }
  }
  return records;
}

/** 0 in GFS/1.0 and 1 in KOCase. Stake's is not specified, so either is accepted. @param {Report[]} bets @param {unknown} scheme */
function getFirstNonce(bets, scheme) {
  if (bets[0] ? bets[0].kind === 'kocase' : scheme === KOCASE_SCHEME) return 1;
  return Number(scheme === 'stake' && !bets.some(({ nonce }) => nonce === 0));
}

/** @param {string} text Valid JSON. @returns {Promise<Report | null>} `null` if it is no list. */
export async function inspectSeedList(text) {
  const list = parseList(text);
  if (!list) return null;
  const header = new Fields(list.header);
  await readServerSeed(header);
  const betCount = header.readOptional('betCount', readInteger);

  const report = new Report('seed-list');
  const { bets } = report;
  const conflicts = findIdentityConflicts(await inspectBets(list, bets));
  summarizeBets(report);
  // A page of a player's bets has the shape of a list, but does not claim one seed.
  if (conflicts.length > 0 && !header.has('betCount', ...Object.keys(IDENTITY_CHECKS))) {
    report.addCheck('Commitment', createFinding('unsupported', 'found.severalSeeds'));
    report.addCheck('Nonces', createFinding('not-provided', 'found.noCount', { detail: '' }));
    return report;
  }
  for (const { name, check } of conflicts) {
    if (name !== 'clientSeed' || bets[0].kind !== 'kocase')
      report.addCheck(check, createFinding('mismatch', 'found.mixedSeeds', { name }));
  }
  const nonces = bets.map((bet) => bet.nonce ?? 0);
  report.addCheck('Nonces', checkNonces(nonces, getFirstNonce(bets, header.get('scheme')), betCount));
  return report;
}

/** @param {Report} report Gets each check in the worst state that any bet has it. */
function summarizeBets(report) {
  const { bets } = report;
  report.status = getWorstStatus([report.status, ...new Set(bets.map((bet) => bet.status))]);
  report.suggestedScheme = bets.find((bet) => bet.suggestedScheme)?.suggestedScheme;
  report.notes = [...new Set(bets.flatMap((bet) => bet.notes))].slice(0, MAX_NOTES);
  for (const name of CHECK_ORDER) {
    const checks = bets.flatMap((bet) =>
      bet.checks.filter((check) => check.name === name).map((check) => ({ ...check, bet })),
    );
    const state = getWorstState(checks.map((check) => check.state));
    const worstChecks = checks.filter((check) => check.state === state);
    if (worstChecks.length === 0) continue;
    const { detail, bet } = worstChecks[0];
    const values = { detail, nonce: bet.nonce ?? 0, count: worstChecks.length, total: bets.length };
    const isMismatch = state === 'mismatch';
    report.addCheck(name, {
      ...createFinding(state, isMismatch ? 'found.atNonce' : 'found.ofBets', values),
      optional: true,
      mistake: isMismatch ? bet.mistake : undefined,
    });
  }
  if (bets.length === 0) report.addCheck('Outcome', createFinding('not-provided', 'found.noBets'));
}

/** @param {number[]} nonces @param {number} first @param {number | undefined} betCount @returns {Finding} */
function checkNonces(nonces, first, betCount) {
  const end = first + (betCount ?? Infinity);
  const sorted = nonces.toSorted((a, b) => a - b);
  const boundaries = [
    first - 1,
    ...sorted.filter((nonce) => nonce < end),
    ...(betCount === undefined ? [] : [end]),
  ];
  const faults = {
    missing: boundaries.slice(1).flatMap((nonce, before) => {
      const [from, to] = [boundaries[before] + 1, nonce - 1];
      return from > to ? [] : from === to ? `${from}` : `${from}–${to}`;
    }),
    repeated: [...new Set(sorted.filter((nonce, index) => nonce === sorted[index - 1]))],
    extra: sorted.filter((nonce) => nonce >= end),
  };
  const detail = /** @type {const} */ (['missing', 'repeated', 'extra'])
    .filter((fault) => faults[fault].length > 0)
    .map((fault) =>
      t(`found.nonces.${fault}`, {
        nonces:
          faults[fault].slice(0, MAX_LISTED_NONCES).join(', ') +
          (faults[fault].length > MAX_LISTED_NONCES ? '…' : ''),
      }),
    )
    .join(' ');
  // With no count, the list does not claim to be whole.
  if (betCount === undefined && faults.repeated.length === 0)
    return createFinding('not-provided', 'found.noCount', { detail });
  return detail ? { state: 'mismatch', detail } : createFinding('matches', 'found.allListed');
}
