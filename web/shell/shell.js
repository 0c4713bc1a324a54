import { formatDuration } from '../text/format.js';
import { describeError, t } from '../text/texts.js';
import {
  createButton,
  createDescriptionList,
  setChildren,
  h,
  createIconButton,
  createLinkButton,
  setAttribute,
  setText,
  createNewTabLink,
} from '../ui/dom.js';
import { createIcon } from '../ui/icons.js';
import { SoundPlayer } from '../ui/sound.js';
import { openAccountDialog, requestRefill } from './account-dialog.js';
import { Banners } from './banners.js';
import { createPageHeader } from './page-layout.js';
import { openProtectionDialog } from './protection/dialog.js';
import { RealityCheck } from './protection/reality-check.js';
import { describeRestriction } from './protection/status.js';
import { SessionStatistics } from './session-statistics.js';
/** @import { Session } from '../net/session.js' */
/** @import { Child } from '../ui/dom.js' */

const SLOW_LATENCY_MS = 150;
const POOR_LATENCY_MS = 400;

/** The parts of the page that all games share: balance, connection status, banners and statistics. */
export class Shell {
  sound = new SoundPlayer();
  statistics;
  /** A game's own buttons in the top bar. */
  tools = h('div', { class: 'tools' });
  /** The footer's links. */
  links = h(
    'nav',
    {},
    createNewTabLink('rules', t('nav.rules')),
    createNewTabLink('verify', t('nav.verify')),
  );
  /** The container of the games' views. */
  main = h('main');
  banners = new Banners();

  #session;

  #liveRegion = h('div', { class: 'visually-hidden', role: 'status' });
  #balance = h('strong', { class: 'balance' });
  #name = h('bdi');
  #accountButton = h('button', { type: 'button', class: 'account', hidden: true, title: t('account.title') });
  #soundButton = createIconButton('soundOff', t('shell.sound'), () => this.toggleSound());
  #protectionButton = createLinkButton('', () => openProtectionDialog(this.#session));
  #netPosition = h('span', { class: 'net' });
  #timePlayed = h('span');
  #latency = h('span', { class: 'latency' });

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.statistics = new SessionStatistics(session);
    this.#accountButton.append(h('span', {}, this.#name, this.#balance), createIcon('person'));
    this.#accountButton.addEventListener('click', () => openAccountDialog(session));
    /** @type {[string, Child][]} */
    const entries = [
      [t('shell.net'), this.#netPosition],
      [t('shell.played'), this.#timePlayed],
      [t('shell.latency'), this.#latency],
    ];
    this.links.prepend(this.#protectionButton);
    document.body.append(
      createPageHeader(t('brand'), this.tools, this.#soundButton, this.#accountButton),
      this.banners.element,
      this.main,
      h('footer', { class: 'statusbar' }, createDescriptionList(entries, 'session-statistics'), this.links),
      this.#liveRegion,
    );
    session.on('change', () => this.#render());
    this.statistics.on('change', () => this.#render());
    new RealityCheck(session, this.statistics, this.banners);
    setInterval(() => this.#renderTime(), 1000);
    this.#render();
    this.#renderSound();
  }

  toggleSound() {
    this.sound.toggle();
    this.#renderSound();
  }

  /** @param {string} text Read out by a screen reader. */
  announce(text) {
    setChildren(this.#liveRegion, h('p', {}, text));
  }

  #render() {
    const session = this.#session;
    const { account, connection, signInError } = session;
    const currencyFormat = session.getCurrencyFormat();
    this.#accountButton.hidden = this.#protectionButton.hidden = !account;
    setText(this.#protectionButton, t(`protection.title.${session.mode}`));
    setText(this.#name, account?.name ?? t(session.mode === 'play' ? 'account.guest' : 'account.player'));
    setText(
      this.#balance,
      account?.balance == null ? t('account.noBalance') : currencyFormat.formatWithCode(account.balance),
    );
    setAttribute(this.#balance, 'data-long', (this.#balance.textContent?.length ?? 0) > 15);
    setText(
      this.#netPosition,
      account ? `${currencyFormat.formatSigned(this.statistics.netPosition)} ${currencyFormat.code}` : '–',
    );
    this.#netPosition.dataset.sign = String(account ? Math.sign(this.statistics.netPosition) : 0);
    this.#renderTime();
    this.#renderLatency();
    this.banners.setBanner(
      'offline',
      !connection.online && connection.failureCount > 0 && t('shell.offline'),
      {
        kind: 'floating',
      },
    );
    this.banners.setBanner('watching', signInError !== null && t('shell.watching', { reason: signInError }), {
      action: session.evicted ? createButton(t('shell.playHere'), () => session.signInAgain()) : undefined,
    });
    // A new banner would move the button of an open bet.
    if (this.statistics.openBetKeys.length === 0)
      this.banners.setBanner('restriction', describeRestriction(session));
    this.#renderRefillBanner();
  }

  #renderRefillBanner() {
    const session = this.#session;
    const minStake = session.limits?.minStake ?? 0;
    const isOutOfMoney =
      (session.account?.balance ?? Infinity) < minStake && this.statistics.openBetKeys.length === 0;
    const action = createButton(t('account.refill'), () =>
      requestRefill(session).catch((error) =>
        action.previousElementSibling?.replaceChildren(describeError(error)),
      ),
    );
    this.banners.setBanner('refill', session.mode === 'play' && isOutOfMoney && t('shell.outOfMoney'), {
      action,
    });
  }

  #renderTime() {
    setText(this.#timePlayed, this.#session.account ? formatDuration(this.statistics.playedMs) : '–');
  }

  #renderLatency() {
    const { latencyMs, online } = this.#session.connection;
    const bars =
      latencyMs === null ? 0 : 1 + Number(latencyMs < POOR_LATENCY_MS) + Number(latencyMs < SLOW_LATENCY_MS);
    this.#latency.dataset.bars = String(bars);
    setText(
      this.#latency,
      latencyMs === null
        ? t(online ? 'shell.measuring' : 'shell.disconnected')
        : t('shell.ms', { ms: latencyMs }),
    );
  }

  #renderSound() {
    setChildren(this.#soundButton, createIcon(this.sound.enabled ? 'soundOn' : 'soundOff'));
    this.#soundButton.setAttribute('aria-pressed', String(this.sound.enabled));
  }
}
