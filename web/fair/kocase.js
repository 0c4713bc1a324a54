// KOCase dice v1. Unlike GFS, it keys its HMAC with the seed's bytes.

import { readWords } from './crypto.js';

/** Windows from here up are skipped, which leaves all 10,000 rolls equally likely. */
const WINDOW_LIMIT = 4_294_960_000;

/** @param {string} digest `null` if all eight windows are skipped. */
export function deriveRoll(digest) {
  const windows = readWords(digest);
  const skipped = windows.findIndex((window) => window < WINDOW_LIMIT);
  return skipped < 0 ? null : { roll: (windows[skipped] % 10_000) / 100, skipped };
}

/** @param {{target: number, direction: string, wager: bigint}} bet @param {number} roll A tie loses. */
export function settleBet({ target, direction, wager }, roll) {
  // In doubles, as the server does it: exact arithmetic differs at two targets.
  const chance = direction === 'over' ? 99.99 - target : target;
  const millionths = Math.floor((95 / chance) * 1e6);
  const win = direction === 'over' ? roll > target : roll < target;
  return { chance, millionths, win, payout: win ? (wager * BigInt(millionths)) / 1_000_000n : 0n };
}
