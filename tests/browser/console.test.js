import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADMIN_TOKEN, setUpRealMoney, openSocket, reserveAdminPort } from './support/admin.js';
import { ConsolePage } from './support/console-page.js';
import { useBrowser } from './support/crash-page.js';
import { createLaunchToken } from './support/server.js';

const setUp = useBrowser();

test('an operator follows a bet from the live table to the report, blocks its player and pauses', async (t) => {
  const { adminUrl, options } = await reserveAdminPort();
  const { server, context, page } = await setUp(t, {
    ...options,
    crashPoints: [[3, 4]],
    round: { betting_ms: 9000 },
  });
  const playerId = '<b>ann</b>/1';
  await fetch(`${adminUrl}/api/transfers`, {
    method: 'POST',
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    body: JSON.stringify({ id: 'deposit', playerId, currency: 'EUR', amount: 10_000 }),
  });
  const socket = await openSocket(await context.newPage(), server.url);
  await socket.send({ type: 'auth', token: createLaunchToken({ sub: playerId, currency: 'EUR' }) });
  await socket.waitForMessage('welcome');
  await socket.send({ type: 'bet', id: 'a', round: 1, slot: 0, stake: 2000, autoCashout: 2.5 });
  await socket.waitForMessage('betAccepted');

  const staff = new ConsolePage(page);
  await page.bringToFront();
  await page.goto(adminUrl);
  await page.getByLabel('Admin token').fill('wrong');
  await staff.clickButton('Sign in');
  await staff.waitForText('This is not the admin token');
  await page.getByLabel('Admin token').fill(ADMIN_TOKEN);
  await staff.clickButton('Sign in');
  await page.getByRole('region', { name: 'Exposure' }).getByRole('cell', { name: '30.00' }).waitFor();
  await staff.runAction('Pause after this round', { Reason: 'New tables' });
  await staff.waitForText('The operator has paused the game: New tables');

  await staff.followLink(playerId);
  await staff.runAction('Block', { Reason: 'Chargeback' });
  await staff.waitForText('Blocked');
  await staff.runAction('Adjust balance', { Amount: '1,50', Reason: 'Goodwill' });
  await staff.waitForText('131.50');
  await staff.runAction('Set limits', { 'Loss per day': '25' });
  await staff.waitForText('used of 25.00');
  await staff.followLink('1');
  await staff.waitForText('The server, at the target');

  await staff.followLink('Reports');
  await page.getByRole('img', { name: 'Gross revenue' }).waitFor();
  assert.match(await staff.download('Download CSV'), /,EUR,2,crash,1,1,2000,5000,-3000,/);
  for (const [name, text] of [
    ['Outbox', 'Nothing is unsettled.'],
    ['Chains', '199 of 200'],
    ['Log', 'Chargeback'],
  ]) {
    await staff.followLink(name);
    await staff.waitForText(text);
  }
  await staff.followLink('Live');
  await staff.clickButton('Resume');
  await staff.waitForText(/^Running$/);
});

test('an operator follows a Dice bet from its player to its seeds', async (t) => {
  const { adminUrl, server, context, page, token } = await setUpRealMoney(setUp, t);
  const socket = await openSocket(await context.newPage(), server.url);
  await socket.send({ type: 'auth', token });
  await socket.send({ type: 'diceRotate', id: 'a', clientSeed: '<i>lucky</i>' });
  await socket.send({ type: 'diceBet', id: 'b', stake: 250, target: 49.5, over: false });
  await socket.waitForMessage('diceRolled');
  const { record } = (await socket.getReceived()).find(({ type }) => type === 'diceRolled');

  await page.bringToFront();
  await page.goto(adminUrl);
  await page.getByLabel('Admin token').fill(ADMIN_TOKEN);
  await page.getByRole('button', { name: 'Sign in' }).click();
  for (const name of ['Players', 'alice', '1'])
    await page.getByRole('link', { name, exact: true }).first().click();
  for (const text of ['Under 49.50', '<i>lucky</i>', record.commitment, `on ${record.result.toFixed(2)}`])
    await page.getByText(text).first().waitFor();
  assert.equal(await page.getByLabel('Game').inputValue(), 'dice');
});
