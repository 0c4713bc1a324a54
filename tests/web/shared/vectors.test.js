// These read ../shared, and fail without it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toCanonicalJson } from '../../../web/fair/canonical.js';
import { calculateCrashHundredths } from '../../../web/fair/crash-point.js';
import { getHundredthsAt } from '../../../web/games/crash/model/curve.js';
import { getAgreedVerdicts, assertAllMatch, readVectors } from '../verdicts.js';

const shared = (name) => readVectors(`../shared/vectors/${name}.json`);
const SINGLE_PLAYER = { spec: 'GFS/1.0', profile: 'single-player' };

test('the nine games', async () => {
  const { games, commitments } = shared('gfs-1.0');
  const commitmentOf = new Map(commitments.map(({ serverSeed, commitment }) => [serverSeed, commitment]));
  await assertAllMatch(
    games.map((game) => ({ ...SINGLE_PLAYER, ...game, commitment: commitmentOf.get(game.serverSeed) })),
  );
});

test('Crash', () => assertAllMatch(shared('gfs-1.0-crash').games));

test('KOCase', () =>
  assertAllMatch(shared('kocase-dice-v1').cases.map((bet) => ({ scheme: 'kocase-dice-v1', ...bet }))));

test('signatures', async () => {
  const { items, publicKey } = shared('gfs-1.0-sign');
  const verdicts = await getAgreedVerdicts(
    items.map(({ record, signature }) => ({ ...record, signature, signer: publicKey })),
  );
  assert.deepEqual(
    verdicts.map(({ checks }) => Object.fromEntries(checks).Signature),
    ['matches', 'matches'],
  );
});

test('edge cases', async () => {
  const { endpoint, flight, canonical: texts, clientSeeds } = shared('edge-cases');
  for (const { h, houseEdge, cents } of endpoint)
    assert.equal(BigInt(calculateCrashHundredths(h, houseEdge)), BigInt(cents));
  for (const { elapsedMs, cents } of flight) assert.equal(getHundredthsAt(0.06, elapsedMs), cents);
  for (const text of texts) assert.equal(toCanonicalJson(JSON.parse(text.input)), text.canonical);
  const verdicts = await getAgreedVerdicts(
    clientSeeds.map((seeds) => ({ ...SINGLE_PLAYER, game: 'dice', ...seeds })),
  );
  assert.deepEqual(
    verdicts.map(({ computed }) => computed),
    clientSeeds.map(({ dice }) => dice),
  );
});
