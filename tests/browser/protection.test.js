import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { useBrowser } from './support/crash-page.js';
import { LONG_FLIGHT, SHORT_FLIGHT } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';

const setUp = useBrowser();
const PROTECTION_PATH = 'players/alice/protection?currency=EUR';

test('a limit holds at once, a looser one waits, and the operator’s is shown', async (t) => {
  const { page, player, callAdmin, gameUrl } = await setUpRealMoney(setUp, t);
  await callAdmin('PUT', PROTECTION_PATH, { limits: { stakePerBet: 2000 } });
  await page.goto(gameUrl);
  await page.getByRole('button', { name: 'Limits and breaks' }).click();
  await page.getByText('The operator’s limit is 20.00.').waitFor();
  for (const [input, expectedText] of [
    ['7,505', /at most 2 decimals/],
    ['7,50', /Used: 0.00 of 7.50/],
    ['', /Your limit of 7.50 holds until/],
  ]) {
    await page.getByLabel('Loss per day').fill(input);
    await page.getByRole('button', { name: 'Save limits' }).click();
    await page.getByText(expectedText).waitFor();
  }
  const { limits } = await callAdmin('GET', PROTECTION_PATH);
  assert.deepEqual(Object.keys(limits), ['stakePerBet', 'lossPerDay']);
  assert.deepEqual([limits.lossPerDay.amount, limits.lossPerDay.next.amount], [750, null]);

  await page.keyboard.press('Escape');
  for (const [slot, stake] of ['21', '8'].entries()) {
    await player.fillBet({ slot, stake });
    await player.getButton(slot, 'bet', 'queue').click();
  }
  await player.waitForNote(/a stake limit/, 0);
  await player.waitForNote(/a loss limit/, 1);
});

test('the form shows the operator’s reality check apart from the player’s own', async (t) => {
  const { page, callAdmin, gameUrl } = await setUpRealMoney(setUp, t);
  await callAdmin('PUT', PROTECTION_PATH, { realityCheckMinutes: 30 });
  await page.goto(gameUrl);
  await page.getByRole('button', { name: 'Limits and breaks' }).click();
  const input = page.getByLabel(/^Reality check/);
  assert.deepEqual([await input.inputValue(), await input.getAttribute('placeholder')], ['', '30']);
  for (const own of [10, null]) {
    await input.fill(String(own ?? ''));
    await page.getByRole('button', { name: 'Save limits' }).click();
    await page.locator('dialog .note[data-tone=success]:not(:empty)').waitFor();
    assert.deepEqual((await callAdmin('GET', PROTECTION_PATH)).realityCheck, { own, operator: 30 });
  }
});

test('a time-out needs confirmation, leaves the open bet playable, and ends by the server’s clock', async (t) => {
  const { server, page, player } = await setUp(t, {
    movableClock: true,
    crashPoints: [
      [150, 900],
      [150, 900],
    ],
  });
  await page.goto(server.url);
  await player.placeBet({ stake: '1' });
  await page.getByRole('button', { name: 'Take a break' }).click();
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByText('Nobody can shorten this').waitFor();
  assert.equal((await player.fetchJson('/api/me/protection')).timeOutUntil, null);
  await page.getByRole('button', { name: 'Start the break' }).click();
  await player.getButton(1, 'unavailable').waitFor();
  await player.waitForFlight();
  await player.getButton(0, 'cashout').click();
  await page.getByText(/You are taking a time-out until/).waitFor();

  server.setClockAhead(61);
  await player.getButton(1, 'bet', 'queue').waitFor();
  assert.equal(await page.locator('.banner').count(), 0);
});

test('a block, an exclusion that is permanent, and a revoked token each say so', async (t) => {
  const { page, player, callAdmin, gameUrl } = await setUpRealMoney(setUp, t);
  await page.goto(gameUrl);
  await player.waitForAmount(100_000);
  await callAdmin('POST', 'players/alice/block', { reason: 'a test' });
  await page.getByText('The operator has blocked your account').waitFor();
  await callAdmin('POST', 'players/alice/unblock', { reason: 'a test' });
  await player.getButton(0, 'bet', 'queue').waitFor();

  await page.locator('.account').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Limits and breaks' }).click();
  await page.getByLabel('For how long').selectOption('For good');
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByRole('button', { name: 'Start the break' }).click();
  await page.getByText('You are excluded from betting for good.').waitFor();
  assert.equal((await callAdmin('GET', PROTECTION_PATH)).excludedUntil, 253402300799999);

  await callAdmin('POST', 'players/alice/revoke-tokens');
  await page.getByText('You can only watch. The operator has signed you out.').waitFor();
  await player.waitForStage('waiting');
  assert.equal(await page.locator('.account').isHidden(), true);
});

test('a reality check waits for the open bet, returns with a refused one, and lets play go on', async (t) => {
  const { server, page, player, callAdmin, gameUrl } = await setUpRealMoney(setUp, t, {
    movableClock: true,
    policy: 'reality_check_minutes = 10',
    // Moving the clock would otherwise start a hold.
    settings: '[recovery]\nhold_after_seconds = 3600',
    crashPoints: [[150, 900], [150, 900], SHORT_FLIGHT, SHORT_FLIGHT],
  });
  const dialog = page.getByRole('dialog', { name: 'Reality check' });
  const proxy = await SocketProxy.attach(page);
  await page.goto(gameUrl);
  await player.placeBet({ stake: '5' });
  await player.waitForFlight();
  server.setClockAhead(11);
  await new Promise((resolve) => {
    proxy.toPage = (message) => (message.serverTime > Date.now() + 600_000 && resolve(), message);
  });
  await page.waitForTimeout(300);
  assert.equal(await dialog.count(), 0);
  await player.getButton(0, 'cashout').click();
  await dialog.getByText(/^11:\d\d$/).waitFor();
  await dialog.getByText('5.00 EUR', { exact: true }).waitFor();

  await dialog.getByRole('button', { name: 'Stop for now' }).click();
  await page.getByText('A reality check is due').waitFor();
  await player.getButton(1, 'bet', 'queue').click();
  await dialog.getByRole('button', { name: 'Keep playing' }).click();
  await dialog.waitFor({ state: 'detached' });
  assert.ok((await callAdmin('GET', PROTECTION_PATH)).realityCheckAt > Date.now() + 20 * 60_000);
  await player.placeBet({ stake: '1' });
});

test('autoplay marks its bets, and is gone when the operator turns it off', async (t) => {
  const { server, page, player, gameUrl } = await setUpRealMoney(setUp, t, {
    crashPoints: [LONG_FLIGHT, LONG_FLIGHT],
  });
  const proxy = await SocketProxy.attach(page);
  await page.goto(gameUrl);
  await player.getPanel(0).getByRole('button', { name: 'Autoplay' }).click();
  await page.getByRole('button', { name: 'Start autoplay' }).click();
  await player.placeBet({ slot: 1, stake: '1' });
  const autoplayFlags = proxy.sent
    .filter(({ type }) => type === 'bet')
    .map(({ slot, autoplay }) => `${slot} ${autoplay}`);
  assert.deepEqual(new Set(autoplayFlags), new Set(['0 true', '1 undefined']));

  await server.kill();
  server.configure({ ...server.options, policy: 'autoplay = false' });
  await server.start();
  await player.waitForNote(/turned autoplay off/);
  assert.equal(await page.getByRole('button', { name: /Autoplay|Stop \d/ }).count(), 0);
});
