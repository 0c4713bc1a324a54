import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CrashPage, useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { SocketProxy } from './support/socket-proxy.js';
import { TestSocket } from './support/test-socket.js';
import { waitUntil } from './support/wait.js';

const setUp = useBrowser();
const STARTING_BALANCE = 1_000_000;

test('the slider, the side and the stake give the odds that the server then pays', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  const readOdds = () => page.locator('.odds dd').allTextContents();
  await page.getByRole('textbox', { name: 'Stake' }).fill('0,25');
  assert.deepEqual(await readOdds(), ['49.995%', '1.9801×', '0.49']);

  const track = await page.locator('.track').boundingBox();
  await page.mouse.click(track.x + 0.9 * track.width, track.y + track.height / 2);
  await page.keyboard.press('ArrowRight');
  await page.keyboard.press('u');
  assert.equal(await page.getByRole('slider').getAttribute('aria-valuetext'), 'Under 91.00');
  await page.getByRole('button', { name: 'Stake 20 PLAY' }).click();
  assert.deepEqual(await readOdds(), ['90.991%', '1.0880×', '21.76']);

  let net = 0;
  for (const press of [
    undefined,
    () => page.keyboard.press('d'),
    () => page.getByRole('textbox', { name: 'Target' }).press('Enter'),
  ]) {
    const { stake, target, over, multiplier, payout, record } = await dicePage.rollOnce(press);
    assert.deepEqual([stake, target, over, multiplier], [2000, 91, false, 1.088]);
    assert.equal(payout, record.result < 91 ? 2176 : 0);
    net += payout - stake;
  }
  await player.waitForAmount(STARTING_BALANCE + net);
  await player.waitForAmount(net, '.net');

  await page.reload();
  await page
    .getByRole('row', { name: /Under 91.00 20.00/ })
    .nth(2)
    .waitFor();
  await dicePage.seeds.getByText('3', { exact: true }).waitFor();
});

test('a bet outside the rules is explained and not sent', async (t) => {
  const { server, page } = await setUp(t, { settings: '[guests]\nstarting_balance = 500' });
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  for (const [stake, target, pattern] of [
    ['1', '98,01', /from 2.00 to 98.00/],
    ['1', '50.005', /at most 2 decimals/],
    ['0.5', '2', /could win nothing/],
    ['6', '50', /balance is too low/],
  ]) {
    await page.getByRole('textbox', { name: 'Stake' }).fill(stake);
    await page.getByRole('textbox', { name: 'Target' }).fill(target);
    await dicePage.button.click();
    await dicePage.waitForNote(pattern);
  }
  await dicePage.rotateSeeds('a:b');
  await page.getByText('and no colon').waitFor();
  assert.deepEqual(await dicePage.fetchRolls(), []);
});

test('a rotation and a roll whose responses are lost are repeated under their ids, and count once', async (t) => {
  const { server, page, player } = await setUp(t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  const getSentIds = (expectedType) =>
    proxy.sent.filter(({ type }) => type === expectedType).map(({ id }) => id);
  proxy.toPage = (message) => {
    if (message.id && getSentIds('diceRotate').join() === message.id) return null;
    if (message.type !== 'diceRolled') return message;
    proxy.disconnect();
  };
  const { payout } = await dicePage.rollOnce(async () => {
    await dicePage.button.click();
    await dicePage.waitForNote(/^No connection/);
    proxy.toPage = (message) => message;
    proxy.reconnect();
  });
  for (const ids of [getSentIds('diceRotate'), getSentIds('diceBet')])
    assert.deepEqual([ids.length > 1, new Set(ids).size], [true, 1]);
  assert.equal((await dicePage.fetchRolls()).length, 1);
  await player.waitForAmount(STARTING_BALANCE - 100 + payout);
  await player.waitForAmount(payout - 100, '.net');
  assert.equal(await page.locator('.banner.critical').count(), 0);
});

test('on a phone, an open Crash bet stays visible while Dice is shown', async (t) => {
  const { server, page, player } = await setUp(t, {
    profile: { viewport: { width: 360, height: 640 }, reducedMotion: 'reduce' },
    crashPoints: [
      [300, 9000],
      [300, 9000],
    ],
  });
  await page.goto(server.url);
  await player.placeBet({ stake: '5' });
  await player.waitForFlight();
  const dicePage = await DicePage.open(page);
  await page.keyboard.press('2');
  await dicePage.rollOnce();
  await page.evaluate(() => scrollTo(0, 10_000));
  const openBetsBar = page.getByRole('region', { name: 'Your Crash bets' });
  const { x, y } = await openBetsBar.getByRole('button', { name: /^Cash out/ }).boundingBox();
  await page.mouse.click(x + 20, y + 20);
  await openBetsBar.getByRole('button', { name: /^Paid/ }).waitFor();
  await page.waitForTimeout(700);
  await page.mouse.click(x + 20, y + 20);

  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.getByRole('tab', { name: 'Crash' }).click();
  await openBetsBar.waitFor({ state: 'hidden' });
  for (const slot of [0, 1]) await player.getButton(slot, 'bet', 'queue').waitFor();
  assert.deepEqual(
    (await player.fetchJson('/api/me/bets')).bets.map(({ by }) => by),
    ['player'],
  );
});

test('another tab’s rolls and seeds show up as this browser’s own', async (t) => {
  const { server, context, page } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  const second = new CrashPage(await context.newPage());
  await second.page.goto(server.url);
  const other = await DicePage.open(second.page);
  await other.rollOnce();
  await page.getByRole('row', { name: /Over 50.00/ }).waitFor();
  await other.rotateSeeds('from the other tab');
  await second.page.getByText('Verified in your browser').waitFor();
  assert.equal((await dicePage.rollOnce()).record.clientSeed, 'from the other tab');
  await dicePage.seeds.getByText('from the other tab').waitFor();
  await dicePage.seeds.getByText('Each roll follows from this pair').waitFor();
  assert.equal(await page.locator('.banner.critical, .result-badge.foreign').count(), 0);
  assert.doesNotMatch(await dicePage.seeds.textContent(), /elsewhere/);
});

test('a roll on a pair from another device is marked, and rolls made elsewhere are counted', async (t) => {
  const { server, page } = await setUp(t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  await dicePage.rollOnce();
  // With no `account`, the page learns of the other device only in the response to its own roll.
  proxy.toPage = (message) => (message.type === 'account' ? null : message);
  const bet = { type: 'diceBet', stake: 100, target: 50, over: true };
  const otherDevice = await TestSocket.connect(t, server, await new CrashPage(page).readToken());
  for (let count = 0; count < 2; count++) await otherDevice.sendRequest(bet);
  await dicePage.button.click();
  await dicePage.seeds.getByText('Rolls made on it elsewhere: 2.').waitFor();

  await otherDevice.sendRequest({ type: 'diceRotate', clientSeed: 'theirs' });
  await dicePage.button.click();
  await dicePage.seeds.getByText('not chosen in this browser').waitFor();
  await dicePage.seeds.getByText('Last seed verified, with its rolls: 4').waitFor();
  await page.locator('.strip .result-badge.foreign').click();
  await page.getByRole('dialog').getByText('not chosen in this browser').waitFor();
  assert.equal(await page.locator('.banner.critical').count(), 0);
});

test('with Dice off, a player who has a seed can reveal it, and cannot bet', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  await dicePage.rollOnce();
  await server.kill();
  server.configure({ settings: '[dice]\nenabled = false' });
  await server.start();
  await page.reload();
  await page.getByRole('tab', { name: 'Dice' }).click();
  await page.getByText('You can still reveal').waitFor();
  assert.equal(await page.locator('.dice .action:visible').count(), 0);
  await dicePage.rotateSeeds();
  await page.getByText('Verified in your browser').waitFor();
  await page.getByText('Download the list').waitFor();
});

test('Dice leaves the game and the rules when the operator turns it off', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  await DicePage.open(page);
  await server.kill();
  server.configure({ settings: '[dice]\nenabled = false' });
  await server.start();
  await player.getButton(0, 'bet', 'queue').waitFor();
  assert.equal(await page.getByRole('tab', { name: 'Dice' }).count(), 0);
  await page.goto(`${server.url}/rules`);
  await page.getByRole('heading', { name: 'Fairness' }).waitFor();
  assert.doesNotMatch(await page.locator('main').textContent(), /Dice/);
});

test('a second tab shows new seeds without a roll', async (t) => {
  const { server, context, page } = await setUp(t);
  await page.goto(server.url);
  const firstTab = await DicePage.open(page);
  await firstTab.rollOnce();
  const secondPage = await context.newPage();
  await secondPage.goto(server.url);
  const secondTab = await DicePage.open(secondPage);
  await firstTab.rotateSeeds('from the first tab');
  await secondTab.seeds.getByText('from the first tab').waitFor();
  await secondTab.seeds.getByText('Each roll follows from this pair').waitFor();
});

test('a rotation and a roll whose responses are lost to a reload count as this browser’s own', async (t) => {
  const { server, page, player } = await setUp(t);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  for (const requestType of ['diceRotate', 'diceBet']) {
    let isResponseLost = false;
    proxy.toPage = (message) => {
      if (!proxy.getSent(requestType).some(({ id }) => id === message.id)) return message;
      isResponseLost = true;
    };
    await dicePage.button.click();
    await waitUntil(`the response to ${requestType} is lost`, () => isResponseLost);
    await page.reload();
    await dicePage.seeds.getByText('Each roll follows from this pair').waitFor();
  }
  const [{ stake, payout }] = await dicePage.fetchRolls();
  assert.equal((await dicePage.readSeedPair())[2], '1');
  assert.doesNotMatch(await dicePage.seeds.textContent(), /elsewhere/);
  await player.waitForAmount(payout - stake, '.net');
  await page.reload();
  await page.getByRole('row', { name: /Over 50.00/ }).waitFor();
  await player.waitForAmount(payout - stake, '.net');
});

test('a client seed that is too long is refused, and spaces in one are shown', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(server.url);
  const dicePage = await DicePage.open(page);
  await dicePage.rotateSeeds(`0x${'a'.repeat(64)}`);
  await page.getByText('1 to 64 characters, and no colon. This one has 66.').waitFor();
  await page.keyboard.press('Escape');
  await dicePage.rotateSeeds(' a  b ');
  await dicePage.seeds.getByText('Each roll follows from this pair').waitFor();
  assert.equal(await dicePage.seeds.locator('code').nth(1).innerText(), ' a  b ');
  assert.equal(await dicePage.seeds.locator('.whitespace:visible').count(), 4);
});
