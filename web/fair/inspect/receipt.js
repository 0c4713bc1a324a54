import { t } from '../../text/verify-texts.js';
import { isHex } from '../crypto.js';
import { calculateOdds } from '../dice.js';
import { checkReceipt, computeMerkleRoot, parseDiceEntry, parseRefusalEntry } from '../receipt.js';
import {
  createHexReader,
  Fields,
  getMember,
  readAny,
  readInteger,
  createReader,
  readText,
} from './fields.js';
import { convertResult } from './lenient.js';
import { createFinding, Report, createSignatureFinding } from './report.js';
/** @import { Receipt } from '../../net/protocol.js' */

/** @typedef {NonNullable<ReturnType<typeof parseDiceEntry>>} DiceEntry */

const readPath = createReader(
  (path) => Array.isArray(path) && path.every((hash) => isHex(hash, 32)),
  t('field.path'),
);
const readSeal = createReader(
  (seal) => Object.keys(seal).length === 2 && isHex(seal.signer, 32) && isHex(seal.signature, 64),
  t('field.seal'),
);

/** @param {unknown} value @returns {Receipt} */
function readReceipt(value) {
  const fields = new Fields(value);
  const readers = Object.entries({
    entry: readText,
    index: readInteger,
    count: readInteger,
    path: readPath,
    seal: readSeal,
  });
  for (const [name] of readers) fields.readRequired(name, readAny);
  for (const [name, read] of readers) fields.readRequired(name, read);
  return fields.own;
}

/** @param {Receipt} receipt */
const checkReceiptSignature = async (receipt) =>
  (await computeMerkleRoot(receipt))
    ? createSignatureFinding(await checkReceipt(receipt), receipt.seal.signer)
    : createFinding('mismatch', 'found.badPath');

/** @param {[name: string, stated: unknown][]} members @param {Record<string, unknown>} signedValues */
function compareMembers(members, signedValues) {
  const [name, stated] =
    members.find(([name, value]) => value !== undefined && value !== signedValues[name]) ?? [];
  if (!name) return createFinding('matches', 'found.receiptAgrees');
  const values = { name, stated: JSON.stringify(stated), signed: JSON.stringify(signedValues[name]) };
  return createFinding('mismatch', 'found.receiptDiffers', values);
}

/** @param {DiceEntry} signedEntry @param {Fields} record */
function compareDiceEntry(signedEntry, record) {
  const commitment = record.get('commitment');
  const getNumber = (/** @type {string} */ name) => convertResult(getMember(record.entry, name));
  return compareMembers(
    [
      ['commitment', typeof commitment === 'string' ? commitment.toLowerCase() : undefined],
      ['nonce', convertResult(record.get('nonce'))],
      ['betId', getNumber('betId')],
      ['currency', getMember(record.entry, 'currency')],
      ['currency', getMember(record.list, 'currency')],
      ['stake', getNumber('stake')],
      ['target', getNumber('target')],
      ['over', getMember(record.entry, 'over')],
      ['payout', getNumber('payout')],
    ],
    signedEntry,
  );
}

/** @param {string} entry @param {unknown} message The object around the receipt, if any. @param {Report} report */
function checkEntry(entry, message, report) {
  const diceEntry = parseDiceEntry(entry);
  const refusal = parseRefusalEntry(entry);
  if (diceEntry) {
    const { payout } = diceEntry;
    const winPayout = calculateOdds(diceEntry).winPayout;
    if (payout !== 0 && payout !== winPayout)
      report.addCheck('Payout', createFinding('mismatch', 'found.impossiblePayout', { payout, winPayout }));
    else if (message)
      report.addCheck('Receipt', compareDiceEntry(diceEntry, new Fields(message, { entry: message })));
  } else if (refusal) {
    /** @type {[string, unknown][]} */
    const members = ['action', 'code', 'at'].map((name) => [name, getMember(message, name)]);
    if (message) report.addCheck('Receipt', compareMembers(members, refusal));
  } else if (entry.startsWith('game=dice') || entry.includes(' refused=')) {
    report.addCheck('Receipt', createFinding('unsupported', 'found.malformedEntry'));
  }
}

/** @param {Fields} record A receipt that comes without a record. */
export async function inspectReceipt(record) {
  const receipt = readReceipt(record.own);
  const root = await computeMerkleRoot(receipt);
  const report = new Report('receipt');
  report.computed = { entry: receipt.entry.toWellFormed(), root };
  report.addCheck('Signature', await checkReceiptSignature(receipt));
  checkEntry(receipt.entry, record.entry, report);
  report.addStep('step.entry', receipt.entry);
  if (root) report.addStep('step.root', root);
  return report;
}

/**
 * Checks the `receipt` beside a single-player record, if there is one.
 * @param {Fields} record
 * @param {Report} report
 * @returns The bet that the receipt states.
 */
export async function checkDiceReceipt(record, report) {
  if (getMember(record.entry, 'receipt') === undefined) return null;
  const receipt = readReceipt(record.entry.receipt);
  const { entry, seal } = receipt;
  const signedEntry = parseDiceEntry(entry);
  const signature = await checkReceiptSignature(receipt);
  const recordSigner = record.readOptional('signer', createHexReader(32));
  if (signature.state !== 'matches') report.addCheck('Receipt', signature);
  if (recordSigner !== seal.signer)
    report.addCheck('Receipt', createFinding('mismatch', 'found.otherSigner', { signer: seal.signer }));
  const game = record.get('game');
  if (signedEntry) report.addCheck('Receipt', compareDiceEntry(signedEntry, record));
  else if (typeof game === 'string' && game !== 'dice' && entry.startsWith(`game=${game} `))
    report.addCheck('Receipt', createFinding('unsupported', 'found.otherGameEntry'));
  else report.addCheck('Receipt', createFinding('mismatch', 'found.notDiceEntry', { entry }));
  return signedEntry;
}
