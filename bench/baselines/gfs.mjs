// GFS/1.0's link and endpoint, with Node's standard library.
import { createHash, createHmac } from 'node:crypto';

const SCALED = 100n * 2n ** 52n * 1_000_000n;

export const computeLink = (hash) => createHash('sha256').update(hash).digest('hex');

export function computeEndpoint(gameHash, salt, houseEdge) {
  const digest = createHmac('sha256', gameHash).update(salt).digest('hex');
  const raw = Number(SCALED / (BigInt(`0x${digest.slice(0, 13)}`) + 1n)) / 1e6;
  return Math.max(100, Math.floor(raw * (1 - houseEdge))) / 100;
}
