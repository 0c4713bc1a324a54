import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toCanonicalJson } from '../../web/fair/canonical.js';
import { checkSignature, sha256 } from '../../web/fair/crypto.js';
import { calculateCrashHundredths, walkChain } from '../../web/fair/crash-point.js';
import { inspect, splitRecords } from '../../web/fair/inspect/inspect.js';
import { getAgreedVerdicts, assertAllMatch, getBrowserVerdict, readVectors } from './verdicts.js';

const cases = readVectors('vectors/inspector.json');
const crash = readVectors('vectors/crash.json');

test('every inspector case gets its stated verdict', async () => {
  for (const { name, record, error, status, checks, mistake, suggestedScheme } of cases) {
    const actual = await getBrowserVerdict(JSON.stringify(record));
    assert.deepEqual(
      {
        name,
        error: actual.error,
        status: actual.status,
        checks: actual.checks && Object.fromEntries(actual.checks),
        mistake: actual.mistake,
        suggestedScheme: actual.suggestedScheme,
      },
      { name, error, status, checks, mistake, suggestedScheme },
    );
  }
});

test('the command agrees on every case', () => getAgreedVerdicts(cases.map(({ record }) => record)));

test('the command agrees when any one field is missing or odd', async () => {
  const oddValues = [
    undefined,
    null,
    0,
    -1,
    1.5,
    '',
    '7',
    'AB'.repeat(32),
    'ab'.repeat(32),
    true,
    [],
    {},
    '\ud800',
  ];
  const validRecords = cases.filter(({ status }) => status === 'matches').map(({ record }) => record);
  const shapes = new Map(validRecords.map((record) => [Object.keys(record).join(), record]));
  const mutants = [...shapes.values()].flatMap((record) =>
    Object.keys(record).flatMap((key) => oddValues.map((value) => ({ ...record, [key]: value }))),
  );
  const statuses = new Set((await getAgreedVerdicts(mutants)).map(({ status, error }) => status ?? error));
  for (const expected of ['mismatch', 'incomplete', 'missing_field', 'invalid_field'])
    assert.ok(statuses.has(expected));
});

test('the command agrees when nested members are dropped, or taken from other cases', async () => {
  let state = 1;
  const pickItem = (items) => items[(state = (state * 48_271) % 0x7fff_ffff) % items.length];
  const listObjects = (value) =>
    typeof value === 'object' && value !== null
      ? [...(Array.isArray(value) ? [] : [value]), ...Object.values(value).flatMap(listObjects)]
      : [];
  const records = cases.map(({ record }) => record).filter((record) => listObjects(record)[0] === record);
  const membersByName = Object.groupBy(
    records.flatMap(listObjects).flatMap(Object.entries),
    ([name]) => name,
  );
  const mutants = Array.from({ length: Number(process.env.MUTANT_COUNT ?? 1500) }, () => {
    const mutant = structuredClone(pickItem(records));
    const object = pickItem(listObjects(mutant));
    const name = pickItem(Object.keys(pickItem([object, object, membersByName]))) ?? 'result';
    const [, value] = pickItem(membersByName[name]);
    object[name] = pickItem([value, value, undefined, JSON.stringify(object[name])]);
    return mutant;
  });
  const statuses = new Set((await getAgreedVerdicts(mutants)).map(({ status }) => status));
  assert.deepEqual(statuses, new Set(['matches', 'incomplete', 'mismatch', undefined]));
});

test('both refuse what JSON.parse would let through', async () => {
  const validJson = JSON.stringify(crash.games[0]);
  const addMember = (member) => validJson.replace('{', `{${member},`);
  const nestArrays = (levels) => `"x":${'['.repeat(levels)}${']'.repeat(levels)}`;
  const members = [
    nestArrays(12),
    nestArrays(13),
    '"result":9',
    '"r\\u0065sult":9',
    '"x":1e999',
    `"x":"${'é'.repeat(33_000)}"`,
    '"x":"}\\"{,:"',
  ];
  const verdicts = await getAgreedVerdicts(members.map(addMember));
  assert.deepEqual(
    verdicts.map(({ status, error }) => status ?? error),
    ['matches', 'too_deep', 'invalid_json', 'invalid_json', 'invalid_json', 'too_large', 'matches'],
  );
});

test('two spellings of a field must agree', async () => {
  const record = {
    game: 'dice',
    serverSeed: 'a',
    clientSeed: 'b',
    nonce: 0,
    serverSeedHash: await sha256('a'),
  };
  const input = JSON.stringify({ ...record, hashed_server_seed: await sha256('b') });
  await assert.rejects(inspect(input), { code: 'invalid_field' });
});

test('the known answers match', async () => {
  const games = await Promise.all(
    readVectors('vectors/games.json').games.map(async (game) => ({
      spec: 'GFS/1.0',
      profile: 'single-player',
      commitment: await sha256(game.serverSeed),
      ...game,
    })),
  );
  await assertAllMatch([...games, ...crash.games, ...readVectors('vectors/kocase.json').cases]);
  assert.equal(await walkChain(crash.secret, crash.length), crash.terminatingHash);
  for (const { h, houseEdge, hundredths } of crash.stages)
    assert.equal(BigInt(calculateCrashHundredths(h, houseEdge)), BigInt(hundredths));
});

test('a mismatch points out an invisible character in a salt', async () => {
  const { status, notes } = await inspect(JSON.stringify({ ...crash.games[0], salt: 'public\u00a0salt' }));
  assert.equal(status, 'mismatch');
  assert.match(notes.join(), /salt is “public\\u\{a0\}salt”/);
});

test('signed payloads are rebuilt byte for byte', async () => {
  for (const { record, payload, ...seal } of readVectors('vectors/signing.json').items) {
    assert.equal(toCanonicalJson(record), payload);
    assert.equal(await checkSignature(seal, payload), 'matches');
    assert.equal(await checkSignature(seal, `${payload} `), 'mismatch');
  }
});

test('a key that would fit any message signs nothing', async () => {
  const identity = `01${'00'.repeat(31)}`;
  assert.equal(
    await checkSignature({ signer: identity, signature: identity + '00'.repeat(32) }, 'anything'),
    'mismatch',
  );
});

test('a file gives the same records however it was saved', () => {
  const records = crash.games.slice(0, 2);
  const lines = records.map((record) => JSON.stringify(record));
  const files = [
    lines.join('\n'),
    `\ufeff${lines.join('\r\n\r\n')}\r\n`,
    JSON.stringify(records, null, 2),
    JSON.stringify({ rounds: records, next: null }),
  ];
  for (const file of files)
    assert.deepEqual(
      splitRecords(file).map((text) => JSON.parse(text)),
      records,
    );
  assert.equal(splitRecords(JSON.stringify(records[0], null, 2)).length, 1);
});
