// Bets' entries, their Merkle paths and receipts, as in docs/proofs.md.

import { toHundredths } from '../base/decimal.js';
import { toBytes, checkSignature, fromHex, isHex, sha256 } from './crypto.js';
import { MAX_TARGET, MIN_TARGET } from './dice.js';
/** @import { PublicBet, Receipt } from '../net/protocol.js' */

/** @param {number} round @param {PublicBet} bet The line that is hashed for it. */
export function formatBetEntry(
  round,
  { betId, currency, stake, autoCashout, cancelled, by, cashoutMs, multiplier, payout },
) {
  const target = autoCashout === null ? 'none' : toHundredths(autoCashout);
  const placed = `round=${round} bet=${betId} currency=${currency} stake=${stake} target=${target}`;
  if (cancelled) return `${placed} cancelled=${by}`;
  if (multiplier === null) return placed;
  return `${placed} cashout=${by} ms=${cashoutMs} multiplier=${toHundredths(multiplier)} payout=${payout}`;
}

/** @param {string} entry @returns {Record<string, string | undefined>} */
export const parseEntryFields = (entry) =>
  Object.fromEntries(entry.split(' ').map((pair) => pair.split('=')));

const REFUSAL_ENTRY = /^round=(\d+) bet=(\d+) refused=(cashout|cancel) code=(\S+) at=(\d+)$/;
const DICE_ENTRY =
  /^game=dice bet=(\d+) commitment=([\da-f]{64}) nonce=(\d+) currency=(\S+) stake=(\d+) target=(\d+) side=(over|under) payout=(\d+)$/;

/**
 * Parses the entry of a refused cash-out or cancel. Such an entry is in no round's Merkle tree.
 * @param {string} entry
 * @returns `null` for any other kind of entry. `at` is in Unix milliseconds.
 */
export function parseRefusalEntry(entry) {
  const match = REFUSAL_ENTRY.exec(entry);
  if (!match) return null;
  const [, round, betId, action, code, at] = match;
  return {
    round: Number(round),
    betId: Number(betId),
    action: /** @type {'cashout' | 'cancel'} */ (action),
    code,
    at: Number(at),
  };
}

/**
 * Parses the entry of a Dice bet.
 * @param {string} entry
 * @returns `null` for any other kind of entry. `target` is a roll such as 49.5, as on the wire.
 */
export function parseDiceEntry(entry) {
  const match = DICE_ENTRY.exec(entry);
  if (!match) return null;
  const [, betId, commitment, nonce, currency, stake, target, side, payout] = match;
  if (![betId, nonce, stake, payout].map(Number).every(Number.isSafeInteger)) return null;
  if (Number(target) < MIN_TARGET || Number(target) > MAX_TARGET) return null;
  return {
    betId: Number(betId),
    commitment,
    nonce: Number(nonce),
    currency,
    stake: Number(stake),
    target: Number(target) / 100,
    over: side === 'over',
    payout: Number(payout),
  };
}

/**
 * The root that an entry's path leads to, or `null` if the path does not fit its position.
 * @param {{entry: string, index: number, count: number, path: string[]}} proof
 */
export async function computeMerkleRoot({ entry, index, count, path }) {
  if (!(index >= 0 && index < count) || !path.every((hash) => isHex(hash, 32))) return null;
  let hash = await sha256(Uint8Array.from([0, ...toBytes(entry)]));
  let used = 0;
  for (; count > 1; index = Math.floor(index / 2), count = Math.ceil(count / 2)) {
    if (index % 2 === 0 && index + 1 === count) continue;
    if (used === path.length) return null;
    const sibling = path[used++];
    hash = await sha256(fromHex(index % 2 ? `01${sibling}${hash}` : `01${hash}${sibling}`));
  }
  return used === path.length ? hash : null;
}

/** @param {Receipt} receipt Whether the key in its seal signed its entry. */
export async function checkReceipt(receipt) {
  const root = await computeMerkleRoot(receipt);
  return root ? checkSignature(receipt.seal, `{"root":"${root}","type":"receipts"}`) : 'mismatch';
}
