import assert from 'node:assert/strict';
import { test } from 'node:test';
import Ajv from 'ajv/dist/2020.js';
import { ADMIN_TOKEN, openSocket, reserveAdminPort } from './support/admin.js';
import { useBrowser } from './support/crash-page.js';
import { createLaunchToken } from './support/server.js';

const setUp = useBrowser();

/** Returns a function that lists a value's errors against the schema at a path in `document`. */
function createValidator(document) {
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(document, 'document');
  return (path, value) => {
    const pointer = path.map((part) => encodeURIComponent(part.replaceAll('/', '~1'))).join('/');
    return ajv.validate({ $ref: `document#/${pointer}` }, value)
      ? ''
      : `${ajv.errorsText()} in ${JSON.stringify(value)}`;
  };
}

/** A client that validates each request and response against the port's own document. */
async function createValidatingClient(url, token, commitment) {
  const headers = { authorization: `Bearer ${token}` };
  const document = await (await fetch(`${url}/api/openapi.json`, { headers })).json();
  const getErrors = createValidator(document);
  const VARIABLES = { round: 1, bet: 1, player: 'ann', currency: 'EUR', transaction: 'none', commitment };
  async function call(method, path, body) {
    const operation = document.paths[path][method];
    const queryNames = (operation.parameters ?? []).flatMap((parameter) =>
      parameter.in === 'query' ? parameter.name : [],
    );
    const accountQuery = queryNames.includes('currency') ? '?playerId=ann&currency=EUR' : '?playerId=ann';
    const query = queryNames.includes('playerId') ? accountQuery : '';
    const requestUrl = url + path.replace(/{(\w+)}/g, (_, name) => VARIABLES[name]) + query;
    const response = await fetch(requestUrl, {
      method: method.toUpperCase(),
      headers,
      body: JSON.stringify(body),
    });
    const status = response.status in operation.responses ? String(response.status) : 'default';
    const [type] = response.headers.get('content-type').split(';');
    const reply = type === 'application/json' ? await response.json() : await response.text();
    const at = ['paths', path, method];
    assert.equal(getErrors([...at, 'responses', status, 'content', type, 'schema'], reply), '', path);
    if (body)
      assert.equal(
        getErrors([...at, 'requestBody', 'content', 'application/json', 'schema'], body),
        '',
        path,
      );
    return response.status;
  }
  const readable = Object.keys(document.paths).filter((path) => path !== '/ws' && document.paths[path].get);
  return { call, readable };
}

test('real messages and replies fit the served schemas, and wrong ones do not', async (t) => {
  const { adminUrl, options } = await reserveAdminPort();
  const { server, page } = await setUp(t, { ...options, crashPoints: [[2, 3]], round: { betting_ms: 6000 } });
  const admin = await createValidatingClient(adminUrl, ADMIN_TOKEN);
  const order = { id: 'deposit', playerId: 'ann', currency: 'EUR', amount: 10_000 };
  assert.equal(await admin.call('post', '/api/transfers', order), 200);
  const socket = await openSocket(page, server.url);
  const exchange = (message, responseType) =>
    socket.send(message).then(() => socket.waitForMessage(responseType));
  await exchange({ type: 'auth', token: createLaunchToken({ sub: 'ann', currency: 'EUR' }) }, 'welcome');
  await exchange({ type: 'bet', id: 'a', round: 1, slot: 0, stake: 100, autoCashout: 1.5 }, 'betAccepted');
  await socket.send({ type: 'bet', id: 'b', round: 1, slot: 1, stake: 100 });
  await exchange({ type: 'cancel', id: 'c', round: 1, slot: 1 }, 'betCancelled');
  await exchange({ type: 'cashout', id: 'd', round: 1, slot: 0 }, 'error');
  await exchange({ type: 'ping', id: 'e' }, 'pong');
  await exchange({ type: 'diceShow', id: 'f' }, 'diceSeeds');
  await socket.send({ type: 'diceRotate', id: 'g', clientSeed: 'one' });
  await socket.send({ type: 'diceRotate', id: 'h', clientSeed: 'two' });
  await exchange({ type: 'diceBet', id: 'i', stake: 100, target: 49.5, over: true }, 'diceRolled');
  await socket.waitForMessage('started');
  assert.equal(await admin.call('post', '/api/pause', { reason: 'test' }), 200);
  await socket.waitForMessage('paused');
  assert.equal(await admin.call('post', '/api/resume', {}), 200);
  await socket.waitForMessage('waiting');

  const received = await socket.getReceived();
  const getErrors = createValidator(await server.fetchJson('/api/socket-schema.json'));
  for (const message of received) assert.equal(getErrors(['$defs', 'ServerMessage'], message), '');
  for (const message of socket.sent) assert.equal(getErrors(['$defs', 'ClientMessage'], message), '');
  const findFirst = (type) => received.find((message) => message.type === type);
  for (const invalidMessage of [
    { ...findFirst('started'), type: 'other' },
    { ...findFirst('cashedOut'), payout: '1' },
    { ...findFirst('diceRolled'), over: 'yes' },
    { type: 'closed' },
  ])
    assert.notEqual(getErrors(['$defs', 'ServerMessage'], invalidMessage), '');

  const player = await createValidatingClient(
    server.url,
    findFirst('welcome').token,
    findFirst('diceRolled').record.commitment,
  );
  assert.equal(await player.call('put', '/api/me/protection', { limits: { lossPerDay: 500 } }), 200);
  assert.equal(await player.call('put', '/api/me/name', { name: 'Ann' }), 200);
  assert.equal(await player.call('post', '/api/verify', findFirst('closed').record), 200);
  assert.equal(await player.call('post', '/api/verify', {}), 400);
  assert.equal(await player.call('post', '/api/guests'), 403);
  assert.equal(await admin.call('post', '/api/adjustments', { ...order, reason: 'test' }), 200);
  assert.equal(await admin.call('post', '/api/players/{player}/block', { reason: 'test' }), 200);
  for (const client of [admin, player]) {
    for (const path of client.readable) {
      // This server is in transfer mode, so it has no wallet to ask.
      assert.equal(await client.call('get', path), path.includes('wallet-balances') ? 403 : 200, path);
    }
  }
});
