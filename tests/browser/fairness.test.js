import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { waitForAlert, useBrowser } from './support/crash-page.js';
import { QUICK_ROUNDS, SHORT_FLIGHT } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const SHORT_ROUNDS = { crashPoints: Array(6).fill(SHORT_FLIGHT), round: { betting_ms: 1500 } };
const OTHER_HASH = 'ab'.repeat(32);

test('an honest round shows its derivation, and its receipts pass an audit', async (t) => {
  const { server, context, page, player } = await setUp(t, SHORT_ROUNDS);
  await page.goto(server.url);
  await player.waitForFairness('passed');
  await player.placeBet({ stake: '1', target: '1.05' });
  await player.waitForNote(/^Auto cash-out/);
  const [{ round }] = (await player.fetchJson('/api/me/bets')).bets;
  await page.locator(`.strip [data-round="${round}"]`).click();
  await page.getByText('Verified in your browser').waitFor();
  const states = await page
    .locator('.checks > li')
    .evaluateAll((items) => items.map((item) => item.dataset.state));
  assert.deepEqual(states, Array(8).fill('matches'));

  const [verifier] = await Promise.all([
    context.waitForEvent('page'),
    page.getByText('Open in the verifier').click(),
  ]);
  await verifier.locator('.report[data-status=matches]').waitFor();
  await page.keyboard.press('Escape');

  const receipts = await player.downloadReceipts(2);
  assert.equal(server.audit(receipts).status, 'matches');
  await verifier.locator('input[type=file]').setInputFiles(receipts);
  await verifier.getByText('Records: 2. Matches: 2,').waitFor();
});

const TAMPERINGS = [
  ['a lower result', 'closed', ({ record }) => (record.result = 1), /not the one that the hash gives/],
  [
    'a hash from another chain',
    'closed',
    ({ record }) => (record.gameHash = OTHER_HASH),
    /does not hash to the one announced/,
  ],
  ['another salt', 'closed', ({ record }) => (record.salt += '!'), /not the committed one/],
  [
    'a record changed after signing',
    'closed',
    ({ record }) => (record.closedAt += 1),
    /not signed by the announced key/,
  ],
  ['a broken sequence', 'closed', ({ record }) => (record.previousRecord = OTHER_HASH), /does not follow/],
  [
    'other bets at take-off',
    'started',
    (started) => (started.acceptedRoot = OTHER_HASH),
    /sealed at take-off/,
  ],
  ['no hash at all', 'closed', ({ record }) => (record.gameHash = ''), /malformed/],
];

test('each tampered round raises the failure banner', async (t) => {
  const { server, page, player } = await setUp(t, {
    ...SHORT_ROUNDS,
    round: { betting_ms: 500, cooldown_ms: 200, growth_per_second: 5 },
  });
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  for (const [name, type, tamper, pattern] of TAMPERINGS) {
    await t.test(name, async () => {
      proxy.toPage = (message) => message;
      await page.goto(`${server.url}/rules`);
      await page.evaluate(() => localStorage.clear());
      await page.goto(server.url);
      await player.waitForFairness('passed');
      proxy.toPage = (message) => (message.type === type && tamper(message), message);
      await waitForAlert(page, /fairness check failed/);
      await page.getByRole('button', { name: 'Details' }).click();
      await page.getByRole('dialog').getByText(pattern).first().waitFor();
    });
  }
});

test('a forged receipt raises the failure banner, stops autoplay and survives a reload', async (t) => {
  const { server, page, player } = await setUp(t, SHORT_ROUNDS);
  const proxy = await SocketProxy.attach(page);
  proxy.toPage = (message) =>
    message.type === 'cashedOut' ? { ...message, payout: message.payout - 1 } : message;
  await page.goto(server.url);
  await player.fillBet({ stake: '1', target: '1.05' });
  await player.getPanel().getByRole('button', { name: 'Autoplay' }).click();
  await page.keyboard.press('Enter');
  await waitForAlert(page, /without a valid receipt/);
  await player.waitForNote(/fairness check failed/);
  await page.reload();
  await player.waitForFairness('failed');
});

test('a bet that is altered in the round’s list raises the failure banner', async (t) => {
  const { server, page, player } = await setUp(t, SHORT_ROUNDS);
  await page.route('**/api/rounds/*/bets/*', async (route) => {
    const listed = await (await route.fetch()).json();
    await route.fulfill({ json: { ...listed, path: [...listed.path, OTHER_HASH] } });
  });
  await page.goto(server.url);
  await player.placeBet({ stake: '1', target: '1.05' });
  await waitForAlert(page, /missing from the sealed list/);
});

test('another server at the same address raises the failure banner, until the player starts over', async (t) => {
  const { server, page, player } = await setUp(t, SHORT_ROUNDS);
  await page.goto(server.url);
  await player.waitForFairness('passed');
  await server.kill();
  server.deleteData();
  await server.start();
  await waitForAlert(page, /as this browser first saw it/);
  await page.getByRole('button', { name: 'Details' }).click();
  await page.getByRole('button', { name: 'Forget this and start over' }).click();
  await player.waitForFairness('passed');
  await player.waitForAmount(1_000_000);
});

test('a rollback is reported by the last hash, and its sealed retirement is no failure', async (t) => {
  const { server, page, player } = await setUp(t, SHORT_ROUNDS);
  await page.goto(server.url);
  await player.waitForAmount(1_000_000);
  await player.waitForFairness('passed');
  await server.kill();
  const rollBack = server.takeSnapshot();
  await server.start();
  for (let rounds = 0; rounds < 2; rounds++) {
    await player.placeBet({ stake: '1', target: '900' });
    await player.waitForNote(/^Lost/);
  }
  await page.goto(`${server.url}/rules`);
  await server.kill();
  rollBack();
  server.configure({ round: { betting_ms: 6000 } });
  await server.start();
  await page.goto(server.url);
  await player.waitForFairness('passed');
  await page.locator('.fairness-indicator').click();
  await page.getByText('retired with a signed statement: a hash was known too early').waitFor();
});

test('a new key and new rules are no failure, since the old key announced them', async (t) => {
  const { server, page, player } = await setUp(t, SHORT_ROUNDS);
  await page.goto(server.url);
  await player.waitForFairness('passed');
  await server.kill();
  await player.getButton(0, 'unavailable').waitFor();
  server.runCommand('rotate-key');
  server.configure({ round: { betting_ms: 1600 } });
  await server.start();
  for (let rounds = 0; rounds < 2; rounds++) {
    await player.placeBet({ stake: '1', target: '900' });
    await player.waitForNote(/^Lost/);
  }
  await page.locator('.strip .result-badge').first().click();
  await page.getByText('Verified in your browser').waitFor();
  await page.keyboard.press('Escape');
  await page.locator('.fairness-indicator[data-state=passed]').click();
  await page.getByText('The old key announced it').waitFor();
});

test('the receipt of a refused cash-out is stored, and is not taken for the bet’s entry', async (t) => {
  const { server, page, player } = await setUp(t, {
    crashPoints: Array(3).fill([4, 8]),
    round: { cooldown_ms: 60_000, betting_ms: 8000 },
  });
  const proxy = await SocketProxy.attach(page);
  proxy.toServer = (message) => (message.type === 'cashout' ? null : message);
  await page.goto(server.url);
  await player.placeBet({ stake: '1' });
  await player.waitForFlight();
  await player.getButton(0, 'cashout').click();
  await player.waitForStage('closed');
  proxy.toServer = (message) => message;
  await player.waitForNote(/^Too late/);

  // The reload empties the cache of results, so the round is checked again with both receipts stored.
  await page.reload();
  await page.locator('.strip [data-round="1"]').click();
  await page.getByRole('dialog').getByText('Verified in your browser').waitFor();
  await page.getByRole('heading', { name: /^Your bets/ }).waitFor();
  await page.keyboard.press('Escape');
  const receiptsFile = await player.downloadReceipts(2);
  assert.match(readFileSync(receiptsFile, 'utf8'), /round=1 bet=1 refused=cashout code=too_late at=\d+/);
  assert.equal(server.audit(receiptsFile).status, 'matches');
});

test('round records that the browser cached from a replaced data directory raise no banner', async (t) => {
  const { server, page, player } = await setUp(t, QUICK_ROUNDS);
  const openFirstRound = async () => {
    await waitUntil('round 2 has closed', async () => (await server.fetchJson('/api/rounds/2')).round);
    await page.goto(server.url);
    await page.getByRole('button', { name: 'Recent rounds' }).click();
    await page.locator('dialog [data-round="1"]').click();
    assert.match(await page.locator('.verdict').textContent(), /^Verified in your browser/);
  };
  await openFirstRound();
  await page.goto(`${server.url}/healthz`);
  await page.evaluate(() => localStorage.clear());
  await server.kill();
  server.deleteData();
  server.runCommand('init-chain', '--length', '200', '--salt', 'another salt');
  await server.start();
  await openFirstRound();
  await player.waitForFairness('passed');
});
