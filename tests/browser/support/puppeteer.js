// Playwright cannot drive Debian's Firefox, so tests for both browsers use Puppeteer (WebDriver BiDi).

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import puppeteer from 'puppeteer-core';
import { findExecutable } from './executables.js';
import { TIMEOUT_MS, waitUntil } from './wait.js';

/** With `blocksStorage`, the browser's own setting denies `localStorage` and `sessionStorage` to frames. */
export async function launchBrowser(t, name, { blocksStorage = false } = {}) {
  const userDataDir = mkdtempSync(join(tmpdir(), 'crash-profile-'));
  const getOptions = name === 'Firefox' ? getFirefoxOptions : prepareChromiumProfile;
  const browser = await puppeteer.launch({
    ...getOptions(blocksStorage, userDataDir),
    userDataDir,
    timeout: TIMEOUT_MS,
    defaultViewport: { width: 1100, height: 700 },
  });
  t.after(async () => {
    await browser.close();
    rmSync(userDataDir, { recursive: true, maxRetries: 5 });
  });
  return browser;
}

function getFirefoxOptions(blocksStorage) {
  return {
    browser: 'firefox',
    executablePath: findExecutable('FIREFOX', 'firefox-esr'),
    extraPrefsFirefox: { 'network.cookie.cookieBehavior': blocksStorage ? 2 : 5 },
  };
}

function prepareChromiumProfile(blocksStorage, userDataDir) {
  const profile = { default_content_setting_values: { cookies: blocksStorage ? 2 : 1 } };
  mkdirSync(join(userDataDir, 'Default'));
  writeFileSync(join(userDataDir, 'Default/Preferences'), JSON.stringify({ profile }));
  return { executablePath: findExecutable('CHROMIUM', 'chromium'), args: ['--no-sandbox'] };
}

/** The game in a page or a frame. `getFrame` is called for each step, because a reload can replace it. */
export class GameDriver {
  #getFrame;

  constructor(getFrame) {
    this.#getFrame = getFrame;
  }

  async evaluate(...args) {
    return (await this.#getFrame()).evaluate(...args);
  }

  /** Waits for an element whose text matches `pattern`, and returns the text. */
  waitForText(selector, pattern = /./) {
    const readTexts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
    return waitUntil(`${selector} matches ${pattern}`, async () => {
      // Evaluation fails while the frame navigates.
      const texts = await this.evaluate(readTexts, selector).catch(() => []);
      return texts.find((text) => pattern.test(text));
    });
  }

  async click(selector) {
    const enabledSelector = `${selector}:not([aria-disabled=true], :disabled, .opening *)`;
    await this.waitForText(enabledSelector);
    await (await this.#getFrame()).click(enabledSelector);
  }

  /** Reloads the game's own document, and waits until the new one runs. */
  async reload() {
    await this.evaluate(() => {
      document.body.dataset.isOld = 'true';
      setTimeout(() => location.reload());
    });
    await this.waitForText('body:not([data-is-old]) .page-header');
  }
}
