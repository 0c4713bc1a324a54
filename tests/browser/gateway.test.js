import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { test } from 'node:test';
import { BINARY } from '../support/binary.js';
import { useBrowser } from './support/crash-page.js';

const setUp = useBrowser();

/** Starts a program for the length of a test, and waits until it has printed its address. */
function startProcess(t, program, args) {
  const child = spawn(program, args, { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  t.after(() => child.kill('SIGKILL'));
  return new Promise((resolve, reject) => {
    const readAddress = (text) => {
      const [address] = /127\.0\.0\.1:\d+/.exec(text) ?? [];
      if (address) resolve({ child, address });
    };
    for (const output of [child.stdout, child.stderr]) output.on('data', readAddress);
    child
      .on('error', reject)
      .on('exit', () => reject(new Error(`${program} exited before it printed an address`)));
  });
}

test('a page on a gateway pauses while NATS is frozen, and then resumes the flight', async (t) => {
  const { server, page, player } = await setUp(t, { round: { betting_ms: 8000, growth_per_second: 0.15 } });
  const nats = await startProcess(t, 'nats-server', ['--addr', '127.0.0.1', '--port', '-1']);
  await server.kill();
  await server.start('--nats', nats.address);
  const gateway = await startProcess(t, BINARY, [
    'gateway',
    '--listen',
    '127.0.0.1:0',
    '--nats',
    nats.address,
  ]);
  await page.goto(`http://${gateway.address}`);
  await player.placeBet({ stake: '1', target: '7' });
  await player.waitForFlight();

  nats.child.kill('SIGSTOP');
  await player.waitForStage('paused');
  nats.child.kill('SIGCONT');
  await player.waitForFlight();
  await player.getButton(0, 'cashout').click();
  await player.waitForNote(/^Cashed out at/);
  const { balance, bets } = await player.fetchJson('/api/me');
  assert.equal(bets[0].by, 'player');
  await player.waitForAmount(balance);
  await player.waitForFairness('passed');
});
