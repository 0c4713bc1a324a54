import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { translateOr } from '../../web/text/texts.js';
import { setUpRealMoney } from './support/admin.js';
import { useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { SocketProxy } from './support/socket-proxy.js';

const setUp = useBrowser();

const listEnumValues = (schema) => schema.oneOf?.flatMap(listEnumValues) ?? schema.enum ?? [schema.const];

/** A seamless wallet with one balance. While `refusal` is set, it answers with that status and code. */
async function startMockWallet(t) {
  const wallet = { balance: 50_000, refusal: null };
  const server = createServer(async (request, response) => {
    const { kind, amount = 0 } = await json(request);
    const [status, code] = (kind !== 'rollback' && wallet.refusal) || [200];
    if (status === 200 && kind !== 'rollback') wallet.balance += kind === 'debit' ? -amount : amount;
    response.writeHead(status).end(JSON.stringify(code ? { code } : { balance: wallet.balance }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return {
    wallet,
    settings: `[wallet]\nurl = "http://127.0.0.1:${server.address().port}"\nsecret_file = "token.key"`,
  };
}

test('with a seamless wallet an unknown balance is asked for again, and its refusals are explained', async (t) => {
  const { wallet, settings } = await startMockWallet(t);
  const { page, player, gameUrl } = await setUpRealMoney(setUp, t, {
    settings,
    round: { betting_ms: 60_000 },
  });
  wallet.refusal = [503, 'down'];
  await page.goto(gameUrl);
  await page.locator('.account').getByText('Asking your wallet').waitFor();
  await player.getButton(0, 'bet').click();
  await player.waitForNote(/did not answer in time/);
  wallet.refusal = [403, 'refused'];
  await player.getButton(0, 'bet').click();
  await player.waitForNote(/wallet refused this stake/);
  wallet.refusal = null;
  await player.waitForAmount(50_000);
  await player.placeBet({ stake: '5' });
  await player.waitForAmount(49_500);

  const dicePage = await DicePage.open(page);
  const { payout } = await dicePage.rollOnce();
  await player.waitForAmount(49_400 + payout);
});

test('a tab evicted by too many others is a viewer until the player signs in again', async (t) => {
  const { server, context, page, player, token, gameUrl } = await setUpRealMoney(setUp, t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(gameUrl);
  await player.waitForAmount(100_000);
  const other = await context.newPage();
  await other.goto(`${server.url}/healthz`);
  await other.evaluate(async (token) => {
    globalThis.sockets = [];
    for (let count = 0; count < 32; count++) {
      const socket = new WebSocket(`ws://${location.host}/ws`);
      globalThis.sockets.push(socket);
      await new Promise((resolve) => (socket.onopen = resolve));
      socket.send(JSON.stringify({ type: 'auth', token }));
    }
  }, token);
  await page.getByText('The game is open in too many other tabs').waitFor();
  const countSignIns = () => proxy.sent.filter(({ type }) => type === 'auth').length;
  const before = countSignIns();
  await new Promise(
    (resolve) => (proxy.toPage = (message) => (message.type === 'pong' && resolve(), message)),
  );
  assert.equal(countSignIns(), before);
  await page.getByRole('button', { name: 'Play here' }).click();
  await player.getButton(0, 'bet', 'queue').waitFor();
  assert.equal(await page.locator('.banner').count(), 0);
});

test('every error code of the server has a text, but the one whose message names the cause', async (t) => {
  const { server } = await setUp(t);
  const { $defs } = await server.fetchJson('/api/socket-schema.json');
  const codes = [$defs.RejectionReason, $defs.RequestError].flatMap(listEnumValues);
  assert.ok(codes.includes('signed_out') && codes.includes('bad_token'));
  assert.deepEqual(
    codes.filter((code) => !translateOr(`error.${code}`, '')),
    ['bad_request'],
  );
});
