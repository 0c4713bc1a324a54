import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useBrowser } from './support/crash-page.js';
import { LONG_FLIGHT, SHORT_FLIGHT } from './support/server.js';

const setUp = useBrowser();
const STARTING_BALANCE = 1_000_000;

test('a bet cashes out on pointerdown, and pointerup places no new one', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  await player.placeBet({ stake: '12,50' });
  await player.waitForAmount(STARTING_BALANCE - 1250);
  await player.waitForFlight();
  await player.getButton(0, 'cashout').hover();
  await page.mouse.down();
  const note = await player.waitForNote(/^Cashed out at/);
  await page.waitForTimeout(800);
  await page.mouse.up();

  const { bets } = await player.fetchJson('/api/me/bets');
  assert.deepEqual(
    bets.map(({ stake, by }) => [stake, by]),
    [[1250, 'player']],
  );
  assert.ok(note.includes(`${bets[0].multiplier.toFixed(2)}×`), note);
  assert.equal(await player.getButton(0, 'queue', 'bet').count(), 1);
  await player.waitForAmount(STARTING_BALANCE - 1250 + bets[0].payout);
  await player.waitForAmount(bets[0].payout - 1250, '.net');
});

test('one auto cash-out pays its target, and a higher one loses', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  await player.placeBet({ stake: '1', target: '1,15' });
  await player.placeBet({ slot: 1, stake: '2', target: '500' });
  await player.waitForNote(/^Auto cash-out at 1.15×: 1.15/);
  await player.waitForNote(/^Lost 2.00/, 1);
  await player.waitForAmount(STARTING_BALANCE - 185);
  await player.waitForAmount(-185, '.net');
  await page.getByRole('tab', { name: 'My bets' }).click();
  await page.getByRole('row', { name: /1.00 1.15× auto 1.15/ }).waitFor();
  await page.getByRole('tab', { name: 'Top wins' }).click();
  await page.getByRole('row', { name: /Anonymous 1.00 1.15× 1.15/ }).waitFor();
});

test('on a phone-sized page, keys queue a bet, cancel it and cash out another', async (t) => {
  const profile = { viewport: { width: 360, height: 740 }, reducedMotion: 'reduce' };
  const { server, page, player } = await setUp(t, { profile });
  await page.goto(server.url);
  await player.waitForStage('flying');
  await player.getButton(1, 'queue').waitFor();
  await page.keyboard.press('2');
  await player.waitForNote(/^Queued/, 1);
  await page.keyboard.press('1');
  await player.getButton(1, 'cancel').waitFor();
  await page.keyboard.press('2');
  await player.waitForNote(/^Cancelled/, 1);
  await player.waitForFlight();
  const stake = player.getPanel(1).getByRole('textbox', { name: 'Stake' });
  await stake.fill('');
  await stake.pressSequentially('2c1');
  assert.equal(await stake.inputValue(), '21');
  await page
    .getByRole('status')
    .getByText(/^Bet 1: Cashed out at/)
    .waitFor({ state: 'attached' });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test('a mistyped amount is explained and not sent', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  for (const [stake, pattern] of [
    ['1,000', /at most 2 decimals/],
    ['ten', /Enter a number/],
    ['999999999', /highest stake/],
  ]) {
    await player.fillBet({ stake });
    await player.getButton(0, 'bet', 'queue').click();
    await player.waitForNote(pattern);
  }
  assert.deepEqual((await player.fetchJson('/api/me/bets')).bets, []);
});

test('autoplay counts its rounds and stops before it could pass its loss limit', async (t) => {
  const { server, page, player } = await setUp(t, {
    crashPoints: Array(6).fill(SHORT_FLIGHT),
    round: { betting_ms: 1500 },
  });
  await page.goto(server.url);
  await player.fillBet({ stake: '10', target: '900' });
  await player.getPanel().getByRole('button', { name: 'Autoplay' }).click();
  await page.getByLabel('Lose no more than').fill('25');
  await page.getByRole('button', { name: 'Start autoplay' }).click();
  await page.getByRole('button', { name: 'Stop 1/10' }).waitFor();
  await player.waitForNote(/stopped at its loss limit/);
  await player.waitForStage('waiting');
  await player.waitForStage('closed');
  assert.equal((await player.fetchJson('/api/me')).balance, STARTING_BALANCE - 2000);
});

test('a guest who runs out can refill, but not twice', async (t) => {
  const { server, page, player } = await setUp(t, {
    crashPoints: Array(4).fill(SHORT_FLIGHT),
    settings: '[guests]\nstarting_balance = 500',
  });
  await page.goto(server.url);
  for (const waitForOutcome of [
    () => player.waitForAmount(500),
    () => page.getByText(/an hour since the last/).waitFor(),
  ]) {
    await player.placeBet({ stake: '5', target: '900' });
    await page.getByRole('button', { name: 'Refill' }).click();
    await waitForOutcome();
    await page.waitForTimeout(700);
  }
});

test('a nickname full of markup stays text', async (t) => {
  const { server, page, player } = await setUp(t, { crashPoints: [LONG_FLIGHT, LONG_FLIGHT] });
  const name = '<img src=x><b>"&lt;';
  await page.goto(server.url);
  await page.locator('.account').click();
  await page.getByLabel('Nickname').fill(name);
  await page.keyboard.press('Enter');
  await page.locator('.account').getByText(name).waitFor();
  await player.placeBet({ stake: '1', target: '1.5' });
  await page.locator('.live').getByText(name).first().waitFor();
  await player.waitForStage('closed');
  await page.getByRole('tab', { name: 'Top wins' }).click();
  await page.getByRole('button', { name }).nth(1).waitFor();
  assert.equal(await page.locator('img[src=x], bdi *').count(), 0);
});
