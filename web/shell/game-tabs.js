import { sessionStore } from '../base/storage.js';
import { t } from '../text/texts.js';
import { setChildren, h, createIconButton, createLinkButton } from '../ui/dom.js';
import { createTabList } from '../ui/tabs.js';
import { listenForHotkeys, openHelpDialog } from './hotkeys.js';
/** @import { Session } from '../net/session.js' */
/** @import { FairnessMonitor } from '../verification/fairness-monitor.js' */
/** @import { Hotkey } from './hotkeys.js' */
/** @import { Shell } from './shell.js' */

/**
 * A game's part of the page. `steps` are its instructions in the help dialog.
 * @typedef {{element: HTMLElement, hotkeys: Hotkey[], steps: string[], onShow?: () => void}} GameView
 * @typedef {{session: Session, monitor: FairnessMonitor, shell: Shell}} PageContext
 * @typedef {{createView: (page: PageContext) => Promise<GameView>}} ViewModule
 * @typedef {{title: string, importView: () => Promise<ViewModule>}} LazyGame
 * @typedef {{title: string, panel: HTMLElement, view: GameView | null, onShow?: () => void}} GameTab
 */

/** Returns a tab that loads its view when it is first shown. @param {PageContext} page @param {LazyGame} game */
function createLazyTab(page, { title, importView }) {
  const panel = h('div', {}, h('p', { class: 'empty' }, t('table.loading')));
  /** @type {Promise<void> | null} */
  let loading = null;
  /** @type {GameTab} */
  const tab = { title, panel, view: null, onShow };

  function onShow() {
    tab.view?.onShow?.();
    loading ??= importView()
      .then(({ createView }) => createView(page))
      .then(
        (view) => {
          setChildren(panel, (tab.view = view).element);
          view.onShow?.();
        },
        (error) => {
          console.warn(error);
          setChildren(panel, h('p', { class: 'empty', role: 'alert' }, t('games.unloaded', { game: title })));
        },
      );
  }
  return tab;
}

/**
 * Adds a tab for each game, and the help and hotkeys of the visible one.
 * @param {PageContext} page
 * @param {GameView} crash
 * @param {LazyGame[]} seedPairGames
 */
export function renderGameTabs(page, crash, seedPairGames) {
  const { session, shell } = page;
  /** @type {GameTab[]} */
  const tabs = [
    { title: t('games.crash'), panel: h('div', {}, crash.element), view: crash, onShow: crash.onShow },
    ...seedPairGames.map((game) => createLazyTab(page, game)),
  ];
  const getVisibleIndex = () => tabs.findIndex(({ panel }) => !panel.hidden);

  let indexToRestore = sessionStore.get('gameTab', 0);
  const { list, select } = createTabList(t('games.label'), tabs);
  list.hidden = true;
  addEventListener('pagehide', () => sessionStore.set('gameTab', getVisibleIndex()));
  /** With seed-pair games off, the tabs stay for an account that has seeds to reveal or download. */
  let seeds = { owner: '', any: false };
  function updateTabs() {
    list.hidden = !session.policy.dice && !seeds.any;
    if (list.hidden) select(0);
    else if (indexToRestore > 0 && indexToRestore < tabs.length) select(indexToRestore);
    indexToRestore = 0;
  }
  async function checkForSeeds() {
    const owner = session.accountKey;
    if (session.policy.dice || owner === seeds.owner) return;
    seeds = { owner, any: (await session.fetchPage('api/me/dice/seeds', 1, null)).seeds.length > 0 };
    updateTabs();
  }
  session.on('hello', ({ dice: isDiceEnabled }) => {
    if (isDiceEnabled) seeds = { owner: '', any: false };
    updateTabs();
  });
  session.on('welcome', () => void checkForSeeds().catch(console.warn));

  const getVisibleView = () => tabs[getVisibleIndex()].view;
  /** @returns {Hotkey[]} */
  const getHotkeys = () => [
    ...(getVisibleView()?.hotkeys ?? []),
    ...(getVisibleView() === crash ? [] : crash.hotkeys.filter((hotkey) => hotkey.global)),
    { keys: ['M'], text: t('hotkey.sound'), run: () => shell.toggleSound() },
    { keys: ['?'], text: t('help.title'), run: showHelp },
  ];
  const showHelp = () => openHelpDialog(getVisibleView()?.steps ?? [], getHotkeys());
  listenForHotkeys(getHotkeys);
  shell.tools.append(createIconButton('help', t('help.title'), showHelp));
  shell.links.prepend(createLinkButton(t('help.title'), showHelp));
  shell.tools.before(h('div', { class: 'games' }, list));
  shell.main.append(...tabs.map(({ panel }) => panel));
}
