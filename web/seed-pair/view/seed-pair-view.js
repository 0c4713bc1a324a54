import { localStore } from '../../base/storage.js';
import { t } from '../../text/seed-pair-texts.js';
import { h, loadStylesheet } from '../../ui/dom.js';
import { BET_PLACED_TONES, WIN_TONES } from '../../ui/sound.js';
import { createTabs } from '../../ui/tabs.js';
import { SeedPairGame, LAST_ROTATION_KEY } from '../model/seed-pair-game.js';
import { SeedPairVerifier } from '../verification/seed-pair-verifier.js';
import { describeRollOutcome } from './format.js';
import { createRollList, createSeedList, createRecentRolls } from './history.js';
import { openRollDialog, openSeedDialog } from './proof-dialogs.js';
import { createSeedCard } from './seed-card.js';
/** @import { Roll } from '../../net/protocol.js' */
/** @import { Session } from '../../net/session.js' */
/** @import { GameView } from '../../shell/game-tabs.js' */
/** @import { Shell } from '../../shell/shell.js' */
/** @import { FairnessMonitor } from '../../verification/fairness-monitor.js' */
/** @import { GameDefinition } from '../model/definition.js' */

/** Each `account` message triggers a refresh, and a bot on another socket can cause many. */
const REFRESH_THROTTLE_MS = 1000;

/** @type {Promise<unknown> | undefined} */
let stylesheet;

/**
 * The parts of a view that a game creates itself. `stage` has the class `stage`, and `controls` the class `panels`.
 * @typedef {Pick<GameView, 'hotkeys' | 'steps'> &
 *   {stage: HTMLElement, controls: HTMLElement, showRoll: (roll: any) => void}} GameParts
 */

/**
 * Creates a seed-pair game's model, verifier and view: all but what `createParts` returns.
 * @param {{session: Session, monitor: FairnessMonitor, shell: Shell}} page
 * @param {GameDefinition} definition
 * @param {(game: SeedPairGame) => GameParts} createParts
 * @returns {Promise<GameView>}
 */
export async function createSeedPairView({ session, monitor, shell }, definition, createParts) {
  await (stylesheet ??= loadStylesheet('css/seed-pair.css'));
  const { title, formatResult } = definition;
  const game = new SeedPairGame(definition, session, shell.statistics);
  const verifier = new SeedPairVerifier(game, monitor);
  const openRoll = (/** @type {Roll} */ roll) => openRollDialog(roll, game, verifier);
  const openSeed = (/** @type {string} */ commitment) => openSeedDialog(commitment, verifier);
  const { stage, controls, showRoll, hotkeys, steps } = createParts(game);

  game.on('rollRecovered', ({ roll }) => showRoll(roll));
  game.on('rolled', ({ roll }) => {
    showRoll(roll);
    shell.sound.play(roll.payout > 0 ? WIN_TONES : BET_PLACED_TONES);
    shell.announce(
      `${t('rolls.rolled', { result: formatResult(roll.record.result) })} ${describeRollOutcome(roll, session.getCurrencyFormat())}`,
    );
  });

  const lists = createTabs(t('rolls.history', { game: title }), [
    createRollList(game, openRoll),
    createSeedList(game, openSeed),
  ]);
  const disabledNote = h('p', { class: 'empty card disabled-note' }, t('rolls.off', { game: title }));
  const element = h(
    'div',
    { class: `game seed-pair-game ${definition.name}` },
    h('h1', { class: 'visually-hidden' }, title),
    disabledNote,
    stage,
    controls,
    createSeedCard(game, verifier, openSeed),
    createRecentRolls(game, openRoll),
    h('section', { class: 'sidebar card', 'aria-label': t('rolls.history', { game: title }) }, lists),
  );

  function renderAvailability() {
    const { dice: isEnabled } = session.policy;
    element.classList.toggle('off', !isEnabled);
    stage.hidden = controls.hidden = !isEnabled;
    disabledNote.hidden = isEnabled;
  }
  session.on('hello', renderAvailability);
  renderAvailability();

  const refresh = () => element.offsetParent && game.refresh();
  let refreshTimer = 0;
  session.on('welcome', refresh);
  localStore.addChangeListener(LAST_ROTATION_KEY, refresh);
  session.on('account', () => {
    refreshTimer ||= setTimeout(() => {
      refreshTimer = 0;
      refresh();
    }, REFRESH_THROTTLE_MS);
  });

  return { element, hotkeys, steps: [...steps, t('seeds.help')], onShow: refresh };
}
