import { h } from '../ui/dom.js';
import { createSvgElement } from '../ui/svg.js';

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [400, 190, 52, 14, 10, 26];
const AXIS_FORMAT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });

/** @typedef {{value: number, tooltip: string, band?: [number, number, number], isOutlier?: boolean}} Point */

/** Round values that span `values`. @param {number[]} values */
function chooseTicks(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const minStep = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= minStep) ?? 10);
  const first = Math.floor(low / step);
  return Array.from(
    { length: Math.max(2, Math.ceil(high / step) - first + 1) },
    (_, index) => (first + index) * step,
  );
}

/**
 * Bars from zero or, for points with a band (low, expected, high), dots against it.
 * @param {string} title
 * @param {{label: string, point?: Point}[]} periods Evenly spaced; some have no bets.
 * @param {string} className A class for the marks.
 * @param {string} [unit]
 */
export function createChart(title, periods, className, unit = '') {
  const ticks = chooseTicks(
    periods.flatMap(({ point }) => (point ? [point.value, ...(point.band ?? [0])] : [])),
  );
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const pitch = (WIDTH - LEFT - RIGHT) / periods.length;
  const toY = (/** @type {number} */ value) =>
    TOP + ((high - value) / (high - low)) * (HEIGHT - TOP - BOTTOM);
  const toX = (/** @type {number} */ index) => LEFT + (index + 0.5) * pitch;
  const width = Math.min(pitch * 0.72, 28);
  /** @param {number} index @param {number} from @param {number} to @param {string} name */
  const drawBar = (index, from, to, name) =>
    createSvgElement('rect', {
      class: name,
      x: toX(index) - width / 2,
      y: toY(Math.max(from, to)),
      width,
      height: Math.max(1, Math.abs(toY(from) - toY(to))),
      rx: 1.5,
    });
  const gridLines = ticks.flatMap((tick) => [
    createSvgElement('line', { x1: LEFT, x2: WIDTH - RIGHT, y1: toY(tick), y2: toY(tick) }),
    createSvgElement(
      'text',
      { x: LEFT - 8, y: toY(tick) + 4, 'text-anchor': 'end' },
      AXIS_FORMAT.format(tick) + unit,
    ),
  ]);
  const labelInterval = Math.ceil(periods.length / 4);
  const labels = periods.flatMap(({ label }, index) =>
    index % labelInterval
      ? []
      : createSvgElement('text', { x: toX(index), y: HEIGHT - 6, 'text-anchor': 'middle' }, label),
  );
  const marks = periods.flatMap(({ point }, index) => {
    if (!point) return [];
    const { value, band, tooltip, isOutlier } = point;
    const dot = {
      class: isOutlier ? 'danger' : className,
      cx: toX(index),
      cy: toY(value),
      r: isOutlier ? 4 : 2.75,
    };
    const shapes = band
      ? [
          drawBar(index, band[0], band[2], 'band'),
          drawBar(index, band[1], band[1], 'expected'),
          createSvgElement('circle', dot),
        ]
      : [drawBar(index, 0, value, value < 0 ? 'danger' : className)];
    return createSvgElement('g', {}, createSvgElement('title', {}, tooltip), ...shapes);
  });
  const image = createSvgElement(
    'svg',
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': title },
    ...gridLines,
    ...labels,
    ...marks,
  );
  return h('figure', { class: 'chart card' }, h('figcaption', {}, title), image);
}
