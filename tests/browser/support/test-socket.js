import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { TIMEOUT_MS } from './wait.js';

const MAX_ATTEMPTS = 50;

/** A signed-in socket outside the browser: another device, or another player. */
export class TestSocket {
  #socket;

  static async connect(t, server, token) {
    const client = new TestSocket();
    client.#socket = new WebSocket(`${server.url.replace('http', 'ws')}/ws`);
    t.after(() => client.#socket.close());
    await once(client.#socket, 'open', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    await client.#exchange({ type: 'auth', token }, ({ type }) => type === 'welcome');
    return client;
  }

  /** Repeats `request` while it is rate limited, and fails on any other error. */
  async sendRequest(request) {
    const id = crypto.randomUUID();
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++, await sleep(200)) {
      const response = await this.#exchange({ ...request, id }, (message) => message.id === id);
      if (response.code === 'rate_limited') continue;
      assert.notEqual(response.type, 'error', `${request.type}: ${response.message}`);
      return response;
    }
    assert.fail(`${request.type} was rate limited ${MAX_ATTEMPTS} times`);
  }

  #exchange(request, isResponse) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const timer = setTimeout(() => reject(new Error(`no response to ${request.type}`)), TIMEOUT_MS);
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (isResponse(message)) resolve(message);
    };
    this.#socket.send(JSON.stringify(request));
    return promise.finally(() => clearTimeout(timer));
  }
}
