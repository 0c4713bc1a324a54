// Double clicks, keys and phone layouts.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useBrowser } from './support/crash-page.js';
import { DicePage } from './support/dice-page.js';
import { ENDLESS_BETTING } from './support/server.js';
import { SocketProxy } from './support/socket-proxy.js';

const setUp = useBrowser();

/** Two clicks at one point. The second comes after `waitForEffect`, as it does on a fast connection. */
async function doubleClick(page, locator, waitForEffect) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    if (clickCount === 1) await waitForEffect();
  }
}

test('a double click places one bet, makes one roll, and leaves the revealed seed open', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  const proxy = await SocketProxy.attach(page);
  await page.goto(server.url);
  await doubleClick(page, player.getButton(0, 'bet'), () => player.getButton(0, 'cancel').waitFor());

  const dicePage = await DicePage.open(page);
  await doubleClick(page, dicePage.button, () => page.getByRole('row', { name: /Over 50/ }).waitFor());

  await page.getByRole('button', { name: 'Change seeds' }).click();
  const verdict = page.getByText('Verified in your browser');
  await page.getByRole('button', { name: /start the next pair/ }).click();
  await verdict.click();
  await page.mouse.move(5, 5);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal(await verdict.isVisible(), true, 'a second click on the backdrop');
  assert.deepEqual(
    ['bet', 'cancel', 'diceBet'].map((type) => proxy.getSent(type).length),
    [1, 0, 1],
  );
  await page.mouse.click(5, 5);
  await verdict.waitFor({ state: 'detached' });
});

test('a double tap, which has no click count, presses once', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  const proxy = await SocketProxy.attach(page);
  await page.clock.install();
  await page.goto(server.url);
  const { x, y } = await player.getButton(0, 'bet').boundingBox();
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 2000);
  await page.mouse.click(x + 20, y + 20);
  await player.getButton(0, 'cancel').waitFor();
  await page.mouse.click(x + 20, y + 20);
  assert.equal(await player.getButton(0, 'cancel').count(), 1);
  await page.clock.resume();
  await player.getButton(0, 'cancel').click();
  await player.waitForNote(/^Cancelled/);
  assert.equal(proxy.getSent('cancel').length, 1);
});

test('Space cashes out both bets while a bet button has the focus', async (t) => {
  const { server, page, player } = await setUp(t);
  await page.goto(server.url);
  // Both bets are queued during a flight, so that they play in the same round.
  await player.getButton(1, 'queue').waitFor();
  for (const key of ['1', '2']) await page.keyboard.press(key);
  await player.getPanel(1).locator('.action').focus();
  await player.waitForFlight(1);
  await page.keyboard.press('Space');
  for (const slot of [0, 1]) await player.waitForNote(/^Cashed out at/, slot);
});

test('Enter on the auto cash-out switch toggles it, and places no bet', async (t) => {
  const { server, page, player } = await setUp(t, ENDLESS_BETTING);
  await page.goto(server.url);
  await player.getButton(0, 'bet').waitFor();
  await player.getPanel().getByRole('switch').press('Enter');
  assert.equal(await player.getButton(0, 'bet').count(), 1);
  await player.waitForNote(/^Pays 2.00/);
});

/** Runs in the page. Lists the controls under 44 px, and the texts and controls that overlap. */
function findLayoutProblems() {
  const root = document.querySelector('dialog') ?? document.body;
  const isVisible = (node) =>
    node.checkVisibility({ visibilityProperty: true }) && !node.closest('.visually-hidden');
  const describe = (node) => `${node.localName} "${node.ariaLabel ?? node.textContent}"`;
  const controls = [
    ...root.querySelectorAll('button, a, input:not([type=checkbox]), select, .switch'),
  ].filter(isVisible);
  const problems = controls.flatMap((control) => {
    const { width, height } = control.getBoundingClientRect();
    return Math.min(width, height) < 43.5 ? `${describe(control)} is ${width} x ${height}` : [];
  });

  const boxes = controls.map((node) => ({ node, rect: node.getBoundingClientRect() }));
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode.parentElement;
    const range = new Range();
    range.selectNode(walker.currentNode);
    // These are clipped, scrolled or drawn over the page on purpose.
    const isExempt = node.closest('.fairness-indicator, .seed-pair dd, .session-statistics, .stage');
    if (isVisible(node) && !isExempt)
      boxes.push(...[...range.getClientRects()].map((rect) => ({ node, rect })));
  }
  const getOverlap = (a, b, start, end) => Math.min(a[end], b[end]) - Math.max(a[start], b[start]);
  for (const [index, a] of boxes.entries()) {
    for (const b of boxes.slice(index + 1)) {
      if (a.node.contains(b.node) || b.node.contains(a.node)) continue;
      if (getOverlap(a.rect, b.rect, 'left', 'right') > 1 && getOverlap(a.rect, b.rect, 'top', 'bottom') > 5)
        problems.push(`${describe(a.node)} overlaps ${describe(b.node)}`);
    }
  }
  if (document.documentElement.scrollWidth > innerWidth) problems.push('the page scrolls sideways');
  return problems;
}

test('on a phone, upright or sideways, the bet button is on screen and every target is 44 px', async (t) => {
  const { server, page, player } = await setUp(t, {
    ...ENDLESS_BETTING,
    profile: { reducedMotion: 'reduce' },
  });
  await page.goto(server.url);
  await (await DicePage.open(page)).rollOnce();
  for (const [width, height] of [
    [360, 640],
    [390, 844],
    [640, 360],
    [844, 390],
    [932, 430],
  ]) {
    await page.setViewportSize({ width, height });
    for (const [game, button] of [
      ['Crash', player.getButton(0, 'bet')],
      ['Dice', new DicePage(page).button],
    ]) {
      const label = `${game} at ${width} x ${height}`;
      await page.getByRole('tab', { name: game }).click();
      const box = await button.boundingBox();
      assert.ok(box.y + box.height <= height - 24, `${label}: the button ends at ${box.y + box.height}`);
      assert.deepEqual(await page.evaluate(findLayoutProblems), [], label);
    }
  }
  await page.setViewportSize({ width: 360, height: 640 });
  for (const name of ['Change seeds', 'How to play', 'Take a break']) {
    await page.getByRole('button', { name }).click();
    await page.locator('dialog .button, dialog .switch').first().waitFor();
    assert.deepEqual(await page.evaluate(findLayoutProblems), [], name);
    await page.keyboard.press('Escape');
  }
});
