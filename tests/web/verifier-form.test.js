import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { CHAIN_SCHEMES } from '../../web/fair/chain-schemes.js';
import { countLinks } from '../../web/fair/chain-walk.js';
import { calculateAviatorResult } from '../../web/fair/inspect/derivation.js';
import { calculate } from '../../web/verifier/calculation.js';
import { iterateEarlierGames } from '../../web/verifier/earlier-games.js';
import { convertRecordToValues, formatLink, parseLink } from '../../web/verifier/links.js';
import { readVectors, runVerifyChain } from './verdicts.js';

const { games } = readVectors('vectors/games.json');
const chain = readVectors('vectors/crash.json');
const kocaseBets = readVectors('vectors/kocase.json').cases;

const sha256 = (input) => createHash('sha256').update(input).digest('hex');
const toValues = (record) => convertRecordToValues(JSON.stringify(record));
const getStates = ({ checks }) => Object.fromEntries(checks.map(({ name, state }) => [name, state]));
const calculateLink = (values) => calculate(parseLink(formatLink(values)).values);

test('every known answer matches through the form', async () => {
  const seedPairBets = games.map((bet) => ({ ...bet, commitment: sha256(bet.serverSeed) }));
  for (const record of [...seedPairBets, ...chain.games, ...kocaseBets]) {
    const { status } = await calculate(toValues(record));
    assert.equal(status, 'matches', JSON.stringify(record));
  }
});

test('no evidence gives incomplete, and any wrong evidence gives mismatch', async () => {
  const dice = toValues(games.find(({ game }) => game === 'dice'));
  const wrongValues = { commitment: sha256('x'), previousHash: sha256('x'), result: '99.98', payout: '77' };
  const forms = [
    [{ ...dice, commitment: sha256(dice.serverSeed) }, ['commitment', 'result']],
    [toValues(kocaseBets[1]), ['commitment', 'result', 'payout']],
    [toValues(chain.games[3]), ['previousHash', 'result']],
  ];
  for (const [values, names] of forms) {
    for (const name of names) {
      assert.equal((await calculate({ ...values, [name]: '' })).status, 'incomplete', name);
      assert.equal((await calculate({ ...values, [name]: wrongValues[name] })).status, 'mismatch', name);
    }
  }
});

test('an invalid value is an error that names its field', async () => {
  const mines = toValues(games.find(({ game }) => game === 'mines'));
  const cards = toValues(games.find(({ game }) => game === 'hilo'));
  const kocase = toValues(kocaseBets[0]);
  const crash = toValues(chain.games[0]);
  const cases = [
    [
      mines,
      { serverSeed: 'abc', clientSeed: 'a:b', nonce: '1.5', mines: '25', commitment: 'x', result: 'a' },
    ],
    [cards, { nonce: '9007199254740993', decks: '0', result: 'AS 1H' }],
    [kocase, { nonce: '0', target: '50.001', direction: 'up', wager: '1,000', payout: '0.0000001' }],
    [crash, { gameHash: crash.gameHash.toUpperCase(), houseEdge: '1', index: '-1', result: '1,234' }],
  ];
  for (const [values, invalidValues] of cases)
    for (const [field, text] of Object.entries(invalidValues))
      await assert.rejects(calculate({ ...values, [field]: text }), { field });
});

test('a link that the form cannot take whole is refused', () => {
  for (const fragment of [
    'scheme=other',
    'game=poker',
    'nonce=1&nonce=2',
    'cursor=3',
    'clientSeed=a%0Ab',
    'scheme=toString',
  ])
    assert.throws(() => parseLink(fragment), { code: 'invalid_link' }, fragment);
  assert.deepEqual(parseLink('hash=ab&salt=a+%26b').values, {
    scheme: 'gfs',
    game: 'crash',
    gameHash: 'ab',
    salt: 'a &b',
  });
});

test('Stake’s and Aviator’s published answers', async () => {
  const limbo = await calculateLink({
    scheme: 'stake',
    game: 'limbo',
    serverSeed: 'e8df2cc3b9ccb583ce5ea92336842387',
    clientSeed: '83e27f682128eb1852b048203dfd6931',
    nonce: '1942124',
  });
  assert.equal(limbo.computed, 3807692.3);
  const seeds = { serverSeed: 'server seed', clientSeed: 'client seed', nonce: '1' };
  assert.deepEqual((await calculateLink({ scheme: 'stake', game: 'mines', ...seeds })).computed, [18, 15, 5]);
  assert.equal(calculateAviatorResult('f0fbffc79944c'), 16.53);
});

test('an Aviator round is derived from its four seeds, in order', async () => {
  const digest = createHash('sha512').update('serveronetwothree').digest('hex');
  const seeds = { serverSeed: 'server', clientSeed1: 'one', clientSeed2: 'two', clientSeed3: 'three' };
  const values = {
    scheme: 'aviator',
    ...seeds,
    digest,
    commitment: sha256('server'),
    result: `${calculateAviatorResult(digest)}x`,
  };
  assert.equal((await calculateLink(values)).status, 'matches');
  assert.equal(
    getStates(await calculateLink({ ...values, clientSeed1: 'two', clientSeed2: 'one' })).Digest,
    'mismatch',
  );
});

test('a result that only Stake’s formula gives is no mismatch', async () => {
  const values = { game: 'keno', serverSeed: sha256('seed'), clientSeed: 'client', nonce: '4' };
  const result = (await calculateLink({ ...values, scheme: 'stake' })).computed.join();
  assert.equal(getStates(await calculateLink({ ...values, result })).Outcome, 'unsupported');
});

test('a result is no mismatch where the salt is not certain', async () => {
  const values = { scheme: 'bcgame', gameHash: sha256('game'), result: '77777' };
  const getOutcome = async (changes) => getStates(await calculateLink({ ...values, ...changes })).Outcome;
  assert.equal(await getOutcome({ index: '5282960' }), 'mismatch');
  assert.equal(await getOutcome({ index: '5282961' }), 'unsupported');
  assert.equal(await getOutcome({}), 'unsupported');
  assert.equal(await getOutcome({ index: '5282961', salt: 'stated' }), 'mismatch');
  assert.equal(await getOutcome({ scheme: 'bcgame-2020', index: '5282961' }), 'unsupported');
});

test('the terminating hash is no game, and a wrong game number is a mismatch', async () => {
  const values = { ...toValues(chain.games[4]), previousHash: '', terminatingHash: chain.terminatingHash };
  const getCommitment = async (changes) => getStates(await calculate({ ...values, ...changes })).Commitment;
  assert.equal(await getCommitment({}), 'matches');
  assert.equal(await getCommitment({ index: '' }), 'matches');
  for (const changes of [
    { index: '4' },
    { index: '6' },
    { index: '0' },
    { gameHash: sha256('x') },
    { gameHash: chain.terminatingHash, index: '' },
  ])
    assert.equal(await getCommitment(changes), 'mismatch', JSON.stringify(changes));
});

test('the walk’s SHA-256 agrees with Node’s for both kinds of link', async () => {
  for (const linkInput of ['text', 'bytes']) {
    const hash = sha256(linkInput);
    let terminatingHash = hash;
    for (let link = 0; link < 25_000; link++)
      terminatingHash = sha256(linkInput === 'text' ? terminatingHash : Buffer.from(terminatingHash, 'hex'));
    assert.equal(await countLinks({ hash, terminatingHash, linkInput, maxLinks: 25_000 }), 25_000);
    assert.equal(await countLinks({ hash, terminatingHash, linkInput, maxLinks: 24_999 }), null);
  }
});

test('each scheme lists the same earlier games as verify-chain', async () => {
  const hash = sha256('any hash');
  for (const [name, scheme] of Object.entries(CHAIN_SCHEMES).filter(([name]) => name !== 'gfs')) {
    // For bustabit, the list crosses the first game that its salt gives.
    const game = name === 'bustabit' ? 12_279_700 : scheme.firstGame + 300;
    const [, ...expected] = runVerifyChain(name, game, hash, 301).results;
    const actual = [];
    for await (const { game: number, hash: gameHash, result } of iterateEarlierGames({ scheme, hash, game }))
      if (actual.push({ game: number, hash: gameHash, result }) === expected.length) break;
    assert.equal(actual.length, 300);
    assert.deepEqual(actual, expected, name);
  }
});
