import { CrashGame } from '../games/crash/model/crash-game.js';
import { RoundVerifier } from '../games/crash/verification/round-verifier.js';
import { createCrashView } from '../games/crash/view/crash-view.js';
import { Session } from '../net/session.js';
import { renderGameTabs } from '../shell/game-tabs.js';
import { Shell } from '../shell/shell.js';
import { t } from '../text/texts.js';
import { FairnessMonitor } from '../verification/fairness-monitor.js';

/** The seed-pair games, in the order of their tabs. */
const SEED_PAIR_GAMES = [
  // Each view is imported when its tab is first shown, which keeps the first load small.
  { title: t('games.dice'), importView: () => import('../games/dice/view/dice-view.js') },
];

const session = new Session();
const shell = new Shell(session);
const game = new CrashGame(session, shell.statistics);
const monitor = new FairnessMonitor();
const verifier = new RoundVerifier(session, monitor);
monitor.on('failure', () => game.slots.forEach((slot) => slot.stopBetting('checkFailed')));
renderGameTabs({ session, monitor, shell }, createCrashView(game, verifier, shell), SEED_PAIR_GAMES);
session.start();
