import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { readVectors } from '../web/verdicts.js';
import { useBrowser } from './support/crash-page.js';

const setUp = useBrowser();
const PHONE = { viewport: { width: 360, height: 740 } };
const { games } = readVectors('vectors/games.json');
const chain = readVectors('vectors/crash.json');

const findVector = (name) => games.find(({ game }) => game === name);
const waitForStatus = (page, status) => page.locator(`.report[data-status=${status}]`).waitFor();
const waitForHeadline = (page, name) => page.getByRole('heading', { name, exact: true }).waitFor();
const openLink = (page, server, values) => page.goto(`${server.url}/verify#${new URLSearchParams(values)}`);
const getField = (page, name) => page.getByRole('textbox', { name, exact: true });

async function fillFields(page, valuesByLabel) {
  for (const [label, value] of Object.entries(valuesByLabel)) await getField(page, label).fill(String(value));
}

test('a player fills in the seeds, compares the result, and shares a link', async (t) => {
  const { server, context, page } = await setUp(t, { profile: PHONE });
  const { serverSeed, clientSeed, nonce, result, params } = findVector('mines');
  await page.goto(`${server.url}/verify`);
  await page.getByRole('button', { name: 'Calculate' }).click();
  assert.equal(await page.getByText('Fill this in.').count(), 3);

  await fillFields(page, {
    'Server seed': serverSeed.toUpperCase(),
    'Client seed': clientSeed,
    Nonce: nonce,
  });
  await page.getByText('Server seed must be 64 lowercase hex digits').waitFor();
  await fillFields(page, { 'Server seed': serverSeed });
  await page.getByRole('combobox', { name: 'Game' }).selectOption('Mines');
  await fillFields(page, { Mines: params.mines ?? '' });
  await waitForHeadline(page, `Mines at tiles ${result.join(', ')}`);
  await waitForStatus(page, 'incomplete');
  assert.deepEqual((await page.locator('.picture .marked').allTextContents()).map(Number), result);

  await page.getByLabel('Commitment').fill(createHash('sha256').update(serverSeed).digest('hex'));
  await page.getByLabel('All the mines shown').fill(result.toReversed().join(' '));
  await waitForStatus(page, 'matches');
  await page.getByRole('button', { name: 'Copy link' }).click();
  const otherPage = await context.newPage();
  await otherPage.goto(await page.evaluate(() => location.href));
  await waitForStatus(otherPage, 'matches');

  await fillFields(otherPage, { 'Client seed': `${clientSeed} ` });
  await waitForStatus(otherPage, 'mismatch');
  await otherPage.getByText('starts or ends with white space').waitFor();
  assert.equal(await otherPage.evaluate(() => location.hash), '');
});

test('each of the nine games has a headline and a picture that fit a phone', async (t) => {
  const { server, page } = await setUp(t, { profile: PHONE });
  const formatCard = ([rank, suit]) => `${rank.replace('T', '10')}${'♣♦♥♠'['CDHS'.indexOf(suit)]}\ufe0e`;
  const formatCards = (cards) => `Cards, in dealing order ${cards.slice(0, 4).map(formatCard).join(' ')} …`;
  const headlineFormats = {
    dice: (roll) => `Roll ${roll.toFixed(2)}`,
    blackjack: formatCards,
    limbo: (multiplier) => `Multiplier ${multiplier.toFixed(2)}×`,
    roulette: (pocket) => `Pocket ${pocket}`,
    wheel: (segment) => `Segment ${segment}`,
    plinko: ({ bucket }) => `Bucket ${bucket}`,
    mines: (tiles) => `Mines at tiles ${tiles.join(', ')}`,
    keno: (numbers) => `Numbers ${numbers.join(', ')}`,
    hilo: formatCards,
  };
  for (const [game, formatHeadline] of Object.entries(headlineFormats)) {
    const { serverSeed, clientSeed, nonce, params, result } = findVector(game);
    await openLink(page, server, { game, serverSeed, clientSeed, nonce, ...params });
    await waitForHeadline(page, formatHeadline(result));
    await page.getByRole('img', { name: 'Picture of the result' }).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, game);
  }
});

test('a KOCase bet takes its target, direction and wager in KC', async (t) => {
  const { server, page } = await setUp(t);
  const { serverSeed, clientSeed, nonce } = readVectors('vectors/kocase.json').cases[0];
  await page.goto(`${server.url}/verify`);
  await page.getByRole('combobox', { name: 'Scheme' }).selectOption('KOCase');
  await fillFields(page, { 'Server seed': serverSeed, 'Client seed': clientSeed, Nonce: nonce, Target: 50 });
  await page.getByLabel('Wager').fill('2,500001');
  await waitForHeadline(page, 'Roll 46.26');
  await page.getByText('Lost', { exact: true }).waitFor();
  await page.getByRole('combobox', { name: 'Direction' }).selectOption('Roll under');
  await page.getByText('4.750001 KC').waitFor();
});

test('a chain is followed to its terminating hash, and its earlier games are listed', async (t) => {
  const { server, page } = await setUp(t);
  const { gameHash, salt, houseEdge, result, index } = chain.games.at(-1);
  const values = { gameHash, salt, houseEdge, result, terminatingHash: chain.terminatingHash };
  await openLink(page, server, values);
  await waitForStatus(page, 'matches');
  await page.getByText(`This is game ${index}:`).waitFor();
  await page.getByRole('button', { name: 'Show more' }).click();
  await page.getByRole('button', { name: 'Show more' }).waitFor({ state: 'hidden' });
  assert.deepEqual(
    await page.locator('.earlier-games code').allTextContents(),
    chain.games
      .slice(0, -1)
      .map((game) => game.gameHash)
      .toReversed(),
  );

  await openLink(page, server, { ...values, index: index - 1 });
  await waitForStatus(page, 'mismatch');
  await openLink(page, server, { ...values, signature: 'ab' });
  await page.getByText('The link has “signature”').waitFor();
  assert.equal(await page.locator('.report').count(), 0);
});

test('a long walk shows the result at once, and an edit replaces it', async (t) => {
  const { server, page } = await setUp(t);
  // No walk from this hash reaches bustabit's, so only the edit ends it early.
  await openLink(page, server, { scheme: 'bustabit-2018', gameHash: chain.secret });
  await page.locator('[data-status=pending]').getByRole('heading', { name: 'Crash point' }).waitFor();
  await page.getByLabel('Number in the chain').fill('1,000');
  await page.getByLabel('Game hash').fill('216f014579a1cff543b210d0b03967a107a81f6a6240bb39927b453cb9791fa6');
  await page.getByText('This is game 1,000:').waitFor();
  await waitForStatus(page, 'incomplete');
});
