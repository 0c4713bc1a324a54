// These read ../shared, and fail without it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { calculate } from '../../../web/verifier/calculation.js';
import { iterateEarlierGames } from '../../../web/verifier/earlier-games.js';
import { ROOT } from '../../support/binary.js';
import { getAgreedVerdicts, readVectors } from '../verdicts.js';

function readRows(path) {
  const lines = readFileSync(resolve(ROOT, '../shared', path), 'utf8')
    .trim()
    .split(/\r?\n/);
  return lines.slice(1).map((line) => line.split(','));
}

const calculateGame = (scheme, values) => calculate({ scheme, game: 'crash', ...values });

test('the form reproduces BC.Game’s results under both salts', async () => {
  const rows = [
    ...readRows('real-chains/bcgame-rounding.joined.csv'),
    ...readRows('cases/bcgame-second-salt.csv').map(([index, result, hash]) => [index, hash, result]),
  ];
  assert.equal(rows.length, 12);
  for (const [index, gameHash, result] of rows)
    assert.equal((await calculateGame('bcgame', { index, gameHash, result })).getState('Outcome'), 'matches');
});

test('the form finds the number of a Stake game, and takes its result as the site shows it', async () => {
  const [index, gameHash] = readRows('real-chains/stake.csv').at(-1);
  const { status, subject } = await calculateGame('stake', { gameHash, result: '2.35x' });
  assert.deepEqual([status, subject.chain.game], ['matches', Number(index)]);
});

test('the form lists Roobet’s earlier games', async () => {
  const [[index, result], ...earlierRows] = readRows('cases/roobet.csv').toReversed();
  const gameHash = '7a84184379c740aaacba4a4ae6b248c85c8b4d1f381255f6ea9fc35da2ddcb2d';
  const { status, subject } = await calculateGame('roobet', { index, gameHash, result });
  assert.equal(status, 'matches');
  const games = iterateEarlierGames(subject.chain);
  for (const row of earlierRows) {
    const { value } = await games.next();
    assert.deepEqual([value.game, value.result], row.map(Number));
  }
});

test('the browser gives other sites’ JSON the command’s verdicts', async () => {
  const records = ['result-as-string', 'no-spec', 'swapped-client-seed', 'aviator'].map((name) =>
    readVectors(`../shared/cases/${name}.json`),
  );
  const verdicts = await getAgreedVerdicts(records);
  assert.deepEqual(
    verdicts.map(({ status }) => status),
    ['matches', 'matches', 'mismatch', 'incomplete'],
  );
  assert.equal(verdicts[3].computed, 1.24);
});
