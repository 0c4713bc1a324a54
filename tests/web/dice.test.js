import assert from 'node:assert/strict';
import { test } from 'node:test';
import { matchesWager, inspectList } from '../../web/seed-pair/verification/roll-checks.js';
import { parseClientSeed } from '../../web/seed-pair/model/client-seed.js';
import { parseWager } from '../../web/games/dice/model/wager.js';
import { sha256 } from '../../web/fair/crypto.js';
import { MAX_TARGET, MIN_TARGET, calculateOdds, isWinningRoll } from '../../web/fair/dice.js';
import { GAMES } from '../../web/fair/games.js';
import { CurrencyFormat } from '../../web/text/format.js';
import { getAgreedVerdicts, readVectors } from './verdicts.js';

const CONDITIONS = Array.from({ length: MAX_TARGET - MIN_TARGET + 1 }, (_, step) =>
  [false, true].map((over) => ({ target: (MIN_TARGET + step) / 100, over })),
).flat();
const serverSeed = '5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d';
const record = {
  spec: 'GFS/1.0',
  profile: 'single-player',
  game: 'dice',
  serverSeed,
  commitment: await sha256(serverSeed),
  clientSeed: 'galabet',
  nonce: 42,
  cursor: 0,
  result: 56.12,
};

test('the worked example of the rules', () => {
  assert.deepEqual(calculateOdds({ stake: 25, target: 50, over: true }), {
    winningWordCount: 2147268921,
    multiplier: 19801,
    winPayout: 49,
  });
});

test('at every target the last winning word wins, and the next one loses', () => {
  const getRoll = (word) => GAMES.dice.mapFloats([word / 2 ** 32], 0, Math.floor);
  for (const condition of CONDITIONS) {
    const { winningWordCount } = calculateOdds({ stake: 1, ...condition });
    const [last, next] = condition.over
      ? [2 ** 32 - winningWordCount, 2 ** 32 - winningWordCount - 1]
      : [winningWordCount - 1, winningWordCount];
    assert.ok(isWinningRoll(condition, getRoll(last)), `${condition.target}`);
    assert.equal(getRoll(next), condition.target);
    assert.ok(!isWinningRoll(condition, condition.target));
  }
});

test('counting rolls in place of words would move 70 of the 19,202 multipliers', () => {
  const moved = CONDITIONS.filter(({ target, over }) => {
    const rolls = over ? 10_000 - Math.round(target * 100) : Math.round(target * 100);
    return calculateOdds({ stake: 1, target, over }).multiplier !== Math.floor((9900 * 10_001) / rolls);
  });
  assert.deepEqual([moved.length, CONDITIONS.length], [70, 19_202]);
});

test('the verify command agrees with the odds, also for stakes that a float would round', async () => {
  const bets = CONDITIONS.filter((_, index) => index % 97 === 0).map((condition, index) => {
    const wager = { stake: index % 2 ? 2 ** 47 - index : 1 + index, ...condition };
    const { multiplier, winPayout } = calculateOdds(wager);
    return {
      record,
      ...wager,
      multiplier: multiplier / 10_000,
      payout: isWinningRoll(wager, 56.12) ? winPayout : 0,
    };
  });
  for (const { status, checks } of await getAgreedVerdicts(bets))
    assert.deepEqual([status, checks.at(-1)], ['matches', ['Payout', 'matches']]);
});

test('the receipt of another seed-pair game is unsupported, unless the record names a different game', async () => {
  const bet = readVectors('tests/fixtures/limbo-bet.json');
  const altered = { ...bet, receipt: { ...bet.receipt, entry: `${bet.receipt.entry}0` } };
  const relabelled = { ...bet, record: { ...bet.record, game: 'roulette', params: {} } };
  const verdicts = await getAgreedVerdicts([bet, altered, relabelled]);
  assert.equal(verdicts[0].status, 'incomplete');
  assert.deepEqual(
    verdicts.map(({ checks }) => new Map(checks).get('Receipt')),
    ['unsupported', 'mismatch', 'mismatch'],
  );
});

test('both inspectors report a wrong or foreign wager alike', async () => {
  const bet = { record, stake: 25, target: 50, over: true, multiplier: 1.9801, payout: 49 };
  const cases = [
    [{ payout: 50 }, 'mismatch'],
    [{ payout: '50' }, 'mismatch'],
    [{ payout: '49' }, 'matches'],
    [{ multiplier: 1.9802 }, 'mismatch'],
    [{ target: 56.12, multiplier: null }, 'mismatch'],
    [{ multiplier: null }, 'matches'],
    [{ target: 50.001 }, 'unsupported'],
    [{ target: 99 }, 'unsupported'],
    [{ over: 'yes' }, 'unsupported'],
    [{ stake: 2.5 }, 'unsupported'],
    [{ stake: null }, 'not-provided'],
  ];
  const verdicts = await getAgreedVerdicts(cases.map(([change]) => ({ ...bet, ...change })));
  assert.deepEqual(
    verdicts.map(({ checks }) => new Map(checks).get('Payout')),
    cases.map(([, state]) => state),
  );
});

test('a wager and a client seed are validated before they are sent', () => {
  const limits = { decimals: 2, minStake: 10, maxStake: 100_000, maxPayout: 1_000_000 };
  const parse = (stake, target) =>
    parseWager({ stake, target, over: false }, limits, new CurrencyFormat('EUR', 2));
  assert.deepEqual(parse('2,50', '49,5'), { stake: 250, target: 49.5, over: false });
  assert.equal(calculateOdds(parse('202', '2')).winPayout, 999_998);
  assert.throws(() => parse('202.01', '2'), /highest payout, 10,000.00/);
  assert.throws(() => parse('0.97', '98'), /win nothing/);
  assert.throws(() => parse('1', '1.99'), /from 2.00 to 98.00/);
  assert.equal(parseClientSeed('🎲'.repeat(32)).length, 64);
  for (const text of ['', 'a:b', 'x'.repeat(65), '\ud83c'])
    assert.throws(() => parseClientSeed(text), /1 to 64/);
});

test('a response must be the requested wager, on an unused nonce', () => {
  const wager = { stake: 25, target: 50, over: true };
  const before = { commitment: record.commitment, clientSeed: 'galabet', nonce: 42 };
  const isAccepted = (roll, change) =>
    matchesWager({ before, wager, roll: { ...wager, ...roll, record: { ...record, ...change } } }, 'dice');
  assert.ok(isAccepted());
  assert.ok(isAccepted({}, { nonce: 43 }), 'another tab may have rolled');
  for (const roll of [{ stake: 26 }, { target: 50.01 }, { over: false }]) assert.ok(!isAccepted(roll));
  for (const change of [{ nonce: 41 }, { clientSeed: 'another' }, { game: 'limbo' }])
    assert.ok(!isAccepted({}, change));
});

test('a commitment that did not come before the client seed is noted, and is no failure', async () => {
  const { record: list } = readVectors('vectors/inspector.json').find(
    ({ name }) => name === 'list, committed before the client seed',
  );
  for (const [startedAt, noted] of [
    [7, true],
    [8, false],
  ]) {
    const { status, checks } = await inspectList({ ...list, publishedAt: 7, startedAt });
    assert.deepEqual([status, checks[0].detail.includes('not published before')], ['matches', noted]);
  }
});
