import { toCanonicalJson, checkSeal } from '../../../fair/canonical.js';
import { isHex, sha256, toCheckState, getWorstState } from '../../../fair/crypto.js';
import { deriveCrashPoint } from '../../../fair/crash-point.js';
import { checkAncestry } from './chain-anchors.js';
/** @import { State } from '../../../fair/crypto.js' */
/** @import { RoundRecord, RoundStart } from '../../../net/protocol.js' */
/** @import { RoundCheckName } from '../../../verification/fairness-monitor.js' */
/** @import { TrustStore } from '../../../verification/trust-store.js' */
/** @import { TextKey } from '../../../text/texts.js' */

/**
 * @typedef {{name: RoundCheckName, state: State, derivation: [TextKey, string | number][]}} Check
 * @typedef {{chainId: string | null, previousHash: string | null, started?: RoundStart | null}} Announcement
 *   The server's messages about a round before it closed.
 * @typedef {{trustStore: TrustStore, earlier: RoundRecord | null, announcement?: Announcement}} Context
 *   `earlier` is the last record seen before this one, which need not be the one just before.
 */

/**
 * Runs the checks of a round that do not involve the player's bets.
 * @param {RoundRecord} record
 * @param {Context} context
 * @returns {Promise<Check[]>}
 */
export async function checkRound(record, context) {
  if (!isHex(record.gameHash, 32) || typeof record.salt !== 'string')
    return [{ name: 'form', state: 'mismatch', derivation: [] }];
  const { trustStore, announcement } = context;
  // A round that was announced on a chain that has since been retired is played on the next chain.
  const superseded =
    announcement?.chainId !== record.chainId && trustStore.getChain(announcement?.chainId)?.retirement;
  const effectiveContext = { ...context, announcement: superseded ? undefined : announcement };
  const isCosigned = trustStore.getChain(record.chainId)?.cosigner || record.cosignature;
  return Promise.all(
    [
      checkCommitment,
      ...(isCosigned ? [checkCosignature] : []),
      checkChainLink,
      checkChainPosition,
      checkCrashPoint,
      checkRecordSeal,
      checkSequence,
      checkRoundStart,
    ].map((check) => check(record, effectiveContext)),
  );
}

/** @typedef {(record: RoundRecord, context: Context) => Promise<Check>} Checker */

/** @type {Checker} */
async function checkCommitment({ chainId, salt, houseEdge, index }, { trustStore }) {
  const chain = trustStore.getChain(chainId);
  if (!chain) return { name: 'commitment', state: 'mismatch', derivation: [] };
  const inRange = Number.isInteger(index) && index >= 1 && index <= chain.length;
  return {
    name: 'commitment',
    state: toCheckState(
      inRange && (Boolean(chain.cosigner) || salt === chain.salt) && houseEdge === chain.houseEdge,
    ),
    derivation: [
      ['step.commitment', chain.terminatingHash],
      [chain.cosigner ? 'step.chainSalt' : 'step.salt', chain.salt ?? ''],
      ['step.edge', chain.houseEdge],
    ],
  };
}

/** @type {Checker} */
async function checkCosignature({ chainId, index, salt, cosignature = '' }, { trustStore }) {
  const chain = trustStore.getChain(chainId);
  if (!chain?.cosigner || !isHex(cosignature, 48))
    return { name: 'cosignature', state: 'mismatch', derivation: [] };
  const { buildMessage, deriveRoundSalt, verifyCosignature } = await import('../../../fair/cosignature.js');
  const { publicKey, url } = chain.cosigner;
  const message = buildMessage(chain, index);
  const derivedSalt = await deriveRoundSalt(cosignature);
  return {
    name: 'cosignature',
    state: toCheckState(salt === derivedSalt && (await verifyCosignature(publicKey, message, cosignature))),
    derivation: [
      ['step.cosigner', url],
      ['step.cosignerKey', publicKey],
      ['step.cosignedMessage', message],
      ['step.cosignature', cosignature],
      ['step.roundSalt', derivedSalt],
    ],
  };
}

/** @type {Checker} */
async function checkChainLink({ gameHash, previousHash }, { announcement }) {
  const hashed = await sha256(gameHash);
  const announced = announcement?.previousHash ?? previousHash;
  return {
    name: 'link',
    state: toCheckState(hashed === previousHash && hashed === announced),
    derivation: [
      ['step.gameHash', gameHash],
      ['step.hashed', hashed],
      ['step.previousHash', announced],
    ],
  };
}

/** @type {Checker} */
async function checkChainPosition(record, { trustStore }) {
  const chain = trustStore.getChain(record.chainId);
  if (!chain) return { name: 'ancestry', state: 'not-provided', derivation: [] };
  const { state, rooted } = await checkAncestry(record, chain);
  const isPartial = state === 'matches' && !rooted;
  return {
    name: 'ancestry',
    state: isPartial ? 'not-provided' : state,
    derivation: [['step.index', record.index]],
  };
}

/** @type {Checker} */
async function checkCrashPoint(record) {
  const { digest, bits, raw, result } = await deriveCrashPoint(record);
  return {
    name: 'endpoint',
    state: toCheckState(result === record.result),
    derivation: [
      ['step.hmac', digest],
      ['step.bits', bits],
      ['step.raw', raw],
      ['step.endpoint', result],
      ['step.recorded', record.result],
    ],
  };
}

/** @type {Checker} */
async function checkRecordSeal(record, { trustStore }) {
  const notice = trustStore.getNotice(record.round);
  const rulesState = toCheckState(
    record.rulesHash === (await sha256(toCanonicalJson(notice?.rules ?? null))),
  );
  return {
    name: 'seal',
    state: getWorstState([await checkSeal(record, [notice?.key]), rulesState]),
    derivation: [
      ['step.key', notice?.key ?? ''],
      ['step.signature', record.seal?.signature],
    ],
  };
}

/** @type {Checker} */
async function checkSequence(record, { trustStore, earlier }) {
  /** @param {State} state @returns {Check} */
  const toCheck = (state) => ({
    name: 'sequence',
    state,
    derivation: [['step.previousRecord', record.previousRecord ?? '–']],
  });
  if (record.round === 1) return toCheck(toCheckState(record.previousRecord === null));
  const chain = trustStore.getChain(earlier?.chainId);
  if (!earlier || !chain || earlier.index > (chain.retirement?.played ?? Infinity))
    return toCheck('not-provided');

  const roundDistance = record.round - earlier.round;
  if (roundDistance === 0)
    return toCheck(toCanonicalJson(record) === toCanonicalJson(earlier) ? 'not-provided' : 'mismatch');
  const usedEachLinkOnce =
    record.chainId === earlier.chainId
      ? roundDistance > 0 && record.index - earlier.index === roundDistance
      : chain.retirement !== null || chain.length - earlier.index < roundDistance;
  if (!usedEachLinkOnce) return toCheck('mismatch');
  return toCheck(
    roundDistance === 1
      ? toCheckState(record.previousRecord === (await sha256(toCanonicalJson(earlier))))
      : 'not-provided',
  );
}

/** @type {Checker} */
async function checkRoundStart(record, { trustStore, announcement }) {
  const started = announcement?.started;
  if (!started) return { name: 'takeOff', state: 'not-provided', derivation: [] };
  const members = /** @type {const} */ (['round', 'previousHash', 'betCount', 'acceptedRoot']);
  const unchanged = toCheckState(members.every((member) => started[member] === record[member]));
  return {
    name: 'takeOff',
    state: getWorstState([unchanged, await checkSeal(started, [trustStore.getNotice(record.round)?.key])]),
    derivation: [
      ['step.betCount', started.betCount],
      ['step.acceptedRoot', started.acceptedRoot],
    ],
  };
}
