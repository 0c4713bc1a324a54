import { localStore } from '../base/storage.js';
import { parseEntryFields } from '../fair/receipt.js';
/** @import { Receipt } from '../net/protocol.js' */

/**
 * @typedef {{round: number, betId: number, receipt: Receipt, checked: boolean}} StoredReceipt
 *   `checked` is true once there is nothing left to compare with the round's list of bets.
 */

const MAX_STORED_RECEIPTS = 500;

/** @returns {StoredReceipt[]} Crash's receipts, oldest first. */
export const loadReceipts = () => localStore.get('receipts', []);

/** @param {Receipt} receipt A refusal is signed like a bet's entry, but is in no round's Merkle tree. */
export const isRefusalReceipt = (receipt) => 'refused' in parseEntryFields(receipt.entry);

/** @param {{round: number, betId: number, receipt: Receipt}} response */
export function saveReceipt({ round, betId, receipt }) {
  const stored = loadReceipts();
  if (stored.some((other) => other.receipt.entry === receipt.entry)) return;
  const added = { round, betId, receipt, checked: isRefusalReceipt(receipt) };
  localStore.set('receipts', [...stored, added].slice(-MAX_STORED_RECEIPTS));
}

/** @param {(round: number) => boolean} isChecked Selects the rounds that need no further lookup. */
export function markReceiptsChecked(isChecked) {
  localStore.set(
    'receipts',
    loadReceipts().map((stored) => (isChecked(stored.round) ? { ...stored, checked: true } : stored)),
  );
}

/** @returns {Receipt[]} The receipts of both games. Dice stores each with its roll. */
export function loadAllReceipts() {
  /** @type {{receipt?: Receipt}[]} */
  const rolls = localStore.get('rolls', []);
  return [...loadReceipts(), ...rolls].flatMap(({ receipt }) => receipt ?? []);
}
