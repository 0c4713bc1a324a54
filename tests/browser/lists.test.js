import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { createLaunchToken, ENDLESS_BETTING, SHORT_FLIGHT } from './support/server.js';
import { TestSocket } from './support/test-socket.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();

function waitForRowCount(page, tabName, expected) {
  const rows = page.getByRole('tabpanel', { name: tabName }).locator('tbody tr');
  return waitUntil(`${tabName} has ${expected} rows`, async () => (await rows.count()) === expected);
}

test('My bets keeps updating after an older page was loaded', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  await page.goto(server.url);
  await player.getButton(0, 'bet').waitFor();
  const socket = await TestSocket.connect(t, server, await player.readToken());
  for (let count = 0; count < 32; count++) {
    await socket.sendRequest({ type: 'bet', round: 1, slot: 1, stake: 100 + count });
    await socket.sendRequest({ type: 'cancel', round: 1, slot: 1 });
  }
  await page.getByRole('tab', { name: 'My bets' }).click();
  await page.getByRole('button', { name: 'Show older' }).click();
  await waitForRowCount(page, 'My bets', 32);
  await player.placeBet({ stake: '7' });
  await page.getByRole('row', { name: /7.00 In play/ }).waitFor();
  await player.getButton(0, 'cancel').click();
  await page.getByRole('row', { name: /7.00 Cancelled/ }).waitFor();
  await waitForRowCount(page, 'My bets', 33);
});

test('My rolls keeps updating after a row was opened and after an older page was loaded', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  await page.goto(server.url);
  await (await DicePage.open(page)).rollOnce();
  const rowButton = page.getByRole('row', { name: /Over 50/ }).getByRole('button');
  await rowButton.click();
  await page.getByText('Signed, not yet revealed').waitFor();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog', { includeHidden: true }).waitFor({ state: 'detached' });
  await page.keyboard.press('d');
  await waitForRowCount(page, 'My rolls', 2);
  assert.equal(await rowButton.last().evaluate((button) => button === document.activeElement), true);

  const socket = await TestSocket.connect(t, server, await player.readToken());
  for (let count = 0; count < 30; count++)
    await socket.sendRequest({ type: 'diceBet', stake: 100, target: 50, over: false });
  await page.getByRole('button', { name: 'Show older' }).click();
  await waitForRowCount(page, 'My rolls', 32);
  await new DicePage(page).button.click();
  await waitForRowCount(page, 'My rolls', 33);
});

test('a cleared nickname leaves Top wins', async (t) => {
  const { server, page, player } = await setUp(t, { crashPoints: Array(4).fill(SHORT_FLIGHT) });
  await page.goto(server.url);
  await player.setNickname('Ann');
  await player.placeBet({ stake: '1', target: '1.05' });
  await page.getByRole('tab', { name: 'Top wins' }).click();
  await page.getByRole('row', { name: /^Ann 1.00/ }).waitFor();
  await player.setNickname('');
  await page.getByRole('row', { name: /^Anonymous 1.00/ }).waitFor();
});

test('rankings never compare minor units across currencies', async (t) => {
  const { server, page, player, callAdmin, gameUrl } = await setUpRealMoney(setUp, t, {
    crashPoints: Array(4).fill(SHORT_FLIGHT),
    round: { betting_ms: 5000, cooldown_ms: 60_000 },
    settings:
      '[currencies.USDT]\ndecimals = 6\nmin_stake = 1000\nmax_stake = 1000000000\nmax_payout = 10000000000',
  });
  await callAdmin('POST', 'transfers', { id: 'bob', playerId: 'bob', currency: 'USDT', amount: 1_000_000 });
  for (const [sub, currency, stake] of [
    ['bob', 'USDT', 200_000],
    ['alice', 'EUR', 50_000],
  ]) {
    const socket = await TestSocket.connect(t, server, createLaunchToken({ sub, currency, jti: 'socket' }));
    await socket.sendRequest({ type: 'bet', round: 1, slot: 0, stake, autoCashout: 1.05 });
  }
  await page.goto(gameUrl);
  await player.waitForAmount(102_500);
  await player.waitForStage('closed');
  const headings = await page.locator('.live h2:visible').allTextContents();
  assert.deepEqual(headings, ['Largest stakes in EUR', 'Largest stakes in USDT', 'Latest cash-outs']);
  await page.getByRole('tab', { name: 'Top wins' }).click();
  await page
    .getByRole('tabpanel', { name: 'Top wins' })
    .getByRole('row', { name: /500.00 1.05× 525.00/ })
    .waitFor();
  await waitForRowCount(page, 'Top wins', 1);
});
