import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { ConsolePage } from './support/console-page.js';
import { useBrowser } from './support/crash-page.js';
import { createLaunchToken } from './support/server.js';
import { TestSocket } from './support/test-socket.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const ACCOUNT_PAGE = 'players?playerId=alice&currency=EUR';
const PROTECTION_PATH = 'players/alice/protection?currency=EUR';
const DAY_MS = 86_400_000;
const ONE_LONG_ROUND = { round: { betting_ms: 60_000 } };

test('Set limits keeps the limits that somebody else set meanwhile', async (t) => {
  const environment = await setUpRealMoney(setUp, t);
  const { callAdmin } = environment;
  await callAdmin('PUT', PROTECTION_PATH, { limits: { stakePerDay: 100, stakePerWeek: 700 } });
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  await staff.clickButton('Set limits');
  await staff.dialog.waitFor();
  await callAdmin('PUT', PROTECTION_PATH, {
    limits: { stakePerBet: 50, stakePerDay: 80 },
    realityCheckMinutes: 20,
  });
  await staff.submitDialog('Set limits', { 'Loss per day': '25', 'Stake per week': '' });
  await staff.waitForText('used of 25.00');

  const { limits, realityCheckMinutes } = await callAdmin('GET', PROTECTION_PATH);
  const operatorLimits = Object.entries(limits).map(([kind, { operator }]) => [kind, operator]);
  assert.deepEqual(Object.fromEntries(operatorLimits), {
    stakePerBet: 50,
    stakePerDay: 80,
    lossPerDay: 2500,
  });
  assert.equal(realityCheckMinutes, 20);
  await staff.runAction('Set limits', { 'Reality check': '15' });
  await staff.waitForText('15 min, set by staff');
});

test('staff set a break in UTC, and are told when a longer one is in force', async (t) => {
  const environment = await setUpRealMoney(setUp, t, { profile: { timezoneId: 'Asia/Tokyo' } });
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  const formatDay = (days) => `${new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10)}T12:00`;
  const end = formatDay(7);
  await staff.runAction('Set a break', { Until: end, 'I understand': true });
  await staff.waitForText('The break is set');
  await staff.runAction('Set a break', { Until: formatDay(2), 'I understand': true });
  await staff.waitForText('Nothing changed: a longer break is in force');
  await staff.runAction('Set a break', { Kind: { option: 'permanent' }, 'I understand': true });
  await staff.waitForText(/^Permanent$/, staff.getCard('alice · EUR'));

  const { timeOutUntil, excludedUntil } = await environment.callAdmin('GET', PROTECTION_PATH);
  assert.deepEqual([timeOutUntil, excludedUntil], [Date.parse(`${end}Z`), 253_402_300_799_999]);
});

test('End sessions asks first, and the bet that it ends names staff as the cause', async (t) => {
  const environment = await setUpRealMoney(setUp, t, { round: { betting_ms: 15_000 } });
  const { server, token, callAdmin } = environment;
  const socket = await TestSocket.connect(t, server, token);
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  await staff.clickButton('End sessions');
  await staff.waitForText('is signed out everywhere', staff.dialog);
  assert.deepEqual((await callAdmin('GET', 'events?kind=tokensRevoked')).events, []);

  const round = await waitUntil('bets are open', async () => {
    const status = await callAdmin('GET', 'status');
    return status.phase === 'waiting' && status.round;
  });
  const { betId } = await socket.sendRequest({ type: 'bet', round, slot: 0, stake: 100 });
  await staff.submitDialog('End sessions');
  await staff.waitForText('The player’s sessions have ended');
  await waitUntil(
    'the bet has ended',
    async () => (await callAdmin('GET', `bets/${betId}`)).by === 'disconnect',
  );
  await staff.followLink(String(betId));
  await staff.waitForText('after staff ended the player’s sessions');
  await staff.waitForText('Sessions ended by staff', staff.getCard('Timeline'));
});

test('search ignores case and finds names, and an unknown id can still be opened', async (t) => {
  const environment = await setUpRealMoney(setUp, t, ONE_LONG_ROUND);
  const { server, page } = environment;
  await TestSocket.connect(t, server, createLaunchToken({ sub: 'u-1', currency: 'EUR', name: 'Marta' }));
  const staff = await ConsolePage.open(environment, 'players');
  for (const [search, playerId] of [
    ['ALI', 'alice'],
    ['mart', 'u-1'],
  ]) {
    await page.getByLabel('Start of a player id or name').fill(search);
    await staff.clickButton('Search');
    await staff.getCard('First matches').getByRole('link', { name: playerId }).waitFor();
    assert.equal(await staff.getCard('First matches').getByRole('link').count(), 1);
  }
  await staff.followLink('EUR');
  await staff.waitForText('This player has no account in this currency.');
  await staff.runAction('Transfer', { 'Transfer id': 'deposit-9', Amount: '12' });
  await staff.waitForText('12.00 EUR', staff.getCard('mart · EUR'));
});

test('an account in a withdrawn currency opens, and can be paid out', async (t) => {
  const environment = await setUpRealMoney(setUp, t, ONE_LONG_ROUND);
  const { server } = environment;
  await server.kill();
  server.configure({ ...server.options, settings: server.options.settings.replace('EUR', 'USD') });
  await server.start();
  const staff = await ConsolePage.open(environment, ACCOUNT_PAGE);
  await staff.waitForText('1,000.00 EUR', staff.getCard('alice · EUR'));
  await staff.runAction('Transfer', {
    'Transfer id': 'out',
    Direction: { option: 'Withdrawal' },
    Amount: '400',
  });
  await staff.waitForText('600.00 EUR', staff.getCard('alice · EUR'));
});

test('the log shows amounts and times in their units, and filters by player and kind', async (t) => {
  const environment = await setUpRealMoney(setUp, t, ONE_LONG_ROUND);
  const { callAdmin, page } = environment;
  await callAdmin('POST', 'transfers', { id: 'second', playerId: 'bob', currency: 'EUR', amount: 4321 });
  await callAdmin('PUT', PROTECTION_PATH, {
    limits: { lossPerDay: 2550 },
    excludedUntil: Date.UTC(2999, 0, 2, 3, 4),
  });
  await callAdmin('PUT', PROTECTION_PATH, { limits: { lossPerDay: null } });
  const staff = await ConsolePage.open(environment, 'events');
  const log = staff.getCard('Event log');
  for (const text of [
    'Amount 43.21 EUR',
    'Loss per day 25.50 EUR',
    'Loss per day removed',
    'until 2999-01-02 03:04:00 UTC',
  ])
    await staff.waitForText(text, log);
  await log.getByText('Rules', { exact: true }).click();
  await staff.waitForText('Max stake 1,000.00 EUR', log);
  await staff.waitForText('Betting 60 s', log);

  await page.getByLabel('Player id').fill('alice');
  await page.getByLabel('Kind').selectOption('transfer');
  assert.equal((await staff.download('Download CSV')).trim().split('\n').length, 2);
  await staff.clickButton('Show');
  await log.getByText('43.21').first().waitFor({ state: 'detached' });
  assert.equal(await log.locator('tbody tr').count(), 1);
  await staff.waitForText('Amount 1,000.00 EUR', log);
});

test('the report’s CSV follows the dates in the form', async (t) => {
  const environment = await setUpRealMoney(setUp, t, ONE_LONG_ROUND);
  const { page } = environment;
  const staff = await ConsolePage.open(environment, 'reports');
  await page.getByLabel('From').fill('2020-03-01');
  await page.getByLabel('To', { exact: true }).fill('2020-03-02');
  const [request] = await Promise.all([page.waitForRequest(/report\.csv/), staff.download('Download CSV')]);
  const { searchParams } = new URL(request.url());
  assert.deepEqual([searchParams.get('from'), searchParams.get('to')], ['2020-03-01', '2020-03-02']);
});
