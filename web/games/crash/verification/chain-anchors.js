import { localStore } from '../../../base/storage.js';
import { toCheckState } from '../../../fair/crypto.js';
import { walkChain } from '../../../fair/crash-point.js';
/** @import { State } from '../../../fair/crypto.js' */
/** @import { Chain, RoundRecord } from '../../../net/protocol.js' */

/**
 * The newest known hash of a chain. `rooted` means that this browser has hashed from it to the commitment.
 * @typedef {{index: number, hash: string, rooted: boolean}} Anchor
 */

/** About one second of hashing. Longer distances are hashed only at the player's request. */
const MAX_AUTOMATIC_STEPS = 20_000;

/** @returns {Record<string, Anchor>} */
const loadAnchors = () => localStore.get('anchors', {});

/** @param {Chain} chain @returns {Anchor} */
const getCommitmentAnchor = (chain) => ({ index: 0, hash: chain.terminatingHash, rooted: true });

/** @param {Chain} chain */
export const getAnchor = (chain) => loadAnchors()[chain.chainId] ?? getCommitmentAnchor(chain);

/** @param {Chain} chain @param {Anchor} anchor */
const saveAnchor = (chain, anchor) =>
  localStore.set('anchors', { ...loadAnchors(), [chain.chainId]: anchor });

export const clearAnchors = () => localStore.set('anchors', null);

/**
 * Checks that a round's hash is on the same chain as the stored anchor, across any missed rounds.
 * @param {RoundRecord} record
 * @param {Chain} chain
 * @returns {Promise<{state: State, rooted: boolean}>}
 */
export async function checkAncestry({ index, gameHash }, chain) {
  const newest = getAnchor(chain);
  const anchor = index < Math.abs(index - newest.index) ? getCommitmentAnchor(chain) : newest;
  const current = { index, hash: gameHash };
  const [earlier, later] = anchor.index <= index ? [anchor, current] : [current, anchor];
  const steps = later.index - earlier.index;
  const state =
    steps > MAX_AUTOMATIC_STEPS
      ? 'not-provided'
      : toCheckState((await walkChain(later.hash, steps)) === earlier.hash);
  const rooted = state === 'matches' && anchor.rooted;
  if (state !== 'mismatch' && index > getAnchor(chain).index) saveAnchor(chain, { ...current, rooted });
  return { state, rooted };
}

/**
 * Hashes from the chain's anchor back to its commitment, and returns whether they match.
 * @param {Chain} chain
 * @param {(share: number) => void} onProgress
 */
export async function traceToCommitment(chain, onProgress) {
  const start = getAnchor(chain);
  let { hash } = start;
  for (let remaining = start.index; remaining > 0; remaining -= MAX_AUTOMATIC_STEPS) {
    onProgress(1 - remaining / start.index);
    hash = await walkChain(hash, Math.min(remaining, MAX_AUTOMATIC_STEPS));
    await new Promise((resolve) => setTimeout(resolve));
  }
  if (hash !== chain.terminatingHash) return false;
  const newest = getAnchor(chain);
  const stillLinked = (await walkChain(newest.hash, newest.index - start.index)) === start.hash;
  if (stillLinked) saveAnchor(chain, { ...newest, rooted: true });
  return stillLinked;
}
