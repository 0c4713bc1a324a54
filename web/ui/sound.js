import { localStore } from '../base/storage.js';

/** @typedef {{from: number, to?: number, at?: number, seconds: number, wave?: OscillatorType}} Tone Pitches in Hz. */

/** @type {Tone[]} */
export const BET_PLACED_TONES = [{ from: 520, seconds: 0.09, wave: 'triangle' }];
export const WIN_TONES = [659, 880, 1319].map((from, note) => ({ from, at: note * 0.07, seconds: 0.25 }));

/** Synthesises the sounds, so there are no files to download. Disabled by default. */
export class SoundPlayer {
  enabled = localStore.get('sound', Boolean(false));
  /** @type {AudioContext | null} */
  #audio = null;

  toggle() {
    this.enabled = !this.enabled;
    localStore.set('sound', this.enabled);
    this.play([{ from: 660, seconds: 0.1 }]);
  }

  /** @param {Tone[]} tones */
  play(tones) {
    // Before the first user gesture, a browser would queue the tones and then play them all at once.
    if (!this.enabled || navigator.userActivation?.hasBeenActive === false) return;
    const audio = (this.#audio ??= new AudioContext());
    audio.resume();
    for (const { from, to = from, at = 0, seconds, wave = 'sine' } of tones) {
      const [start, end] = [audio.currentTime + at, audio.currentTime + at + seconds];
      const oscillator = new OscillatorNode(audio, { type: wave });
      const gainNode = new GainNode(audio, { gain: 0 });
      oscillator.frequency.setValueAtTime(from, start).exponentialRampToValueAtTime(to, end);
      gainNode.gain.setValueAtTime(0, start).linearRampToValueAtTime(0.12, start + 0.01);
      gainNode.gain.exponentialRampToValueAtTime(0.001, end);
      oscillator.connect(gainNode).connect(audio.destination);
      oscillator.start(start);
      oscillator.stop(end);
    }
  }
}
