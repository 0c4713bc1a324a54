import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { QUICK_ROUNDS } from './support/server.js';

const setUp = useBrowser();

async function assertBothGamesShow(page, reason) {
  for (const game of ['Crash', 'Dice']) {
    await page.getByRole('tab', { name: game }).click();
    await page.getByRole('tabpanel', { name: game, exact: true }).getByText(reason).first().waitFor();
  }
  assert.equal(await new DicePage(page).button.count(), 0);
}

test('both games show the reason for a pause, and Dice rolls again after it', async (t) => {
  const { page, callAdmin, gameUrl } = await setUpRealMoney(setUp, t, QUICK_ROUNDS);
  await page.goto(gameUrl);
  const dicePage = await DicePage.open(page);
  await callAdmin('POST', 'pause', { reason: 'Maintenance until noon' });
  await assertBothGamesShow(page, 'Maintenance until noon');
  await callAdmin('POST', 'resume', {});
  await dicePage.rollOnce();
});

test('both games show the reason for a hold, until the operator releases it', async (t) => {
  const { server, page, callAdmin, gameUrl } = await setUpRealMoney(setUp, t, {
    ...QUICK_ROUNDS,
    movableClock: true,
  });
  await page.goto(gameUrl);
  const dicePage = await DicePage.open(page);
  server.setClockAhead(5);
  await assertBothGamesShow(page, /^The game is on hold/);
  await page.reload();
  await assertBothGamesShow(page, /^The game is on hold/);
  await callAdmin('POST', 'hold/release', { dataIsCurrent: true });
  await dicePage.rollOnce();
});
