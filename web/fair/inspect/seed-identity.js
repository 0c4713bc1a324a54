// Checks that a record, its entry, its list and the list's other bets name one seed pair.

import { toCanonicalJson } from '../canonical.js';
import { Fields } from './fields.js';
import { createFinding } from './report.js';
/** @import { CheckName, Report } from './report.js' */

/** @type {Record<string, CheckName>} The members that identify a seed pair, and the check that a conflict fails. */
export const IDENTITY_CHECKS = {
  serverSeed: 'Commitment',
  commitment: 'Commitment',
  serverSeedHash: 'Commitment',
  clientSeed: 'Client seed',
};

/** Seeds are compared exactly, and commitments in any case. @param {string} name @param {unknown} value */
function normalizeValue(name, value) {
  if (typeof value !== 'string') return toCanonicalJson(value);
  return name.endsWith('Seed') ? value : value.toLowerCase();
}

/** The members that have more than one value among `records`. @param {Fields[]} records */
export const findIdentityConflicts = (records) =>
  Object.entries(IDENTITY_CHECKS).flatMap(([name, check]) => {
    const stating = records.filter((record) => record.has(name));
    const values = [...new Set(stating.map((record) => normalizeValue(name, record.get(name))))];
    return values.length > 1 ? [{ name, check, values }] : [];
  });

/** @param {Fields} record @param {Report} report Gets a mismatch for each conflict among the record, its entry and its list. */
export function checkSeedIdentity({ own, entry, list }, report) {
  for (const { name, check, values } of findIdentityConflicts(
    [own, entry, list].map((layer) => new Fields(layer)),
  )) {
    const [first, second] = values.map((value) => JSON.stringify(value));
    report.addCheck(check, createFinding('mismatch', 'found.conflictingSeeds', { name, first, second }));
  }
}
