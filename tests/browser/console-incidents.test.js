import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { openSocket, setUpRealMoney } from './support/admin.js';
import { ConsolePage } from './support/console-page.js';
import { useBrowser } from './support/crash-page.js';
import { SHORT_FLIGHT } from './support/server.js';
import { TestSocket } from './support/test-socket.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const ACCOUNT_PAGE = 'players?playerId=alice&currency=EUR';
const MAX_ROLLS = 20;

/** A seamless wallet with a fixed balance, which refuses credits while `refusesCredits` is set. */
async function setUpSeamless(t) {
  const wallet = { refusesCredits: true };
  const walletServer = createServer(async (request, response) => {
    const isRefused = (await json(request)).kind === 'credit' && wallet.refusesCredits;
    response
      .writeHead(isRefused ? 409 : 200)
      .end(JSON.stringify(isRefused ? { code: 'refused' } : { balance: 54_321 }));
  });
  await once(walletServer.listen(0, '127.0.0.1'), 'listening');
  t.after(() => walletServer.close());
  const settings = `[wallet]\nurl = "http://127.0.0.1:${walletServer.address().port}"\nsecret_file = "token.key"`;
  const environment = await setUpRealMoney(setUp, t, { settings, round: { betting_ms: 60_000 } });
  const socket = await TestSocket.connect(t, environment.server, environment.token);
  await socket.sendRequest({ type: 'diceRotate', clientSeed: 'seed' });

  async function winDiceBet() {
    for (let rollCount = 0; rollCount < MAX_ROLLS; rollCount++) {
      const roll = await socket.sendRequest({ type: 'diceBet', stake: 1000, target: 95, over: false });
      if (roll.payout > 0) return roll;
    }
    assert.fail(`${MAX_ROLLS} bets at 95% all lost`);
  }
  return { ...environment, wallet, winDiceBet };
}

test('with a seamless wallet, an account and its bet show the wallet’s balance and a refused credit', async (t) => {
  const environment = await setUpSeamless(t);
  const { page, wallet, callAdmin, winDiceBet } = environment;
  const { betId } = await winDiceBet();
  await waitUntil('the credit is refused', async () =>
    (await callAdmin('GET', 'outbox')).calls.some((call) => call.betId === betId && call.state === 'review'),
  );
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  await staff.waitForText('543.21 EUR');
  await staff.waitForText('Credit: refused, needs review', staff.getCard('History'));
  await staff.waitForText('Refused, needs review', staff.getCard('Unsettled wallet calls'));
  assert.equal(await page.getByRole('columnheader', { name: 'Balance' }).count(), 0);
  assert.equal(await page.getByRole('cell', { name: 'Wallet', exact: true }).count(), 0);
  assert.equal(await page.getByRole('button', { name: 'Adjust balance' }).count(), 0);

  await staff
    .getCard('History')
    .getByRole('link', { name: String(betId), exact: true })
    .first()
    .click();
  await staff.waitForText('Credit: refused, needs review', staff.getCard(`Dice bet ${betId}`));
  wallet.refusesCredits = false;
  await staff.clickButton('Retry');
  await staff.waitForText('is queued to be sent again');
  await waitUntil('the bet shows both calls as delivered', async () => {
    await page.reload();
    await staff.getCard('Wallet calls').waitFor();
    return (await page.getByText('Delivered', { exact: true }).count()) === 2;
  });
});

test('the outbox refreshes, and Mark settled reports a credit that was delivered meanwhile', async (t) => {
  const environment = await setUpSeamless(t);
  const { wallet, callAdmin, winDiceBet } = environment;
  const listCalls = async () => (await callAdmin('GET', 'outbox')).calls;
  const staff = await ConsolePage.open(environment, 'outbox');
  await staff.waitForText('Nothing is unsettled.');
  await winDiceBet();
  await staff.clickButton('Mark settled');

  await waitUntil('every credit is refused', async () =>
    (await listCalls()).every(({ state }) => state === 'review'),
  );
  wallet.refusesCredits = false;
  for (const { transactionId } of await listCalls()) await callAdmin('POST', `outbox/${transactionId}/retry`);
  await staff.waitForText('Nothing is unsettled.');
  await staff.submitDialog('Mark settled', { Reason: 'Paid by hand' });
  await staff.waitForText('was already delivered to the wallet. Do not pay it by hand', staff.dialog);
  await staff.clickButton('Close', staff.dialog);

  wallet.refusesCredits = true;
  await winDiceBet();
  await staff.runAction('Mark settled', { Reason: 'Paid by hand' });
  await staff.waitForText(/The credit of .* is marked settled/);
  assert.equal((await callAdmin('GET', 'events?kind=walletCallSettled')).events.length, 1);

  await waitUntil('other credits are settled', async () => {
    const calls = await listCalls();
    for (const { transactionId } of calls)
      await callAdmin('POST', `outbox/${transactionId}/settle`, { reason: 'Other' });
    return calls.length === 0;
  });
  await staff.waitForText('Nothing is unsettled.');
  await winDiceBet();
  await staff.clickButton('Mark settled');
  for (const { transactionId } of await listCalls())
    await callAdmin('POST', `outbox/${transactionId}/settle`, { reason: 'A colleague' });
  await staff.submitDialog('Mark settled', { Reason: 'Paid by hand' });
  await staff.waitForText('was already marked settled');
});

test('a bet shows its refused cancel and cash-out, with their times and receipts', async (t) => {
  const environment = await setUpRealMoney(setUp, t, {
    crashPoints: [SHORT_FLIGHT],
    round: { betting_ms: 10_000 },
  });
  const { server, context, page, token, callAdmin } = environment;
  const socket = await openSocket(await context.newPage(), server.url);
  await socket.send({ type: 'auth', token });
  await socket.waitForMessage('welcome');
  const round = 1;
  await socket.send({ type: 'bet', id: 'placed', round, slot: 0, stake: 100 });
  await waitUntil(
    'the bet is lost',
    async () =>
      (await callAdmin('GET', 'history?playerId=alice&currency=EUR')).movements[0].bet?.outcome === 'lost',
  );
  await socket.send({ type: 'cashout', id: 'late-cashout', round, slot: 0 });
  await socket.send({ type: 'cancel', id: 'late-cancel', round, slot: 0 });
  const refusals = await waitUntil('both refusals are stored', async () => {
    const bet = await callAdmin('GET', 'bets/1');
    return bet.refusals.length === 2 && bet.refusals;
  });

  await page.bringToFront();
  const staff = await ConsolePage.open(environment, 'bet?id=1');
  for (const { action, code, at } of refusals) {
    const label = action === 'cancel' ? 'Cancel refused' : 'Cash-out refused';
    const text = await staff.getCard('Timeline').getByRole('row').filter({ hasText: label }).textContent();
    for (const part of [new Date(at).toISOString().slice(11, 23), code, `request late-${action}`])
      assert.ok(text.includes(part), `${text} lacks ${part}`);
  }
  const lines = (await staff.download('Download refusal receipts')).trim().split('\n');
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)),
    refusals.map(({ receipt }) => receipt),
  );
});

test('a hold appears with its reason, takes only reconciliation, and is released after confirmation', async (t) => {
  const environment = await setUpRealMoney(setUp, t, {
    movableClock: true,
    crashPoints: [],
    round: { growth_per_second: 2 },
  });
  const { server, callAdmin } = environment;
  const getHold = async () => (await callAdmin('GET', 'status')).hold;
  const countRetiredChains = async () =>
    (await callAdmin('GET', 'chains')).chains.filter((chain) => chain.retirement).length;
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  const banner = staff.getCard('Hold');
  server.setClockAhead(10);
  await staff.waitForText((await waitUntil('the game is on hold', getHold)).reason, banner);

  await staff.runAction('Adjust balance', { Amount: '5', Reason: 'Lost deposit' });
  await staff.waitForText('Not booked: the game is on hold', staff.dialog);
  await staff.submitDialog('Adjust balance', { 'Mark as reconciliation': true });
  await staff.waitForText('1,005.00 EUR');
  await staff.runAction('Transfer', {
    'Transfer id': 'replayed',
    Amount: '20',
    'Mark as reconciliation': true,
  });
  await staff.waitForText('1,025.00 EUR');

  await staff.runAction('Release as current');
  assert.ok(await getHold(), 'the hold was released without the confirmation');
  await staff.submitDialog('Release as current', { 'No snapshot': true });
  await staff.waitForText('The data was confirmed as current');
  assert.deepEqual([await getHold(), await banner.count(), await countRetiredChains()], [null, 0, 0]);

  server.setClockAhead(20);
  await staff.clickButton('Release as stale');
  await callAdmin('POST', 'hold/release', { dataIsCurrent: true });
  await staff.submitDialog('Release as stale', { 'are reconciled': true });
  await staff.waitForText('Nothing was changed: somebody else has released that hold');

  server.setClockAhead(30);
  await staff.runAction('Release as stale', { 'are reconciled': true });
  await staff.waitForText('The chains and Dice seeds are retired, and all sessions have ended');
  assert.equal(await getHold(), null);
  assert.ok((await countRetiredChains()) > 0);
});
