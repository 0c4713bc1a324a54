import { blendColours } from './palette.js';
/** @typedef {{width: number, height: number}} Size */

/** Gradient stops from the top: position, colour at altitude 0, colour at altitude 1. */
const BANDS = /** @type {[number, number[], number[]][]} */ ([
  [0, [12, 22, 48], [4, 6, 16]],
  [0.45, [27, 42, 84], [10, 12, 34]],
  [0.74, [84, 66, 112], [22, 20, 62]],
  [0.95, [214, 118, 98], [38, 48, 116]],
]);

/** Parallax layers from far to near. `height` is a fraction of the stage's height. */
const RIDGES = [
  { height: 0.2, speed: 0.25, colour: '#463a63' },
  { height: 0.145, speed: 0.55, colour: '#262a4c' },
  { height: 0.095, speed: 1, colour: '#121933' },
];

/**
 * Returns a pseudo-random value in [0, 1) that depends only on `seed`.
 * @param {number} seed
 */
const getNoise = (seed) => Math.abs(Math.sin(seed * 127.1 + 1.7) * 43758.5453) % 1;

const STARS = Array.from({ length: 90 }, (_, n) => ({
  x: getNoise(n),
  y: getNoise(n + 0.3),
  depth: getNoise(n + 0.6),
}));

/**
 * Draws the background: gradient, stars, sun and mountains, offset by the camera.
 * @param {CanvasRenderingContext2D} context
 * @param {Size} size
 * @param {{altitude: number, distance: number}} camera From 0 to 1, and in pixels.
 */
export function drawSky(context, { width, height }, { altitude, distance }) {
  const sky = context.createLinearGradient(0, 0, 0, height);
  for (const [position, low, high] of BANDS) sky.addColorStop(position, blendColours(low, high, altitude));
  context.fillStyle = sky;
  context.fillRect(0, 0, width, height);

  context.fillStyle = '#e8eeff';
  for (const star of STARS.slice(0, Math.ceil(width / 9))) {
    const drift = distance * 0.2 * star.depth;
    const y = (star.y * height + altitude * height * star.depth) % height;
    context.globalAlpha = (0.2 + 0.6 * star.depth) * Math.max(0, 1 - ((1 - altitude) * 1.7 * y) / height);
    const side = 1 + star.depth;
    context.fillRect(width - ((star.x * width + drift) % width), y, side, side);
  }
  context.globalAlpha = 1;

  context.fillStyle = '#ffc98c';
  context.beginPath();
  context.arc(width * 0.8, height * (0.87 + altitude * 0.6), height * 0.085, 0, 2 * Math.PI);
  context.fill();

  RIDGES.forEach((ridge, layer) => {
    const step = Math.max(34, height * (0.13 + 0.04 * layer));
    const shift = distance * ridge.speed;
    const base = height * (1 + altitude ** 2 * 0.25);
    context.beginPath();
    context.moveTo(0, height);
    for (let peak = Math.floor(shift / step); peak * step - shift < width + step; peak++) {
      const rise = 0.55 + 0.35 * getNoise(peak + layer * 0.37) + 0.16 * (peak % 2);
      context.lineTo(peak * step - shift, base - height * ridge.height * rise);
    }
    context.lineTo(width, height);
    context.fillStyle = ridge.colour;
    context.fill();
  });
}
