// Stateless checks of the server's responses in seed-pair games.

import { toCanonicalJson } from '../../fair/canonical.js';
import { sha256 } from '../../fair/crypto.js';
import { InspectionError } from '../../fair/inspect/fields.js';
import { inspect } from '../../fair/inspect/inspect.js';
import { inspectRecord } from '../../fair/inspect/record.js';
import { checkReceipt } from '../../fair/receipt.js';
import { containsMembers } from '../model/members.js';
/** @import { Report } from '../../fair/inspect/report.js' */
/** @import { Roll, SeedList } from '../../net/protocol.js' */
/** @import { GameDefinition } from '../model/definition.js' */
/** @import { Rotation, RollExchange } from '../model/seed-pair-game.js' */

/** The inspector checks these against the rest of a listed roll. */
const UNCOMPARED_MEMBERS = ['betId', 'multiplier', 'receipt'];

/**
 * Maps an `InspectionError` to `null`, which callers count as a failed check.
 * @param {unknown} error
 */
const nullIfUnreadable = (error) => (error instanceof InspectionError ? null : Promise.reject(error));

/** @param {Roll} roll @param {string} [serverSeed] @returns {Promise<Report | null>} */
export const inspectRoll = (roll, serverSeed) => inspectRecord(roll, { serverSeed }).catch(nullIfUnreadable);

/** @param {SeedList} list @returns {Promise<Report | null>} */
export const inspectList = (list) => inspect(JSON.stringify(list)).catch(nullIfUnreadable);

/**
 * Returns whether `roll` is the requested wager, on an unused nonce.
 * @param {RollExchange} exchange
 * @param {string} gameName
 */
export function matchesWager({ before, wager, roll }, gameName) {
  const { record } = roll;
  // Another commitment implies a rotation on another socket, which only later responses can disprove.
  const onKnownPair = record.commitment === before.commitment;
  return (
    containsMembers(roll, wager) &&
    record.game === gameName &&
    (!onKnownPair || (record.clientSeed === before.clientSeed && record.nonce >= before.nonce))
  );
}

/**
 * The record's signature covers the roll alone. The receipt also signs the stake, parameters and payout.
 * @param {Roll} roll
 * @param {string} currency
 * @param {GameDefinition} definition
 */
export async function isValidReceipt(roll, currency, { name, formatParameters }) {
  const { betId, receipt, record, stake, payout } = roll;
  const expectedEntry =
    `game=${name} bet=${betId} commitment=${record.commitment} nonce=${record.nonce} currency=${currency} ` +
    `stake=${stake} ${formatParameters(roll)} payout=${payout}`;
  if (receipt?.entry !== expectedEntry || receipt.seal?.signer !== record.signer) return false;
  return Array.isArray(receipt.path) && (await checkReceipt(receipt)) !== 'mismatch';
}

/** @param {Rotation} rotation */
export const startsCommittedPair = ({ before, clientSeed, after }) =>
  after.commitment === before.nextCommitment && after.clientSeed === clientSeed && after.nonce === 0;

/**
 * Accepts the committed pair with a matching reveal, or a race with another tab's rotation.
 * @param {Rotation} rotation
 */
export async function isValidRotation(rotation) {
  const { before, after } = rotation;
  const revealed = after.revealedSeed ? await sha256(after.revealedSeed) : null;
  return (
    revealed === before.nextCommitment || (startsCommittedPair(rotation) && revealed === before.commitment)
  );
}

/**
 * Returns whether `list` contains each of `localRolls` unchanged.
 * @param {SeedList} list
 * @param {Roll[]} localRolls
 */
export function containsRolls(list, localRolls) {
  const listed = new Map(list.bets.map((roll) => [toCanonicalJson(roll.record), roll]));
  return localRolls.every((roll) => {
    const members = Object.entries(roll).filter(([name]) => !UNCOMPARED_MEMBERS.includes(name));
    return containsMembers(listed.get(toCanonicalJson(roll.record)) ?? {}, Object.fromEntries(members));
  });
}
