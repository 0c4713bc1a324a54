import { readFileSync } from 'node:fs';
import { ADMIN_TOKEN } from './admin.js';

/** The admin console, as support staff use it. */
export class ConsolePage {
  constructor(page) {
    this.page = page;
    this.dialog = page.getByRole('dialog');
  }

  /** Signs in, and waits for the page that `fragment` names. */
  static async open({ page, adminUrl }, fragment = '') {
    const staff = new ConsolePage(page);
    await page.goto(`${adminUrl}/#${fragment}`);
    await page.getByLabel('Admin token').fill(ADMIN_TOKEN);
    await staff.clickButton('Sign in');
    await page.getByRole('button', { name: 'Sign out' }).waitFor();
    return staff;
  }

  clickButton(name, scope = this.page) {
    return scope.getByRole('button', { name, exact: true }).first().click();
  }

  followLink(name) {
    return this.page.getByRole('link', { name, exact: true }).first().click();
  }

  getCard(name) {
    return this.page.getByRole('region', { name, exact: true });
  }

  waitForText(text, scope = this.page) {
    return scope.getByText(text).first().waitFor();
  }

  /** Fills in the open dialog and confirms it. `true` ticks a checkbox, and `{option}` selects one. */
  async submitDialog(name, valuesByLabel = {}) {
    for (const [label, value] of Object.entries(valuesByLabel)) {
      const control = this.dialog.getByLabel(label);
      if (value === true) await control.check();
      else if (value.option) await control.selectOption(value.option);
      else await control.fill(value);
    }
    await this.clickButton(name, this.dialog);
  }

  async runAction(name, valuesByLabel) {
    await this.clickButton(name);
    await this.submitDialog(name, valuesByLabel);
  }

  /** Returns the text of the file that a button downloads. */
  async download(buttonName) {
    const [file] = await Promise.all([this.page.waitForEvent('download'), this.clickButton(buttonName)]);
    return readFileSync(await file.path(), 'utf8');
  }
}
