// A co-signer's BLS signature for one game. WebCrypto has no BLS, so `bls/` implements the verification.

import { decodePoint, negatePoint } from './bls/curve.js';
import { hashToG1 } from './bls/hash-to-curve.js';
import { isPairingProductOne } from './bls/pairing.js';
import { fromHex, isHex, sha256 } from './crypto.js';
/** @import { Point } from './bls/curve.js' */

const DOMAIN_TAG = 'BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_';
const G2_GENERATOR =
  '93e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e' +
  '024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8';

/** @type {Map<string, Promise<Point | null>>} */
const keyCache = new Map();

/** @param {string} hex */
function decodeKey(hex) {
  const key = keyCache.get(hex) ?? decodePoint(hex);
  keyCache.set(hex, key);
  return key;
}

/** @param {{terminatingHash: string, salt: string | null}} chain @param {number} index */
export const buildMessage = ({ terminatingHash, salt }, index) =>
  `crash-server/cosignature/1 chain=${terminatingHash} index=${index} salt=${salt}`;

/** @param {string} signature */
export const deriveRoundSalt = (signature) => sha256(fromHex(signature));

/** @param {string} publicKey @param {string} message @param {string} signature */
export async function verifyCosignature(publicKey, message, signature) {
  if (!isHex(publicKey, 96) || !isHex(signature, 48)) return false;
  const [key, generator] = [await decodeKey(publicKey), await decodeKey(G2_GENERATOR)];
  const [point, hashed] = [await decodePoint(signature), await hashToG1(message, DOMAIN_TAG)];
  if (!key || !generator || !point || !hashed) return false;
  return isPairingProductOne([point, generator], [negatePoint(hashed), key]);
}
