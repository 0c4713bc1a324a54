// A picture of each game's result. The headline says the same in words, so each is one image to a screen reader.

import { t } from '../text/verify-texts.js';
import { h } from '../ui/dom.js';
import { createSvgElement } from '../ui/svg.js';
/** @import { Subject } from '../fair/inspect/report.js' */

const RED_POCKETS = new Set([1, 3, 5, 7, 9, 12, 14, 16, 18, 19, 21, 23, 25, 27, 30, 32, 34, 36]);
/** @type {Record<string, string>} */
const SUIT_SYMBOLS = { C: '♣', D: '♦', H: '♥', S: '♠' };

/** @param {number} length */
const listIndexes = (length) => Array.from({ length }, (_, index) => index);

/** @param {string} card As `TD`, which gives `10♦`. U+FE0E keeps a phone from drawing an emoji. */
export const formatCard = ([rank, suit]) => `${rank === 'T' ? '10' : rank}${SUIT_SYMBOLS[suit]}\ufe0e`;

/**
 * @param {number} position From 0 to 1.
 * @param {string[]} tickLabels Evenly spaced.
 * @param {[number, number]} [winningRange] From 0 to 1.
 */
function drawScale(position, tickLabels, winningRange) {
  const toX = (/** @type {number} */ fraction) => 20 + 280 * fraction;
  /** @param {string} className @param {number} from @param {number} to */
  const drawBar = (className, from, to) =>
    createSvgElement('rect', {
      class: className,
      x: toX(from),
      y: 20,
      width: toX(to) - toX(from),
      height: 8,
      rx: 4,
    });
  return createSvgElement(
    'svg',
    { viewBox: '0 0 320 52' },
    drawBar('track', 0, 1),
    ...(winningRange ? [drawBar('winning', ...winningRange)] : []),
    createSvgElement('path', { class: 'marked', d: `M${toX(position)} 18l-7-13h14z` }),
    ...tickLabels.map((label, index) =>
      createSvgElement('text', { x: toX(index / (tickLabels.length - 1)), y: 46 }, label),
    ),
  );
}

/** @param {number} roll @param {Subject} subject */
function drawRoll(roll, { target, direction }) {
  const labels = ['0', '25', '50', '75', '100'];
  if (target === undefined) return drawScale(roll / 100, labels);
  return drawScale(roll / 100, labels, direction === 'over' ? [target / 100, 1] : [0, target / 100]);
}

/** A logarithmic scale, to at least 1,000×. @param {number} multiplier */
function drawMultiplier(multiplier) {
  const magnitude = Math.log10(Math.max(1, multiplier));
  const decades = Math.max(3, Math.ceil(magnitude));
  const compact = new Intl.NumberFormat('en', { notation: 'compact' });
  const step = Math.ceil(decades / 5);
  const labels = listIndexes(decades + 1).map((decade) =>
    decade % step ? '' : `${compact.format(10 ** decade)}×`,
  );
  return drawScale(magnitude / decades, labels);
}

/** @param {string} className @param {number} first @param {number} count @param {number[]} marked */
const drawGrid = (className, first, count, marked) =>
  h(
    'div',
    { class: `number-grid ${className}` },
    ...listIndexes(count).map((index) =>
      h('span', { class: marked.includes(first + index) && 'marked' }, String(first + index)),
    ),
  );

/** @param {number} pocket */
function drawRouletteTable(pocket) {
  const grid = drawGrid('roulette', 0, 37, [pocket]);
  for (const red of RED_POCKETS) grid.children[red].classList.add('red');
  return grid;
}

/** @param {number} segment @param {number} segmentCount */
function drawWheel(segment, segmentCount) {
  /** @param {number} turns In segments. @param {number} radius */
  const toPoint = (turns, radius) => {
    const angle = (2 * Math.PI * turns) / segmentCount;
    return `${radius * Math.sin(angle)} ${-radius * Math.cos(angle)}`;
  };
  const segments = listIndexes(segmentCount).map((index) =>
    createSvgElement('path', {
      class: index === segment ? 'segment marked' : 'segment',
      d: `M${toPoint(index, 78)}A78 78 0 0 1 ${toPoint(index + 1, 78)}L${toPoint(index + 1, 48)}A48 48 0 0 0 ${toPoint(index, 48)}z`,
    }),
  );
  return createSvgElement('svg', { viewBox: '-160 -80 320 160' }, ...segments);
}

/** @param {{path: number[], bucket: number}} drop */
function drawPlinko({ path, bucket }) {
  const pitch = 300 / (path.length + 1);
  /** @param {number} row @param {number} column */
  const locate = (row, column) => ({ x: 160 + (column - row / 2) * pitch, y: 8 + (row * 170) / path.length });
  const pegs = listIndexes(path.length).flatMap((row) =>
    listIndexes(row + 1).map((column) => {
      const { x, y } = locate(row, column);
      return createSvgElement('circle', { class: 'peg', cx: x, cy: y, r: 2 });
    }),
  );
  let column = 0;
  const points = [0, ...path].map((turn, row) => locate(row, (column += turn)));
  const buckets = listIndexes(path.length + 1).flatMap((index) => {
    const { x, y } = locate(path.length, index);
    const className = index === bucket ? 'marked' : 'track';
    return [
      createSvgElement('rect', {
        class: className,
        x: x - pitch / 2 + 1,
        y,
        width: pitch - 2,
        height: 8,
        rx: 2,
      }),
      createSvgElement('text', { x, y: y + 21 }, String(index)),
    ];
  });
  const route = createSvgElement('polyline', { points: points.map(({ x, y }) => `${x},${y}`).join(' ') });
  return createSvgElement('svg', { viewBox: '0 0 320 204' }, ...pegs, route, ...buckets);
}

/** @param {string[]} cards */
const drawCards = (cards) =>
  h(
    'div',
    { class: 'playing-cards', tabindex: 0 },
    ...cards.map((card) => h('span', { class: /[DH]$/.test(card) && 'red' }, formatCard(card))),
  );

/** @type {Record<string, (result: any, subject: Subject) => Element>} */
const DRAW_BY_GAME = {
  dice: drawRoll,
  limbo: drawMultiplier,
  crash: drawMultiplier,
  roulette: drawRouletteTable,
  wheel: (segment, { parameter = 0 }) => drawWheel(segment, parameter),
  plinko: drawPlinko,
  mines: (tiles) => drawGrid('mines', 0, 25, tiles),
  keno: (numbers) => drawGrid('keno', 1, 40, numbers),
  blackjack: drawCards,
  hilo: drawCards,
};

/** @param {unknown} result @param {Subject} subject @param {string} description */
export function createPicture(result, subject, description) {
  const label = t('result.picture', { description });
  return h(
    'div',
    { class: 'picture', role: 'img', 'aria-label': label },
    DRAW_BY_GAME[subject.game](result, subject),
  );
}
