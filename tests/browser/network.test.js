import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CrashPage, useBrowser } from './support/crash-page.js';
import { ENDLESS_BETTING, SHORT_FLIGHT } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const STARTING_BALANCE = 1_000_000;

test('a connection dropped in flight ends in the true outcome, even a round later', async (t) => {
  const { server, page, player } = await setUp(t, { crashPoints: Array(3).fill([8, 12]) });
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  await player.placeBet({ slot: 1, stake: '2', target: '7' });
  await player.placeBet({ stake: '1' });
  await player.waitForFlight();
  await proxy.disconnect();
  await page.getByText('No connection to the server').waitFor();
  await player.getButton(0, 'cashout').click();
  await player.waitForNote(/^No connection/);

  const { round } = (await player.fetchJson('/api/me/bets')).bets[0];
  await waitUntil(
    'the next round has closed',
    async () => (await server.fetchJson(`/api/rounds/${round + 1}`)).round,
  );
  proxy.reconnect();
  await player.waitForNote(/^Cashed out on disconnect/);
  await player.waitForNote(/^Auto cash-out at 7.00×/, 1);
  const { balance } = await player.fetchJson('/api/me');
  await player.waitForAmount(balance);
  await player.waitForAmount(balance - STARTING_BALANCE, '.net');
  await player.waitForFairness('passed');
  assert.equal(proxy.sent.findLast(({ type }) => type === 'auth').lastHash.length, 64);
});

test('a request whose response is lost is repeated under its id, and counts once', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  const proxy = await SocketProxy.attach(page);
  let acceptedCount = 0;
  proxy.toPage = (message) => (message.type === 'betAccepted' && acceptedCount++ === 0 ? null : message);
  await page.goto(server.url);
  await player.placeBet({ stake: '5' });
  const ids = proxy.sent.filter(({ type }) => type === 'bet').map(({ id }) => id);
  assert.ok(ids.length >= 2);
  assert.equal(new Set(ids).size, 1);
  await player.waitForAmount(STARTING_BALANCE - 500);
  assert.equal((await player.fetchJson('/api/me/bets')).bets.length, 1);
});

test('the multiplier stops when ticks stop, and a late cash-out gets its response', async (t) => {
  const { server, page, player } = await setUp(t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  await player.placeBet({ stake: '1' });
  await player.waitForFlight();
  proxy.toPage = (message) => (message.type === 'tick' ? null : message);
  proxy.toServer = (message) => (message.type === 'cashout' ? null : message);
  await player.waitForStage('stalled');
  const displayed = await page.locator('.figure').textContent();
  await page.waitForTimeout(400);
  assert.equal(await page.locator('.figure').textContent(), displayed);

  await player.getButton(0, 'cashout').click();
  await player.waitForStage('closed');
  proxy.toServer = (message) => message;
  await player.getButton(0, 'bet', 'queue').waitFor();
  await player.waitForNote(/^(Too late|Lost 1.00)/);
});

test('a second tab and a reload show the bet, and either can end it', async (t) => {
  const { server, context, page, player } = await setUp(t, {
    round: { betting_ms: 10_000, growth_per_second: 0.05 },
  });
  // The slow curve keeps the bet open through three page loads on a busy machine.
  await page.goto(server.url);
  await player.placeBet({ stake: '3' });
  const second = new CrashPage(await context.newPage());
  await second.page.goto(server.url);
  await second.getButton(0, 'cancel', 'cashout').waitFor();
  await page.reload();
  await player.waitForAmount(STARTING_BALANCE - 300);
  await second.waitForFlight();
  await second.getButton(0, 'cashout').click();
  await player.waitForNote(/^Cashed out at/);
  await player.waitForAmount((await player.fetchJson('/api/me')).balance);
});

test('a hidden tab takes fewer ticks without a disconnect', async (t) => {
  const { server, page, player } = await setUp(t, { round: { betting_ms: 6000 } });
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  await player.placeBet({ stake: '1' });
  for (const hidden of [true, false]) {
    const socketCount = proxy.urls.length;
    await page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, hidden);
    await waitUntil('the new socket signs in', () => proxy.getSent('auth').length > socketCount);
  }
  assert.deepEqual(
    proxy.urls.map((url) => new URL(url).search),
    ['?tickMs=250', '?tickMs=2000', '?tickMs=250'],
  );
  await player.waitForFlight();
  assert.equal((await player.fetchJson('/api/me/bets')).bets[0].open, true);
});

test('a server killed in flight comes back with an interruption, which is no failure', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  await player.placeBet({ stake: '1' });
  await player.waitForFlight();
  await server.kill();
  await player.waitForStage('stalled');
  await server.start();
  await player.waitForNote(/^Cashed out by an interruption/);
  await player.waitForFairness('passed');
});

test('a bet that ended before its lost response was repeated shows its outcome, and autoplay goes on', async (t) => {
  const { server, page, player } = await setUp(t, { crashPoints: Array(6).fill(SHORT_FLIGHT) });
  const proxy = await SocketProxy.attach(page);
  proxy.toPage = (message) => (message.type === 'betAccepted' ? void proxy.disconnect() : message);
  await page.goto(server.url);
  await player.fillBet({ stake: '10', target: '1.05' });
  await player.getPanel().getByRole('button', { name: 'Autoplay' }).click();
  await page.getByLabel('Number of rounds').fill('1');
  await page.keyboard.press('Enter');
  await waitUntil(
    'the bet has ended',
    async () => (await player.fetchJson('/api/me/bets')).bets[0]?.open === false,
  );
  proxy.toPage = (message) => message;
  proxy.reconnect();
  await player.waitForNote(/^Auto cash-out at 1.05×: 10.50.*Autoplay has played its rounds/);
  await player.waitForAmount(50, '.net');
  await player.waitForAmount(STARTING_BALANCE + 50);
});
