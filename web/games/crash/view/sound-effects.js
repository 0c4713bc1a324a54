import { BET_PLACED_TONES, WIN_TONES } from '../../../ui/sound.js';
/** @import { CrashGame } from '../model/crash-game.js' */
/** @import { SoundPlayer } from '../../../ui/sound.js' */

/**
 * Plays the round's sounds only while `isRelevant` returns true, and the player's own always.
 * @param {CrashGame} game
 * @param {SoundPlayer} sound
 * @param {() => boolean} isRelevant
 */
export function attachSoundEffects({ session, betStore }, sound, isRelevant) {
  session.on('betAccepted', () => sound.play(BET_PLACED_TONES));
  session.on('started', () => isRelevant() && sound.play([{ from: 200, to: 620, seconds: 0.5 }]));
  session.on(
    'closed',
    () => isRelevant() && sound.play([{ from: 240, to: 50, seconds: 0.5, wave: 'triangle' }]),
  );
  betStore.on('ended', ({ stake, payout }) => payout > stake && sound.play(WIN_TONES));
}
