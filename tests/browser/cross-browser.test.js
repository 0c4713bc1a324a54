// The main flows and the identity of frames, in Firefox and in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { startCasinoSite } from './support/casino-site.js';
import { GameDriver, launchBrowser } from './support/puppeteer.js';
import { createLaunchToken, startServer } from './support/server.js';
import { waitUntil } from './support/wait.js';

const FIRST_PANEL = '.game:not(.dice) .panel:first-child';
const formatCents = (cents) => (cents / 100).toLocaleString('en', { minimumFractionDigits: 2 });

async function openPage(t, browserName, options) {
  const page = await (await launchBrowser(t, browserName, options)).newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  return { page, errors };
}

/** Plays a round of Crash and a Dice seed, each through to its fairness check. */
async function playBothGames(game) {
  await waitUntil('a bet is in flight', async () => {
    const state = await game.evaluate(
      (panel) => document.querySelector(`${panel} .action`)?.dataset.state,
      FIRST_PANEL,
    );
    if (state === 'bet' || state === 'queue') await game.click(`${FIRST_PANEL} .action`);
    return state === 'cashout';
  });
  await game.waitForText('[data-state=flying] .figure', /^(?!1\.0)/);
  await game.click(`${FIRST_PANEL} .action[data-state=cashout]`);
  await game.waitForText(`${FIRST_PANEL} .note`, /^Cashed out at/);

  await game.click('.games [role=tab]:last-child');
  await game.click('.dice .action[data-state=bet]');
  await game.waitForText('.board .detail', /^(Won|Lost) /);
  await game.click('.seeds > .button');
  await game.click('dialog form .primary');
  await game.waitForText('dialog .verdict', /Verified in your browser/);
  await game.waitForText('.fairness-indicator[data-state=passed]');
}

test('Firefox: a guest plays both games, and a reload keeps the account', async (t) => {
  const { page, errors } = await openPage(t, 'Firefox');
  const server = await startServer(t, { round: { betting_ms: 8000 } });
  const game = new GameDriver(() => page);
  await page.goto(server.url);
  await playBothGames(game);
  const token = await game.evaluate(() => JSON.parse(localStorage.getItem('crash:/token')));
  const { balance } = await server.fetchJson('/api/me', token);
  await game.reload();
  await game.waitForText('.balance', new RegExp(`^${formatCents(balance)}`));
  await game.waitForText('.net', new RegExp(`${formatCents(Math.abs(balance - 1_000_000))} PLAY`));

  await page.goto(`${server.url}/rules`);
  await game.waitForText('main', /Bets are open for 8 s/);
  assert.deepEqual(errors, []);
});

for (const browserName of ['Firefox', 'Chromium']) {
  for (const blocksStorage of [false, true]) {
    test(`${browserName}: a cross-site frame with storage ${blocksStorage ? 'blocked' : 'allowed'}`, async (t) => {
      const { page, errors } = await openPage(t, browserName, { blocksStorage });
      const site = await startCasinoSite(t);
      const setUp = async (t, options) => ({ server: await startServer(t, options) });
      const { server, callAdmin, gameUrl } = await setUpRealMoney(setUp, t, {
        policy: `frame_origins = ["${site.origin}"]`,
        crashPoints: [
          [8, 25],
          [8, 25],
          [8, 25],
          [8, 25],
        ],
      });
      await callAdmin('POST', 'transfers', { id: 'bob', playerId: 'bob', currency: 'EUR', amount: 7700 });
      const getBalance = async (player) => (await callAdmin('GET', `players/${player}/balances/EUR`)).balance;
      const createUrl = (sub) =>
        `${server.url}/#token=${createLaunchToken({ sub, currency: 'EUR', jti: crypto.randomUUID() })}`;
      const game = new GameDriver(async () => (await page.$('iframe')).contentFrame());
      const setFrameUrl = (url) => page.$eval('iframe', (frame, url) => void (frame.src = url), url);
      const waitForBalance = (cents) => game.waitForText('.balance', new RegExp(`^${formatCents(cents)}`));

      site.frameUrl = gameUrl;
      await page.goto(site.origin);
      await waitForBalance(100_000);
      const isBlocked = await game.evaluate(() => {
        try {
          return !localStorage;
        } catch {
          return true;
        }
      });
      assert.equal(isBlocked, blocksStorage);

      await t.test('a newer token for the same player does not reload the game', async () => {
        await game.evaluate(() => {
          addEventListener('hashchange', () => (document.body.dataset.sawToken = 'true'));
        });
        await setFrameUrl(createUrl('alice'));
        await game.waitForText('body[data-saw-token]');
        assert.equal(await game.evaluate(() => location.hash), '');
      });

      await t.test('another player’s token in the fragment replaces the first player', async () => {
        await setFrameUrl(createUrl('bob'));
        await waitForBalance(7700);
      });

      if (blocksStorage) {
        await t.test('both games play, and only that player is charged', async () => {
          await playBothGames(game);
          const { bets } = await server.fetchJson(
            '/api/me/bets',
            createLaunchToken({ sub: 'bob', currency: 'EUR' }),
          );
          assert.deepEqual([bets.map(({ by }) => by), await getBalance('alice')], [['player'], 100_000]);
        });
      }

      await t.test('a reload of the frame resumes as that player, even after going back', async () => {
        await game.evaluate(() => {
          addEventListener('popstate', () => (document.body.dataset.wentBack = 'true'));
          history.back();
        });
        await game.waitForText('body[data-went-back]');
        await game.reload();
        await waitForBalance(await getBalance('bob'));
      });

      await t.test('a new frame with no token is a viewer', async () => {
        await page.$eval(
          'iframe',
          (frame, src) => frame.replaceWith(Object.assign(document.createElement('iframe'), { src })),
          `${server.url}/`,
        );
        await game.waitForText('.banner', /You can only watch/);
        await game.reload();
        await game.waitForText('.banner', /You can only watch/);
      });

      await t.test(
        'a reload of the casino’s page takes the token that the page now has, or none',
        async () => {
          site.frameUrl = createUrl('alice');
          await page.goto(`${site.origin}/lobby`);
          await waitForBalance(100_000);
          site.frameUrl = createUrl('bob');
          await page.reload();
          await waitForBalance(await getBalance('bob'));
          site.frameUrl = `${server.url}/`;
          await page.reload();
          await game.waitForText('.banner', /You can only watch/);
        },
      );
      assert.deepEqual(errors, []);
    });
  }
}
