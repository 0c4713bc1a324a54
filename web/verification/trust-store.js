import { localStore } from '../base/storage.js';
import { toCanonicalJson, checkSeal } from '../fair/canonical.js';
import { fromHex, sha256 } from '../fair/crypto.js';
/** @import { Chain, Notice } from '../net/protocol.js' */

/**
 * @typedef {Chain & {seenAt: number}} PinnedChain
 * @typedef {{chains: PinnedChain[], notices: Notice[]}} Pins
 * @typedef {{name: 'chain' | 'notice', subject: string | number, evidence: unknown[]}} Conflict
 */

/** @type {Pins} */
const NO_PINS = { chains: [], notices: [] };

/**
 * Returns the publication time of a drand quicknet round.
 * @param {number} round
 */
const getBeaconTime = (round) => 1_692_803_367_000 + 3000 * (round - 1);

/**
 * Returns the members of a chain that its seal signs.
 * @param {Chain} chain
 */
function getCommitment(chain) {
  const { type, chainId, terminatingHash, length, houseEdge, saltSource, committedAt, cosigner, seal } =
    chain;
  const members = { type, chainId, terminatingHash, length, houseEdge, saltSource, committedAt, seal };
  return cosigner === undefined ? members : { ...members, cosigner };
}

/**
 * The server's chains and keys, pinned when this browser first saw them. The server may add entries, but
 * may remove one only together with a signed retirement that declares a data loss.
 */
export class TrustStore {
  pins = localStore.get('pins', NO_PINS);

  /** @param {string | null | undefined} chainId */
  getChain(chainId) {
    return this.pins.chains.find((chain) => chain.chainId === chainId);
  }

  /**
   * Returns the notice with the key and the rules that apply to `round`.
   * @param {number} round
   */
  getNotice(round) {
    return this.pins.notices.findLast((notice) => notice.fromRound <= round);
  }

  /**
   * Returns whether a signed retirement lists `round` as lost.
   * @param {number} round
   */
  isRoundLost(round) {
    const ranges = this.pins.chains.flatMap((chain) => chain.retirement?.lostRounds ?? []);
    return ranges.some(({ from, to }) => from <= round && round <= to);
  }

  /**
   * Returns whether `signer` is a key that the server has announced.
   * @param {string} signer
   */
  isKnownSigner(signer) {
    return this.pins.notices.some((notice) => notice.key === signer);
  }

  /**
   * Returns an id for each signed retirement. A count would not suffice, because a restore can remove one
   * retirement while it adds another.
   * @param {number} [before] Only those sealed before this time.
   */
  getRetirementIds(before = Infinity) {
    return this.pins.chains.flatMap(({ retirement }) =>
      retirement && retirement.retiredAt < before ? retirement.seal.signature.slice(0, 8) : [],
    );
  }

  clear() {
    this.#savePins(NO_PINS);
  }

  /**
   * Fetches the chains and notices, and pins those that are new and validly signed.
   * @param {(path: string) => Promise<any>} get
   * @returns {Promise<Conflict[]>} Entries with an invalid seal, or that differ from the pinned ones.
   */
  async refresh(get) {
    // Read first: another tab may pin something newer than the lists that are about to arrive.
    const pinned = localStore.get('pins', NO_PINS);
    /** @type {[{chains: Chain[]}, {notices: Notice[]}]} */
    const [{ chains }, { notices }] = [await get('api/chains'), await get('api/notices')];
    /** @type {Conflict[]} */
    const conflicts = [];

    const valid = { chains: /** @type {Chain[]} */ ([]), notices: /** @type {Notice[]} */ ([]) };
    for (const notice of notices) {
      if (await isValidNotice(notice, valid.notices, chains)) valid.notices.push(notice);
      else conflicts.push({ name: 'notice', subject: notice.number, evidence: [notice] });
    }
    const keys = valid.notices.map((notice) => notice.key);
    for (const chain of chains) {
      if (await isValidChain(chain, keys)) valid.chains.push(chain);
      else conflicts.push({ name: 'chain', subject: chain.chainId, evidence: [chain] });
    }

    const changes = findConflicts(pinned, valid);
    const getSeenAt = (/** @type {Chain} */ chain) => findSameChain(pinned, chain)?.seenAt ?? Date.now();
    const updated = {
      ...valid,
      chains: valid.chains.map((chain) => ({ ...chain, seenAt: getSeenAt(chain) })),
    };
    this.#savePins(changes.length > 0 ? pinned : updated);
    return [...conflicts, ...changes];
  }

  /** @param {Pins} pins */
  #savePins(pins) {
    this.pins = pins;
    localStore.set('pins', pins);
  }
}

/** @template {Chain} T @param {{chains: T[]}} collection @param {Chain} chain */
const findSameChain = (collection, { chainId }) =>
  collection.chains.find((chain) => chain.chainId === chainId);

/** @param {Notice} notice @param {Notice[]} before @param {Chain[]} chains */
async function isValidNotice(notice, before, chains) {
  const signedRestore = chains.some(
    ({ retirement: r }) => r?.reason === 'restored' && r.seal.signer === notice.key,
  );
  const signers = [before.at(-1)?.key, before.length === 0 || signedRestore ? notice.key : undefined];
  return notice.number === before.length + 1 && (await checkSeal(notice, signers)) !== 'mismatch';
}

/** @param {Chain} chain @param {string[]} keys */
async function isValidChain(chain, keys) {
  const { retirement } = chain;
  if (chain.chainId !== chain.terminatingHash.slice(0, 16) || !(await saltMatchesSource(chain))) return false;
  if (
    retirement &&
    (retirement.chainId !== chain.chainId || (await checkSeal(retirement, keys)) === 'mismatch')
  )
    return false;
  return (await checkSeal(getCommitment(chain), keys)) !== 'mismatch';
}

/**
 * Only the `audit` command checks drand's own signature.
 * @param {Chain} chain
 */
async function saltMatchesSource({ salt, saltSource, beaconSignature, committedAt }) {
  if (salt === null || saltSource.kind === 'external') return true;
  if (saltSource.kind !== 'drand') return salt === saltSource.salt;
  return (
    getBeaconTime(saltSource.round) > committedAt && salt === (await sha256(fromHex(beaconSignature ?? '')))
  );
}

/** @param {Pins} pinned @param {{chains: Chain[], notices: Notice[]}} latest @returns {Conflict[]} */
function findConflicts(pinned, latest) {
  const declaresDataLoss = latest.chains.some(
    (chain) =>
      chain.retirement &&
      chain.retirement.reason !== 'withdrawn' &&
      !hasSameRetirement(findSameChain(pinned, chain), chain),
  );
  /** @type {Conflict[]} */
  const changes = [];
  for (const [index, notice] of pinned.notices.entries()) {
    const isUnchanged = toCanonicalJson(latest.notices[index]) === toCanonicalJson(notice);
    // Every backup has the first notice, so a server without it is another server.
    if (isUnchanged || (declaresDataLoss && index > 0)) continue;
    changes.push({ name: 'notice', subject: notice.number, evidence: [notice, latest.notices[index]] });
  }
  for (const chain of pinned.chains) {
    const current = findSameChain(latest, chain);
    const hasSameCommitment =
      !current || toCanonicalJson(getCommitment(current)) === toCanonicalJson(getCommitment(chain));
    const hasSameState =
      current &&
      (chain.salt ?? current.salt) === current.salt &&
      (!chain.retirement || hasSameRetirement(chain, current));
    if (hasSameCommitment && (hasSameState || (declaresDataLoss && (!current || current.retirement))))
      continue;
    changes.push({ name: 'chain', subject: chain.chainId, evidence: [chain, current] });
  }
  return changes;
}

/** @param {Chain | undefined} a @param {Chain} b */
const hasSameRetirement = (a, b) => toCanonicalJson(a?.retirement) === toCanonicalJson(b.retirement);
