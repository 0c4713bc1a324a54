import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { test } from 'node:test';
import { CrashPage, useBrowser, waitForAlert } from './support/crash-page.js';
import { createLaunchToken } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';

const setUp = useBrowser();
const BITCOIN =
  '[currencies.BTC]\ndecimals = 8\nmin_stake = 100\nmax_stake = 1000000\nmax_payout = 100000000';

/** A casino's page with the game in a frame, and a proxy that serves the game under /games/crash/. */
async function startPrefixProxy(t, server) {
  const { hostname, port } = new URL(server.url);
  const stripPrefix = (url) => url.replace('/games/crash', '');
  const proxy = createServer((incoming, outgoing) => {
    if (incoming.url === stripPrefix(incoming.url)) {
      return outgoing
        .setHeader('content-type', 'text/html')
        .end('<iframe src="/games/crash/" width=1000 height=660></iframe>');
    }
    const { method, headers } = incoming;
    const forward = request(
      { hostname, port, method, headers, path: stripPrefix(incoming.url) },
      (upstreamResponse) =>
        upstreamResponse.pipe(outgoing.writeHead(upstreamResponse.statusCode, upstreamResponse.headers)),
    );
    incoming.pipe(forward.on('error', () => outgoing.destroy()));
  });
  proxy.on('upgrade', ({ url, headers }, clientSocket) => {
    const serverSocket = connect(port, hostname);
    serverSocket.write(
      [
        `GET ${stripPrefix(url)} HTTP/1.1`,
        ...Object.entries(headers).map((header) => header.join(': ')),
        '\r\n',
      ].join('\r\n'),
    );
    for (const [from, to] of [
      [clientSocket, serverSocket],
      [serverSocket, clientSocket],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  return `http://127.0.0.1:${proxy.address().port}`;
}

test('the game plays in a frame, under a path prefix, with storage blocked', async (t) => {
  const { server, page } = await setUp(t);
  await page.addInitScript(() => {
    const get = () => {
      throw new DOMException('blocked', 'SecurityError');
    };
    for (const name of ['localStorage', 'sessionStorage']) Object.defineProperty(window, name, { get });
  });
  await page.goto(await startPrefixProxy(t, server));
  const player = new CrashPage(page.frameLocator('iframe'));
  await player.placeBet({ stake: '1', target: '2' });
  await player.waitForAmount(1_000_100);
  await player.waitForFairness('passed');
});

test('a guest whose token is refused becomes a new guest', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(`${server.url}/rules`);
  await page.evaluate(() => localStorage.setItem('crash:/token', '"long forgotten"'));
  await page.goto(server.url);
  await player.waitForAmount(1_000_000);
  assert.equal((await player.fetchJson('/api/me')).currency, 'PLAY');
});

test('with real money a visitor watches, and a launch token signs in and leaves the address', async (t) => {
  const { server, page, player } = await setUp(t, { real: true, settings: BITCOIN });
  await page.goto(server.url);
  await page.getByText('You can only watch. Open the game from your casino').waitFor();
  await player.getButton(0, 'unavailable').waitFor();
  const claims = { sub: 'ann', currency: 'BTC' };
  for (const [token, cause] of [
    [createLaunchToken({ ...claims, exp: 1 }), /link was refused: .*expired/],
    [createLaunchToken(claims).replace(/[^.]+$/, 'A'.repeat(43)), /link was refused: .*signature/],
    [createLaunchToken({ ...claims, currency: 'XXX' }), /link was refused: .*XXX/],
    ['wrong', /link was refused: .*unknown/],
  ]) {
    await page.goto(`${server.url}/?token=${token}`);
    await waitForAlert(page, cause);
  }

  for (const separator of ['&', '#']) {
    await page.goto(`${server.url}/rules`);
    await page.goto(
      `${server.url}/?from=lobby${separator}token=${createLaunchToken({ sub: `player ${separator}`, currency: 'BTC' })}`,
    );
    await page.locator('.balance', { hasText: '0.00000000' }).waitFor();
    assert.equal(page.url(), `${server.url}/?from=lobby`);
  }
  await page.reload();
  await player.fillBet({ stake: '0,00000123' });
  await player.getButton(0, 'bet', 'queue').click();
  await player.waitForNote(/balance is too low/);
  assert.equal(await page.evaluate(() => localStorage.getItem('crash:/token')), null);
});

test('a reload, and a launch URL that is opened again, resume with the session token', async (t) => {
  const { server, page, player } = await setUp(t, { real: true, settings: BITCOIN });
  const proxy = await SocketProxy.attach(page);
  const launchToken = createLaunchToken({ sub: 'ann', currency: 'BTC' });
  const launch = () => page.goto(`${server.url}/?token=${launchToken}`);
  for (const load of [launch, () => page.reload(), launch]) {
    await load();
    await player.getButton(0, 'bet', 'queue').waitFor();
  }
  const tokens = proxy.getSent('auth').map(({ token }) => token);
  assert.deepEqual(new Set(tokens), new Set([launchToken, await player.readToken()]));
  assert.equal(tokens.at(-1), await player.readToken());
});

test('the Back button does not return to a player whom a later launch replaced', async (t) => {
  const { server, page, player } = await setUp(t, { real: true, settings: BITCOIN });
  for (const sub of ['ann', 'bob']) {
    await page.goto(`${server.url}/?for=${sub}&token=${createLaunchToken({ sub, currency: 'BTC' })}`);
    await player.getButton(0, 'bet', 'queue').waitFor();
  }
  await page.goBack();
  await waitForAlert(page, /You can only watch/);
  await page.goForward();
  await player.getButton(0, 'bet', 'queue').waitFor();
  assert.equal((await player.fetchJson('/api/me')).playerId, 'bob');
});

test('a session that version 1 of the page stored resumes after a reload', async (t) => {
  const { server, page, player } = await setUp(t, { real: true, settings: BITCOIN });
  await page.goto(`${server.url}/#token=${createLaunchToken({ sub: 'ann', currency: 'BTC' })}`);
  await player.getButton(0, 'bet', 'queue').waitFor();
  await page.evaluate(
    (token) => {
      history.replaceState(null, '');
      sessionStorage.clear();
      sessionStorage.setItem('crash:/token', JSON.stringify(token));
      sessionStorage.setItem('crash:/tally', '{"player":"ann BTC","since":0,"net":-150,"open":[]}');
    },
    await player.readToken(),
  );
  await page.reload();
  await page.locator('.net', { hasText: '−0.00000150 BTC' }).waitFor();
});
