import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { BINARY } from '../support/binary.js';
import { waitForAlert, useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { QUICK_ROUNDS } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const OTHER_HASH = 'ab'.repeat(32);

const readCheckStates = (page) =>
  page.locator('.checks > li').evaluateAll((items) => items.map((item) => item.dataset.state));

test('a seed is committed first, checked once revealed, and its list passes both verifiers', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  const [commitment, clientSeed] = await dicePage.readSeedPair();
  assert.match(clientSeed, /^[\da-f]{24}$/);
  await dicePage.rollOnce();
  const { record } = await dicePage.rollOnce();
  assert.deepEqual([record.commitment, record.clientSeed, record.nonce], [commitment, clientSeed, 1]);

  const newest = page.locator('.dice .strip .result-badge').first();
  await newest.click();
  await page.getByText('Signed, not yet revealed').waitFor();
  assert.deepEqual(await readCheckStates(page), [
    'not-provided',
    'matches',
    'matches',
    'not-provided',
    'matches',
    'matches',
  ]);
  await page.getByRole('button', { name: 'Reveal the seed' }).click();
  const next = await page.locator('dialog form code').textContent();
  await page.getByLabel('Next client seed').fill('<b>mine</b> 🎲');
  await page.keyboard.press('Enter');
  await page.getByText('Verified in your browser').waitFor();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByText('Download the list').click(),
  ]);
  await page.keyboard.press('Escape');
  await dicePage.seeds.getByText('Last seed verified, with its rolls: 2').waitFor();
  assert.deepEqual(await dicePage.readSeedPair(), [next, '<b>mine</b> 🎲', '0']);

  await newest.click();
  await page.getByText(`message: ${clientSeed}:1:0`).waitFor();
  assert.deepEqual(await readCheckStates(page), Array(6).fill('matches'));

  const file = await download.path();
  const report = JSON.parse(execFileSync(BINARY, ['verify', file, '--json'], { stdio: 'pipe' }));
  assert.deepEqual([report.kind, report.status], ['seed-list', 'matches']);
  await page.goto(`${server.url}/verify`);
  await page.locator('input[type=file]').setInputFiles(file);
  await page.locator('.report[data-status=matches]').waitFor();
  assert.deepEqual(await readCheckStates(page), Array(7).fill('matches'));
});

const ROLL_FAILURE = /Dice roll \d+ is not/;
const ROTATION_FAILURE = /not the promised one/;
const SEED_FAILURE = /do not all follow from it/;

/** Each changes a response of that type, or the revealed seed's list. */
const TAMPERINGS = [
  ['a record changed after signing', 'diceRolled', ({ record }) => (record.at += 1), ROLL_FAILURE],
  ['no signature', 'diceRolled', ({ record }) => (record.signature = null), ROLL_FAILURE],
  ['no receipt', 'diceRolled', (response) => delete response.receipt, ROLL_FAILURE],
  [
    'a receipt for another stake',
    'diceRolled',
    ({ receipt }) => (receipt.entry = receipt.entry.replace('stake=', 'stake=1')),
    ROLL_FAILURE,
  ],
  [
    'a receipt with a wrong signature',
    'diceRolled',
    ({ receipt, record }) => (receipt.seal.signature = record.signature),
    ROLL_FAILURE,
  ],
  ['a wrong payout', 'diceRolled', (response) => (response.payout += 1), ROLL_FAILURE],
  [
    'another seed than the promised one',
    'diceRotate',
    (response) => (response.commitment = OTHER_HASH),
    ROTATION_FAILURE,
  ],
  [
    'a revealed seed that does not fit',
    'diceRotate',
    (response) => (response.revealedSeed = OTHER_HASH),
    ROTATION_FAILURE,
  ],
  ['a list with another seed', 'list', (list) => (list.serverSeed = OTHER_HASH), SEED_FAILURE],
  ['a list with a nonce missing', 'list', (list) => list.bets.shift(), SEED_FAILURE],
  ['a list cut short', 'list', (list) => (list.bets.pop(), (list.betCount -= 1)), SEED_FAILURE],
  [
    'a list that takes the reveal back',
    'list',
    (list) => Object.assign(list, { status: 'live', serverSeed: null }),
    SEED_FAILURE,
  ],
  [
    'a seed called lost with no reason',
    'list',
    (list) => Object.assign(list, { status: 'lost', serverSeed: null }),
    /is withheld/,
  ],
];

test('each tampered roll or seed raises the failure banner', async (t) => {
  const { server, page } = await setUp(t, {
    profile: { reducedMotion: 'reduce' },
    round: { betting_ms: 1000, growth_per_second: 5 },
  });
  const proxy = await SocketProxy.attach(page);
  let transform = (kind, message) => message;
  proxy.toPage = (message) => transform(message.revealedSeed ? 'diceRotate' : message.type, message);
  await page.route(/dice\/seeds\/\w+$/, async (route) =>
    route.fulfill({ json: transform('list', await (await route.fetch()).json()) }),
  );
  for (const [name, targetKind, tamper, pattern] of TAMPERINGS) {
    await t.test(name, async () => {
      transform = (kind, message) => message;
      await page.goto(`${server.url}/healthz`);
      await page.evaluate(() => localStorage.clear());
      await page.goto(server.url);
      const dicePage = await DicePage.open(page);
      await dicePage.rollOnce();
      assert.equal(await page.locator('.banner.critical').count(), 0);
      transform = (kind, message) => (kind === targetKind && tamper(message), message);
      if (targetKind === 'diceRolled') await dicePage.button.click();
      else await dicePage.rotateSeeds();
      await page.locator('.banner.critical', { hasText: pattern }).waitFor();
    });
  }
});

test('a signed roll on another pair raises the failure banner while the player’s own is live, or if that pair has ended', async (t) => {
  for (const hasPairEnded of [false, true]) {
    const { server, page } = await setUp(t, { profile: { reducedMotion: 'reduce' } });
    const proxy = await SocketProxy.attach(page);
    await page.goto(server.url);
    const dicePage = await DicePage.open(page);
    const oldRoll = await dicePage.rollOnce();
    await dicePage.rotateSeeds();
    await dicePage.seeds.getByText('Last seed verified').waitFor();
    await page.keyboard.press('Escape');
    await page.evaluate(
      (keys) => keys.forEach((key) => localStorage.removeItem(`crash:/${key}`)),
      hasPairEnded ? ['rolls'] : ['rolls', 'pairs'],
    );
    // A real rotation ends the player's pair, as the old roll claims.
    proxy.toServer = (message) =>
      hasPairEnded && message.type === 'diceBet'
        ? { type: 'diceRotate', id: message.id, clientSeed: 'house' }
        : message;
    const isBet = (id) => proxy.sent.findLast(({ type }) => type === 'diceBet').id === id;
    proxy.toPage = (message) =>
      isBet(message.id) ? { ...oldRoll, type: 'diceRolled', id: message.id } : message;
    await dicePage.button.click();
    await waitForAlert(page, ROLL_FAILURE);
  }
});

test('a retirement from before a pair began does not explain its loss', async (t) => {
  const { server, page } = await setUp(t, { round: { betting_ms: 1000, growth_per_second: 5 } });
  await server.kill();
  server.runCommand('retire-chain', '--all');
  await server.start();
  await waitUntil(
    'the chain is retired',
    async () => (await server.fetchJson('/api/chains')).chains[0].retirement,
  );
  await page.route(/dice\/seeds\/\w+$/, async (route) =>
    route.fulfill({ json: { ...(await (await route.fetch()).json()), status: 'lost', serverSeed: null } }),
  );
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  await dicePage.rollOnce();
  await dicePage.rotateSeeds();
  await waitForAlert(page, /is withheld/);
});

test('a first pair that is not the promised one gets no bet', async (t) => {
  const { server, page } = await setUp(t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  proxy.toPage = (message) => (message.commitment ? { ...message, commitment: OTHER_HASH } : message);
  await dicePage.button.click();
  await waitForAlert(page, ROTATION_FAILURE);
  assert.deepEqual(await dicePage.fetchRolls(), []);
});

test('a seed lost in a restore is said to be lost, which is no failure, and play goes on', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  const { record } = await dicePage.rollOnce();
  server.runCommand('backup', 'saved');
  await server.kill();
  server.deleteData();
  server.runCommand('restore', 'saved');
  await server.start();

  await page.getByRole('button', { name: /^The last seed was lost/ }).click();
  await page.getByText('as its public record admits').waitFor();
  await page.keyboard.press('Escape');
  const after = await dicePage.rollOnce();
  assert.deepEqual([after.record.commitment === record.commitment, after.record.nonce], [false, 0]);
  await page.locator('.dice .strip .result-badge').first().click();
  await page.getByText('Signed, not yet revealed').waitFor();
  assert.equal(await page.locator('.banner.critical').count(), 0);
});

test('a roll’s receipt is stored, and the download passes an audit', async (t) => {
  const { server, page, player } = await setUp(t, QUICK_ROUNDS);
  await page.goto(server.url);
  const { receipt } = await (await DicePage.open(page)).rollOnce();
  await page.reload();
  await player.waitForFairness('passed');
  const receiptsFile = await player.downloadReceipts(1);
  assert.equal(JSON.parse(readFileSync(receiptsFile, 'utf8')).entry, receipt.entry);
  assert.equal(server.audit(receiptsFile).status, 'matches');
});
