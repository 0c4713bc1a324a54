import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createLaunchToken } from './server.js';

/** The text of the `token.key` that every test server has. */
export const ADMIN_TOKEN = 'a key for tests, and for nothing else';

/** A free loopback port, and the options for a real-money server whose admin port is there. */
export async function reserveAdminPort(attemptsLeft = 20) {
  // Below the ephemeral range, so that no connection takes the port before the server binds it.
  const probe = createServer().listen(randomInt(10_000, 20_000), '127.0.0.1');
  const [error] = await once(probe, 'listening').catch((cause) => [cause]);
  if (error && attemptsLeft > 1) return reserveAdminPort(attemptsLeft - 1);
  assert.ifError(error);
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), 'close');
  const settings = `[admin]\nlisten = "${address}"\ntoken_file = "token.key"
    [currencies.EUR]\ndecimals = 2\nmin_stake = 10\nmax_stake = 100000\nmax_payout = 1000000`;
  return { adminUrl: `http://${address}`, options: { real: true, settings } };
}

/** Starts a real-money server on which alice has 1,000.00 EUR. `callAdmin` calls its admin API. */
export async function setUpRealMoney(setUp, t, extraOptions = {}) {
  const { adminUrl, options } = await reserveAdminPort();
  const environment = await setUp(t, {
    ...options,
    ...extraOptions,
    settings: `${options.settings}\n${extraOptions.settings ?? ''}`,
  });
  async function callAdmin(method, path, body) {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const response = await fetch(`${adminUrl}/api/${path}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(response.ok, `${path}: ${response.status}`);
    return response.json();
  }
  const deposit = { id: 'first', playerId: 'alice', currency: 'EUR', amount: 100_000 };
  if (!extraOptions.settings?.includes('[wallet]')) await callAdmin('POST', 'transfers', deposit);
  const token = createLaunchToken({ sub: 'alice', currency: 'EUR' });
  return { ...environment, callAdmin, adminUrl, token, gameUrl: `${environment.server.url}/#token=${token}` };
}

/** Opens a socket in `page`. `waitForMessage(type)` waits for a message of that type. */
export async function openSocket(page, url) {
  await page.goto(`${url}/healthz`);
  await page.evaluate(async () => {
    globalThis.messages = [];
    globalThis.socket = new WebSocket(`ws://${location.host}/ws`);
    globalThis.socket.onmessage = ({ data }) => globalThis.messages.push(JSON.parse(data));
    await new Promise((resolve) => (globalThis.socket.onopen = resolve));
  });
  const sent = [];
  return {
    sent,
    getReceived: () => page.evaluate(() => globalThis.messages),
    waitForMessage: (type) =>
      page.waitForFunction((type) => globalThis.messages.some((it) => it.type === type), type, {
        polling: 50,
      }),
    send(message) {
      sent.push(message);
      return page.evaluate((text) => globalThis.socket.send(text), JSON.stringify(message));
    },
  };
}
