import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startCosigner } from './support/cosigner.js';
import { useBrowser, waitForAlert } from './support/crash-page.js';
import { SocketProxy } from './support/socket-proxy.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();

test('a co-signed chain is verified through a late signature, and a replayed signature fails', async (t) => {
  const cosigner = await startCosigner(t);
  const { server, context, page, player } = await setUp(t, {
    crashPoints: null,
    round: { betting_ms: 1500, cooldown_ms: 200, growth_per_second: 5, max_multiplier: '5.0' },
    settings: `${cosigner.settings}\n[chain]\nlength = 1000`,
  });
  await waitUntil('the chain exists', async () => (await server.fetchJson('/api/chains')).chains.length > 0);
  await page.goto(`${server.url}/rules`);
  await page.locator('#cosigner', { hasText: cosigner.publicKey }).waitFor();

  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  await player.waitForFairness('passed');
  cosigner.shouldRefuse = ({ started }) => started.betCount > 0;
  const readBet = async () => (await player.fetchJson('/api/me/bets')).bets[0];
  await player.fillBet({ stake: '1' });
  // On a busy machine a press can arrive just after take-off.
  await waitUntil('the server has the bet', async () => {
    if (await readBet()) return true;
    await player.getButton(0, 'bet', 'queue').evaluateAll((buttons) => buttons[0]?.click());
  });
  await player.waitForStage('delayed');
  await player.getButton(0, 'awaitingResult').waitFor();
  // A restart ends the wait as the timeout does, and leaves no short window to miss.
  await server.kill();
  await server.start();
  await player.waitForNote(/^Cashed out by an interruption at 1\.00/);
  await player.waitForStage('paused');

  cosigner.shouldRefuse = () => false;
  const { round } = await readBet();
  await page.locator(`.strip [data-round="${round}"]`).click();
  await page.getByText('Verified in your browser').waitFor();
  const states = await page
    .locator('.checks > li')
    .evaluateAll((items) => items.map((item) => item.dataset.state));
  assert.deepEqual(states, Array(9).fill('matches'));
  const [verifier] = await Promise.all([
    context.waitForEvent('page'),
    page.getByText('Open in the verifier').click(),
  ]);
  await verifier
    .locator('.report[data-status=matches]', { hasText: `Signed by ${cosigner.publicKey}` })
    .waitFor();
  await verifier.close();
  await page.keyboard.press('Escape');

  // The salt still follows from the signature, so only the pairing detects this.
  const { cosignature, salt } = await server.fetchJson(`/api/rounds/${round}`);
  proxy.toPage = (message) =>
    message.type === 'closed' ? { ...message, record: { ...message.record, cosignature, salt } } : message;
  await waitForAlert(page, /signature of the committed co-signer/);
  await page.getByRole('button', { name: 'Details' }).click();
  await page.getByRole('dialog').getByText(`is co-signed by ${cosigner.url}`).first().waitFor();
});
