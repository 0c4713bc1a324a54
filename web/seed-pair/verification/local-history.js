// The pairs and rolls that this browser saw, for comparison with each seed's list after its reveal.

import { localStore } from '../../base/storage.js';
/** @import { Roll } from '../../net/protocol.js' */

/**
 * The stored format of a seed pair. `chosenSeed` is the client seed, if this browser sent it after seeing
 * the commitment. `rolls` counts this browser's rolls. `mishaps` holds the retirement ids that were known
 * when the pair was first seen. `revealed` means that the server seed was received, and `checked` that the
 * automatic checks are done.
 * @typedef {{commitment: string, owner: string, chosenSeed?: string, rolls?: number, mishaps?: string[],
 *   revealed?: boolean, checked?: boolean}} StoredPair
 */

const MAX_STORED_PAIRS = 100;
const MAX_STORED_ROLLS = 300;

/** @returns {StoredPair[]} Oldest first. */
export const loadPairs = () => localStore.get('pairs', []);

/** @param {string | null | undefined} commitment */
export const loadPair = (commitment) => loadPairs().find((pair) => pair.commitment === commitment);

/**
 * Returns a predicate for the pairs whose client seed this browser has chosen so far.
 * @returns {(pair: {commitment: string | null, clientSeed: string | null}) => boolean}
 */
export function createLocalPairFilter() {
  const chosen = new Map(loadPairs().map((pair) => [pair.commitment, pair.chosenSeed]));
  return ({ commitment, clientSeed }) => chosen.get(commitment ?? '') === clientSeed;
}

/**
 * Merges `update` into the stored pair with the same commitment.
 * @param {StoredPair} update
 */
export function savePair(update) {
  const others = loadPairs().filter((pair) => pair.commitment !== update.commitment);
  localStore.set(
    'pairs',
    [...others, { ...loadPair(update.commitment), ...update }].slice(-MAX_STORED_PAIRS),
  );
}

/** @returns {Roll[]} */
const loadAllRolls = () => localStore.get('rolls', []);

/** @param {string} commitment */
export const loadRolls = (commitment) =>
  loadAllRolls().filter((roll) => roll.record.commitment === commitment);

/** @param {Roll} roll */
export const saveRoll = (roll) => localStore.set('rolls', [...loadAllRolls(), roll].slice(-MAX_STORED_ROLLS));
