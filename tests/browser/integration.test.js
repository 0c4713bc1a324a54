// Follows docs/integration.md from its first line, by running its code blocks, in each wallet mode.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { BINARY, ROOT } from '../support/binary.js';
import { launchChromium, CrashPage } from './support/crash-page.js';
import { waitUntil } from './support/wait.js';

/** The test's only additions to the guide's settings: short rounds, and no outside beacon. */
const TEST_SETTINGS = `
[round]
betting_ms = 4000
cooldown_ms = 500
growth_per_second = 0.5
max_multiplier = 3.0
[beacon]
relays = []
`;
const LONG_RUNNING_COMMAND = /^(crash-server serve|node examples\/)/;

async function findFreePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** The guide without the other mode's section, and with free ports in place of its own. */
async function readGuide(mode) {
  const sections = readFileSync(join(ROOT, 'docs/integration.md'), 'utf8').split(/^(?=##+ )/m);
  const text = sections.filter((part) => !part.startsWith('### ') || part.startsWith(`### ${mode}`)).join('');
  const [game, admin, site, wallet] = await findFreePorts(4);
  const ports = { 8080: game, 8081: admin, 3000: site, 9000: wallet };
  return text.replace(/(?<=:|--port )(8080|8081|3000|9000)\b/g, (port) => ports[port]);
}

/** An operator's terminals, in an empty directory that has the examples. */
class Terminals {
  directory = mkdtempSync(join(tmpdir(), 'crash-guide-'));
  running = new Map();
  #options = { cwd: this.directory, env: { ...process.env, PATH: `${dirname(BINARY)}:${process.env.PATH}` } };

  constructor() {
    symlinkSync(join(ROOT, 'examples'), join(this.directory, 'examples'));
  }

  runBlock(block) {
    return execFileSync('sh', ['-ec', block], { ...this.#options, encoding: 'utf8', stdio: 'pipe' });
  }

  /** Returns the address that the server prints. */
  async startBlock(block) {
    const child = spawn('sh', ['-c', `exec ${block}`], this.#options);
    this.running.set(block, child);
    let log = '';
    child.stderr.on('data', (text) => (log += text));
    const [printed] = await Promise.race([once(child.stdout, 'data'), once(child, 'close')]);
    return /http:\S+/.exec(printed)?.[0] ?? assert.fail(`${block} did not start: ${log}`);
  }

  async killBlock(block) {
    if (this.running.get(block).kill('SIGKILL')) await once(this.running.get(block), 'exit');
  }

  async close() {
    for (const block of this.running.keys()) await this.killBlock(block);
    rmSync(this.directory, { recursive: true });
  }
}

for (const mode of ['Transfer', 'Seamless']) {
  test(`the guide leads to a round for euros in a frame, in ${mode.toLowerCase()} mode`, async (t) => {
    const [guide, terminals, browser] = [await readGuide(mode), new Terminals(), await launchChromium()];
    t.after(() => Promise.all([browser.close(), terminals.close()]));
    let game, token;
    for (const [index, [, block]] of [...guide.matchAll(/^```sh\n(.*?)^```/gms)].entries()) {
      const printed = LONG_RUNNING_COMMAND.test(block)
        ? await terminals.startBlock(block)
        : terminals.runBlock(block);
      if (index === 0) appendFileSync(join(terminals.directory, 'casino/game.toml'), TEST_SETTINGS);
      if (block.startsWith('crash-server serve')) game = printed;
      if (block.startsWith('crash-server mint-token')) token = printed.trim();
    }
    const fetchAsPlayer = async (path) =>
      (await fetch(game + path, { headers: { authorization: `Bearer ${token}` } })).json();

    const page = await browser.newPage({ viewport: { width: 1100, height: 800 } });
    page.setDefaultTimeout(60_000);
    await page.goto(/Open <(.*?)>/.exec(guide)[1]);
    const frame = page.frameLocator('iframe');
    const waitForBalance = (cents) => {
      const hasText = (cents / 100).toLocaleString('en', { minimumFractionDigits: 2 });
      return frame.locator('.balance', { hasText }).waitFor();
    };
    await waitForBalance(100_000);
    await new CrashPage(frame).placeBet({ stake: '5', target: '1.5' });
    await waitUntil(
      'the bet has ended',
      async () => (await fetchAsPlayer('/api/me/bets')).bets[0]?.open === false,
    );
    const [bet] = (await fetchAsPlayer('/api/me/bets')).bets;
    assert.deepEqual([bet.currency, bet.stake, bet.cancelled], ['EUR', 500, false]);
    const balance = 100_000 - 500 + bet.payout;
    await waitForBalance(balance);

    for (const block of [...terminals.running.keys()]) {
      await terminals.killBlock(block);
      await terminals.startBlock(block);
    }
    assert.equal((await fetchAsPlayer('/api/me')).balance, balance, 'after kill -9 of every process');
    await waitUntil(
      'the round is published',
      async () => (await fetchAsPlayer(`/api/rounds/${bet.round}`)).round === bet.round,
    );
    terminals.runBlock(`crash-server check --data casino/data && crash-server audit ${game}`);
  });
}
