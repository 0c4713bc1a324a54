import { toHundredths } from '../../../../base/decimal.js';
import { getMsToReach } from '../../model/curve.js';
import { h } from '../../../../ui/dom.js';
import { drawPlane } from './plane-sprite.js';
import { COLOURS } from './palette.js';
import { Plot } from './plot.js';
import { drawSky } from './sky.js';
/** @import { CrashGame } from '../../model/crash-game.js' */

/** The multiplier at which the ground is gone and the sky is darkest. */
const MAX_ALTITUDE_MULTIPLIER = 25;

/** Draws the flight on a canvas. With reduced motion only the graph is animated. */
export class Scene {
  canvas = h('canvas', { 'aria-hidden': 'true' });

  #context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d', { alpha: false }));
  #reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');
  #size = { width: 0, height: 0 };
  #camera = { altitude: 0, distance: 0, speed: 0 };
  #drawnAt = 0;
  #phaseStartedAt = 0;
  #game;

  /** @param {CrashGame} game */
  constructor(game) {
    this.#game = game;
    game.round.on('phase', () => (this.#phaseStartedAt = performance.now()));
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      // A pixel ratio above 2 costs more and makes no visible difference.
      const pixelRatio = Math.min(2, devicePixelRatio);
      this.canvas.width = Math.round(contentRect.width * pixelRatio);
      this.canvas.height = Math.round(contentRect.height * pixelRatio);
      this.#context.scale(pixelRatio, pixelRatio);
      this.draw(performance.now());
    }).observe(this.canvas);
  }

  /** @param {number} now */
  draw(now) {
    if (this.#size.width < 200) return;
    const { round, session } = this.#game;
    const reducedMotion = this.#reducedMotion.matches;
    if (!reducedMotion) this.#moveCamera(now);
    drawSky(this.#context, this.#size, this.#camera);
    if (!session.rules || round.phase === 'paused') return;

    const growth = session.rules.growthPerSecond;
    const ended = round.phase === 'closed';
    const reachedMs = getMsToReach(growth, round.getHundredths(now));
    const plot = new Plot(
      this.#context,
      this.#size,
      growth,
      round.phase === 'flying' ? round.clock.elapsedMs(now) : reachedMs,
    );
    if (ended || round.phase === 'flying') {
      plot.drawAxes();
      plot.drawTrail(ended ? COLOURS.crash : COLOURS.trail);
      if (ended) plot.drawDot(plot.planePose, 6, COLOURS.crash);
      this.#drawBets(plot);
    }
    const pose = { ...plot.planePose, scale: Math.min(1.35, 0.55 + this.#size.width / 1300) };
    if (!reducedMotion) pose.angle += 0.05 * Math.sin(now / 420);
    if (!(ended && reducedMotion))
      drawPlane(this.#context, pose, ended ? (now - this.#phaseStartedAt) / 1000 : 0);
  }

  /** @param {Plot} plot */
  #drawBets(plot) {
    const { round, betStore } = this.#game;
    for (const { multiplier } of round.table?.latest ?? []) {
      if (multiplier) plot.drawCashOut(toHundredths(multiplier), false);
    }
    for (const { open, autoCashout, multiplier } of betStore.currentBets) {
      if (multiplier) plot.drawCashOut(toHundredths(multiplier), true);
      else if (open && autoCashout) plot.drawTarget(toHundredths(autoCashout));
    }
  }

  /** @param {number} now */
  #moveCamera(now) {
    const { round } = this.#game;
    const camera = this.#camera;
    const seconds = Math.min(0.1, Math.max(0, now - this.#drawnAt) / 1000);
    this.#drawnAt = now;
    const ease = 1 - Math.exp(-3 * seconds);
    const altitude = Math.min(
      1,
      Math.log(round.getHundredths(now) / 100) / Math.log(MAX_ALTITUDE_MULTIPLIER),
    );
    const moving = round.phase === 'flying' && !round.clock.isStalled(now);
    camera.altitude += (altitude - camera.altitude) * ease;
    camera.speed += ((moving ? 70 + 260 * altitude : 0) - camera.speed) * ease;
    camera.distance += camera.speed * seconds;
  }
}
