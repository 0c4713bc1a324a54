import { t } from '../../../text/texts.js';
import { h } from '../../../ui/dom.js';
import { createTabs } from '../../../ui/tabs.js';
import { BetPanel } from './bet-panel.js';
import { attachSoundEffects } from './sound-effects.js';
import { OpenBetsBar } from './open-bets-bar.js';
import { createBetList, createTopWinsList } from './bet-lists.js';
import { createLiveTable } from './live-table.js';
import { renderFairnessIndicator } from './proof/fairness-indicator.js';
import { openRoundDialog } from './proof/round-dialog.js';
import { createRecentRounds } from './recent-rounds.js';
import { Stage } from './stage/stage.js';
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { GameView } from '../../../shell/game-tabs.js' */
/** @import { Shell } from '../../../shell/shell.js' */
/** @import { RoundVerifier } from '../verification/round-verifier.js' */

/**
 * Creates the Crash view and starts its render loop.
 * @param {CrashGame} game
 * @param {RoundVerifier} verifier
 * @param {Shell} shell
 * @returns {GameView}
 */
export function createCrashView(game, verifier, shell) {
  const openRound = (/** @type {number} */ round) => openRoundDialog(round, verifier);
  const stage = new Stage(game);
  const panels = game.slots.map((slot) => new BetPanel(game, slot, (text) => shell.announce(text)));

  const hotkeys = [
    { keys: ['1'], text: t('hotkey.first'), run: () => panels[0].press() },
    { keys: ['2'], text: t('hotkey.second'), run: () => panels[1].press() },
    {
      keys: ['C', ' '],
      text: t('hotkey.cashOut'),
      global: true,
      isUrgent: () => panels.some((panel) => panel.expectsCashOut),
      run: () => game.slots.forEach((slot) => slot.cashOut()),
    },
    {
      keys: ['S'],
      text: t('hotkey.stop'),
      global: true,
      run: () => game.slots.forEach((slot) => slot.stopBetting('player')),
    },
    { keys: ['R'], text: t('hotkey.read'), global: true, run: () => shell.announce(stage.describe()) },
  ];
  const openBetsBar = new OpenBetsBar(game, stage, panels);
  shell.banners.element.append(openBetsBar.element);
  renderFairnessIndicator(verifier, shell, openRound);
  const isVisible = () => !element.parentElement?.hidden;
  const isRelevant = () => isVisible() || game.slots.some((slot) => slot.isActive);
  attachSoundEffects(game, shell.sound, isRelevant);
  game.round.on('phase', () => isRelevant() && shell.announce(stage.describe()));

  requestAnimationFrame(function drawFrame() {
    requestAnimationFrame(drawFrame);
    const now = performance.now();
    if (!isVisible()) return openBetsBar.draw(now);
    stage.draw(now);
    for (const panel of panels) panel.draw(now);
  });

  const paginatedLists = [createBetList(game, openRound), createTopWinsList(game, openRound)];
  const lists = [{ title: t('table.live'), content: createLiveTable(game) }, ...paginatedLists];
  /** @type {HTMLElement} */
  const element = h(
    'div',
    { class: 'game' },
    h('h1', { class: 'visually-hidden' }, t('games.crash')),
    stage.element,
    h('div', { class: 'panels' }, ...panels.map((panel) => panel.element)),
    createRecentRounds(game.round, openRound),
    h(
      'section',
      { class: 'sidebar card', 'aria-label': t('table.label') },
      createTabs(t('table.label'), lists),
    ),
  );
  const steps = [t('help.bet'), t('help.climb'), t('help.cashOut')];
  function onShow() {
    openBetsBar.hide();
    for (const list of paginatedLists) list.refresh();
  }
  return { element, hotkeys, steps, onShow };
}
