import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkSeal } from '../../web/fair/canonical.js';
import { buildMessage, deriveRoundSalt, verifyCosignature } from '../../web/fair/cosignature.js';
import { readVectors } from './verdicts.js';

const { identity, games, invalid, history, log } = readVectors('vectors/cosigner.json');

test('each known game has its message, a valid signature and its salt', async () => {
  assert.equal(games.length, 3);
  for (const { terminatingHash, index, chainSalt, message, cosignature, salt } of games) {
    assert.equal(buildMessage({ terminatingHash, salt: chainSalt }, index), message);
    assert.equal(await deriveRoundSalt(cosignature), salt);
    assert.ok(await verifyCosignature(identity.publicKey, message, cosignature), message);
  }
});

test('each invalid signature or key is refused', async () => {
  assert.equal(invalid.length, 10);
  for (const { name, publicKey, message, cosignature } of invalid)
    assert.equal(await verifyCosignature(publicKey, message, cosignature), false, name);
});

test('the log is sealed, and reveals the signatures of the history', async () => {
  for (const entry of log) assert.equal(await checkSeal(entry, [identity.logKey]), 'matches');
  const revealed = log.filter(({ kind }) => kind === 'reveal').map(({ signature }) => signature);
  const records = history.filter(({ type }) => type === undefined);
  assert.equal(records.length, 3);
  assert.deepEqual(
    revealed,
    records.map(({ cosignature }) => cosignature),
  );
  for (const { index, cosignature } of records)
    assert.ok(await verifyCosignature(identity.publicKey, buildMessage(history[0], index), cosignature));
});
