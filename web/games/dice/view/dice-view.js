import { toHundredths } from '../../../base/decimal.js';
import { createSeedPairView } from '../../../seed-pair/view/seed-pair-view.js';
import { t } from '../../../text/dice-texts.js';
import { loadStylesheet } from '../../../ui/dom.js';
import { Board } from './board.js';
import { DiceControls } from './controls.js';
import { describeCondition, formatRoll } from './format.js';

/** @type {import('../../../seed-pair/model/definition.js').GameDefinition} */
const DICE = {
  name: 'dice',
  title: t('games.dice'),
  requestType: 'diceBet',
  formatParameters: ({ target, over }) => `target=${toHundredths(target)} side=${over ? 'over' : 'under'}`,
  describeWager: describeCondition,
  formatResult: formatRoll,
};

/** @type {import('../../../shell/game-tabs.js').ViewModule['createView']} */
export async function createView(page) {
  await loadStylesheet('css/dice.css');
  return createSeedPairView(page, DICE, (game) => {
    /** @type {Board} */
    const board = new Board((target) => controls.setTarget(target));
    const controls = new DiceControls(game, board, (text) => page.shell.announce(text));
    game.on('change', () => board.setPauseReason(game.pauseReason));
    board.setPauseReason(game.pauseReason);
    return {
      stage: board.element,
      controls: controls.element,
      showRoll: (roll) => board.showRoll(roll, page.session.getCurrencyFormat()),
      hotkeys: [
        { keys: ['D'], text: t('hotkey.roll'), run: () => controls.roll() },
        { keys: ['U'], text: t('hotkey.under'), run: () => controls.setSide(false) },
        { keys: ['O'], text: t('hotkey.over'), run: () => controls.setSide(true) },
      ],
      steps: [t('help.dice.aim'), t('help.dice.roll')],
    };
  });
}
