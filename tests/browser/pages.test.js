import assert from 'node:assert/strict';
import { test } from 'node:test';
import { INSECURE_HOST, useBrowser } from './support/crash-page.js';

const setUp = useBrowser();

test('without a secure origin the game plays, and both pages say that nothing is checked', async (t) => {
  const { server, page, player } = await setUp(t);
  const url = server.url.replace('127.0.0.1', INSECURE_HOST);
  await page.goto(url);
  await player.placeBet({ stake: '1' });
  await player.waitForFairness('unchecked');
  await page.goto(`${url}/verify`);
  await page.getByText('not served securely').waitFor();
});

test('/rules states the live settings', async (t) => {
  const { server, page } = await setUp(t, { round: { betting_ms: 4500 } });
  await page.goto(`${server.url}/rules`);
  await page.getByText('Bets are open for 4.5 s').waitFor();
  await page.getByText('the return is 99% at every multiplier').waitFor();
  await page.getByText('A roll equal to the target loses').waitFor();
  await page.getByText((await server.fetchJson('/api/rules')).rulesHash).waitFor();
  assert.doesNotMatch(await page.locator('main').textContent(), /undefined|NaN|[{}]/);
});

test('the first load is under 150 KB, all from this server', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  await player.waitForAmount(1_000_000);
  const loaded = await page.evaluate(() =>
    performance
      .getEntries()
      .flatMap(({ name, transferSize }) => (transferSize === undefined ? [] : { name, transferSize })),
  );
  const bytes = loaded.reduce((sum, { transferSize }) => sum + transferSize, 0);
  t.diagnostic(`${bytes} bytes with headers, in ${loaded.length} requests`);
  assert.ok(bytes > 10_000 && bytes < 150_000);
  assert.deepEqual(
    loaded.filter(({ name }) => !name.startsWith(server.url)),
    [],
  );
});
