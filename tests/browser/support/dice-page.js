import { CrashPage } from './crash-page.js';

/** The Dice tab, as a player uses it. */
export class DicePage {
  constructor(page) {
    this.page = page;
    this.button = page.locator('.dice .action[data-state=bet]');
    this.seeds = page.getByRole('region', { name: 'Seeds' });
  }

  static async open(page) {
    await page.getByRole('tab', { name: 'Dice' }).click();
    const dicePage = new DicePage(page);
    await dicePage.button.waitFor();
    return dicePage;
  }

  /** The commitment, the client seed and the nonce, as shown. */
  readSeedPair() {
    return this.seeds.locator('code').allTextContents();
  }

  /** The server's list of the player's rolls, newest first. */
  async fetchRolls() {
    return (await new CrashPage(this.page).fetchJson('/api/me/dice/bets')).bets;
  }

  /** Rolls once, waits until the board has settled on the server's result, and returns that bet. */
  async rollOnce(press = () => this.button.click()) {
    const before = (await this.fetchRolls()).length;
    await this.button.waitFor();
    await press();
    await this.page.locator('.dice .strip .result-badge').nth(before).waitFor({ state: 'attached' });
    const [bet] = await this.fetchRolls();
    const settled = `.board[data-state=${bet.payout ? 'won' : 'lost'}] .figure`;
    await this.page.locator(settled, { hasText: bet.record.result.toFixed(2) }).waitFor();
    return bet;
  }

  waitForNote(pattern) {
    return this.page.getByRole('region', { name: 'Dice bet' }).getByText(pattern).waitFor();
  }

  async rotateSeeds(clientSeed) {
    await this.page.getByRole('button', { name: 'Change seeds' }).click();
    if (clientSeed) await this.page.getByLabel('Next client seed').fill(clientSeed);
    await this.page.getByRole('button', { name: /start (the next|this) pair/i }).click();
  }
}
