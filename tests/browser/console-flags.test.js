import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { ConsolePage } from './support/console-page.js';
import { useBrowser } from './support/crash-page.js';
import { calculateCrashPoint, CHAIN_LENGTH } from './support/server.js';

const setUp = useBrowser();
const ROUND_SETTINGS = { betting_ms: 500, cooldown_ms: 10, growth_per_second: 50 };

/** Bets on each round's exact crash point until the test ends. A late bet is only refused. */
async function startInsider(t, { server, token, callAdmin }) {
  const [{ salt }] = (await callAdmin('GET', 'chains')).chains;
  const socket = new WebSocket(`${server.url.replace('http', 'ws')}/ws`);
  t.after(() => socket.close());
  await once(socket, 'open');
  socket.send(JSON.stringify({ type: 'auth', token }));
  socket.onmessage = ({ data }) => {
    const { type, round, index } = JSON.parse(data);
    if (type !== 'waiting' || index > CHAIN_LENGTH) return;
    const autoCashout = calculateCrashPoint(index, salt);
    socket.send(JSON.stringify({ type: 'bet', id: `bet-${round}`, round, slot: 0, stake: 100, autoCashout }));
  };
}

test('a flagged account shows on the live page, in the list of flags and in the log', async (t) => {
  const environment = await setUpRealMoney(setUp, t, { crashPoints: [], round: ROUND_SETTINGS });
  const staff = await ConsolePage.open(environment, 'flags');
  await staff.waitForText('No account is flagged.');
  await staff.waitForText('at most 1 in 1,000,000 per account and game');

  await startInsider(t, environment);
  await staff.followLink('Live');
  await staff.waitForText('Flagged accounts: 1');
  await staff.followLink('Review');
  const row = staff.getCard('Flagged accounts').getByRole('row').filter({ hasText: 'alice' });
  assert.match(await row.innerText(), /Crash\s+(Cashes out just before the crash|Wins too much)\s+1 in \d/);
  await staff.followLink('Log');
  await staff.waitForText('False alarm rate 1 in 1,000,000');
});
