// examples/bot.mjs, against the real binary.

import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { BINARY, ROOT } from '../support/binary.js';
import { TestServer } from './support/server.js';

const runBot = (...args) =>
  promisify(execFile)(process.execPath, [join(ROOT, 'examples/bot.mjs'), ...args], {
    timeout: 60_000,
  });

async function startQuickServer(t) {
  const server = new TestServer({
    crashPoints: [],
    round: { betting_ms: 1000, cooldown_ms: 50, growth_per_second: 5 },
  });
  t.after(() => server.remove());
  await server.start();
  return server;
}

test('the bot plays its rounds at an address with a trailing slash, and its receipts pass an audit', async (t) => {
  const server = await startQuickServer(t);
  const { stdout, stderr } = await runBot(`${server.url}/`, '2');
  assert.equal(stderr.match(/^round \d+ ended/gm).length, 2);

  const directory = mkdtempSync(join(tmpdir(), 'crash-bot-'));
  t.after(() => rmSync(directory, { recursive: true }));
  const receipts = join(directory, 'receipts.jsonl');
  writeFileSync(receipts, stdout);
  const audit = spawnSync(BINARY, ['audit', server.url, '--receipts', receipts], { encoding: 'utf8' });
  assert.equal(audit.status, 0, audit.stdout + audit.stderr);
  assert.match(audit.stdout, /confirm [2-4] receipts/);
});

test('the bot exits with an error when the server dies', async (t) => {
  const server = await startQuickServer(t);
  const bot = runBot(server.url, '1000');
  const failed = assert.rejects(bot, { code: 1, stderr: /the connection ended/ });
  await Promise.race([once(bot.child.stdout, 'data'), failed]);
  await server.kill();
  await failed;
});
