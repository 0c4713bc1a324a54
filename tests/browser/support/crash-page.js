import assert from 'node:assert/strict';

import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { findExecutable } from './executables.js';
import { TestServer } from './server.js';
import { TIMEOUT_MS } from './wait.js';

/** This name resolves to loopback, but is not a secure context. */
export const INSECURE_HOST = 'insecure.test';

export function launchChromium() {
  const executablePath = findExecutable('CHROMIUM', 'chromium');
  return chromium.launch({ executablePath, args: [`--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1`] });
}

/**
 * Shares one Chromium among a file's tests. The result gives a test its own server and profile, and
 * fails it on an uncaught error or a violation of the content security policy.
 */
export function useBrowser() {
  let browser;
  before(async () => (browser = await launchChromium()));
  after(() => browser.close());

  return async function setUp(t, { profile, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1100, height: 700 }, ...profile });
    context.setDefaultTimeout(TIMEOUT_MS);
    const errors = [];
    context.on('weberror', (error) => errors.push(error.error().stack));
    context.on(
      'console',
      (line) => line.text().includes('Content Security Policy') && errors.push(line.text()),
    );
    const page = await context.newPage();
    const server = new TestServer(options);
    t.after(async () => {
      await context.close();
      await server.remove();
      assert.deepEqual(errors, []);
    });
    await server.start();
    return { server, context, page, player: new CrashPage(page) };
  };
}

/** Waits for a banner or another alert with this text. */
export const waitForAlert = (page, pattern) => page.getByRole('alert').filter({ hasText: pattern }).waitFor();

/** The game page, as a player uses it. */
export class CrashPage {
  constructor(page) {
    this.page = page;
  }

  getPanel(slot = 0) {
    return this.page.getByRole('region', { name: `Bet ${slot + 1}` });
  }

  /** The large button, once it is in one of these states. */
  getButton(slot, ...states) {
    return this.getPanel(slot).locator(states.map((state) => `.action[data-state=${state}]`).join());
  }

  async fillBet({ slot = 0, stake, target }) {
    await this.getButton(slot, 'bet', 'queue').waitFor();
    await this.getPanel(slot).getByRole('textbox', { name: 'Stake' }).fill(stake);
    if (target) await this.getPanel(slot).getByRole('textbox', { name: 'Cash out at' }).fill(target);
  }

  /** Bets in this round or the next, and waits until the server has the bet. */
  async placeBet({ slot = 0, ...order }) {
    await this.fillBet({ slot, ...order });
    const placed = this.getButton(slot, 'cancel', 'cashout');
    const missed = this.getPanel(slot).locator('.note', { hasText: /had taken off|round is over/ });
    // On a busy machine a press can arrive just after take-off.
    for (let presses = 0; presses < 3; presses++) {
      await this.getButton(slot, 'bet', 'queue').click();
      await placed.or(missed).first().waitFor();
      if (!(await missed.count())) return;
    }
    assert.fail('the bet kept missing its round');
  }

  /** Waits until the flight is past 1.01x, with the bet open. */
  async waitForFlight(slot = 0) {
    await this.getButton(slot, 'cashout').waitFor();
    await this.page.locator('[data-state=flying] .figure', { hasNotText: /^1\.0/ }).waitFor();
  }

  /** Waits for a panel's note, and returns it. */
  waitForNote(pattern, slot = 0) {
    return this.getPanel(slot).locator('.note', { hasText: pattern }).textContent();
  }

  waitForStage(state) {
    return this.page.locator(`.stage[data-state=${state}]`).waitFor();
  }

  waitForFairness(state) {
    return this.page.locator(`.fairness-indicator[data-state=${state}]`).waitFor();
  }

  /** Waits until the balance, or another figure, shows these hundredths. */
  waitForAmount(units, selector = '.balance') {
    const text = (Math.abs(units) / 100).toLocaleString('en', { minimumFractionDigits: 2 });
    return this.page
      .locator(selector, { hasText: new RegExp(`^${units < 0 ? '−' : '\\+?'}${text}\\s`) })
      .waitFor();
  }

  async setNickname(name) {
    await this.page.locator('.account').click();
    await this.page.getByLabel('Nickname').fill(name);
    await this.page.keyboard.press('Enter');
    await this.page.getByRole('dialog').waitFor({ state: 'detached' });
  }

  /** Returns the path of the downloaded file, which must have `expectedCount` receipts. */
  async downloadReceipts(expectedCount) {
    await this.page.locator('.fairness-indicator').click();
    const [download] = await Promise.all([
      this.page.waitForEvent('download'),
      this.page.getByText(`Download receipts (${expectedCount})`).click(),
    ]);
    return download.path();
  }

  readToken() {
    return this.page.evaluate(() =>
      JSON.parse(sessionStorage.getItem('crash:/token') ?? localStorage.getItem('crash:/token')),
    );
  }

  /** Calls an HTTP route as this player, from outside the page. */
  async fetchJson(path) {
    const token = await this.readToken();
    return (
      await fetch(new URL(path, this.page.url()), { headers: { authorization: `Bearer ${token}` } })
    ).json();
  }
}
