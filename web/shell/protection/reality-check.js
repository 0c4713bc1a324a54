import { describeError, t } from '../../text/texts.js';
import { openDialog } from '../../ui/dialog.js';
import { createButton, h, setText } from '../../ui/dom.js';
import { openProtectionDialog } from './dialog.js';
import { createSittingSummary } from './status.js';
/** @import { Session } from '../../net/session.js' */
/** @import { Banners } from '../banners.js' */
/** @import { SessionStatistics } from '../session-statistics.js' */

/** Shows a reality check when it is due and no bet is open, since it would cover the cash-out button. */
export class RealityCheck {
  /** @type {number | null} The due time of the check that was shown. Only a refused bet shows it again. */
  #shownDueAt = null;
  /** @type {ReturnType<typeof openDialog> | null} */
  #dialog = null;
  #session;
  #statistics;
  #banners;

  /** @param {Session} session @param {SessionStatistics} statistics @param {Banners} banners */
  constructor(session, statistics, banners) {
    this.#session = session;
    this.#statistics = statistics;
    this.#banners = banners;
    // Each `pong` emits `change`, so no timer is needed.
    session.on('change', () => this.#update());
    statistics.on('change', () => this.#update());
    session.on('betAccepted', () => this.#handleStake());
    session.on('seedBetPlayed', () => this.#handleStake());
    session.on('error', async ({ code }) => {
      if (code !== 'reality_check') return;
      if (!this.#isDue) await this.#refreshProtection();
      this.#shownDueAt = null;
      this.#update();
    });
  }

  get #dueAt() {
    return this.#session.account?.protection?.realityCheckAt ?? null;
  }

  get #isDue() {
    return this.#session.canBet && (this.#dueAt ?? Infinity) <= this.#session.connection.serverTime;
  }

  /** If this fails, the `reality_check` error of a later bet triggers the check. */
  #refreshProtection() {
    return this.#session.requestProtection('protection').catch(console.warn);
  }

  /** The first stake starts a sitting, and so sets the time of its first check. */
  #handleStake() {
    if (this.#session.account?.protection?.realityCheckMinutes && this.#dueAt === null)
      this.#refreshProtection();
  }

  #update() {
    const shouldShow = this.#isDue && this.#statistics.openBetKeys.length === 0;
    this.#banners.setBanner('reality', shouldShow && t('reality.due'), {
      action: createButton(t('reality.open'), () => this.#showDialog()),
    });
    if (!this.#isDue) this.#dialog?.close();
    if (shouldShow && this.#shownDueAt !== this.#dueAt) this.#showDialog();
  }

  async #showDialog() {
    const session = this.#session;
    this.#shownDueAt = this.#dueAt;
    await this.#refreshProtection();
    if (!this.#isDue || this.#dialog?.body.isConnected) return;
    const errorMessage = h('p', { class: 'error-message', role: 'alert' });
    const confirmCheck = () =>
      session
        .requestProtection('reality-check', { method: 'POST' })
        .catch((error) => setText(errorMessage, describeError(error)));
    this.#dialog = openDialog(
      t('reality.title'),
      h('p', {}, t('reality.question')),
      createSittingSummary(session),
      errorMessage,
      h(
        'div',
        { class: 'buttons' },
        createButton(t('reality.stop'), () => this.#dialog?.close()),
        createButton(t('protection.title.real'), () => openProtectionDialog(session)),
        createButton(t('reality.continue'), confirmCheck),
      ),
    );
  }
}
