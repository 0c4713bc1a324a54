import { getMsToReach } from '../../model/curve.js';
import { formatMultiplier, formatNumber } from '../../../../text/format.js';
import { t } from '../../../../text/texts.js';
import { COLOURS, LABEL_FONT } from './palette.js';
/** @import { Size } from './sky.js' */

const SEGMENTS = 64;
const LABEL_HEIGHT = 13;

/**
 * Returns the first of 1, 2, 5, 10, 20… that is at least `minimum`.
 * @param {number} minimum
 */
function getAxisStep(minimum) {
  const unit = 10 ** Math.floor(Math.log10(minimum));
  return unit * ([1, 2, 5].find((factor) => factor * unit >= minimum) ?? 10);
}

/** The graph of one frame. Its axes are scaled to keep the plane in view. */
export class Plot {
  /** @type {{left: number, right: number, y: number}[]} */
  #labelBoxes = [];

  /** @param {CanvasRenderingContext2D} context @param {Size} size @param {number} growth @param {number} elapsedMs */
  constructor(context, { width, height }, growth, elapsedMs) {
    this.context = context;
    this.growth = growth;
    this.elapsedMs = elapsedMs;
    this.left = width < 500 ? 28 : 44;
    this.right = width - 12;
    this.top = 12;
    this.bottom = height - 30;
    // A smooth maximum, so that the axes start to scale without a discontinuity.
    const softMax = (/** @type {number} */ a, /** @type {number} */ b) => (a ** 4 + b ** 4) ** 0.25;
    this.spanMs = softMax(getMsToReach(growth, 180), elapsedMs / (1 - 92 / (this.right - this.left)));
    this.spanGain = softMax(0.9, this.#getGainAt(elapsedMs) / 0.8);
    context.font = LABEL_FONT;
    context.textBaseline = 'middle';
    context.lineCap = 'round';
  }

  /** The plane's position and angle. */
  get planePose() {
    const [previous, current] = [
      this.#getPointAt(this.elapsedMs - this.spanMs / 100),
      this.#getPointAt(this.elapsedMs),
    ];
    return { ...current, angle: Math.atan2(current.y - previous.y, current.x - previous.x) };
  }

  drawAxes() {
    const { context, left, right, top, bottom } = this;
    const gainStep = getAxisStep((this.spanGain * 44) / (bottom - top));
    // Steps of 2 and more fall on round multipliers, not on round gains.
    for (let gain = gainStep > 1 ? gainStep - 1 : gainStep; gain < this.spanGain * 0.97; gain += gainStep) {
      const y = Math.round(this.#toY(gain));
      context.fillStyle = COLOURS.grid;
      context.fillRect(left, y, right - left, 1);
      this.#drawLabel(`${formatNumber(1 + gain)}×`, right, y - 8, 'right', COLOURS.label);
    }
    const msStep = getAxisStep((this.spanMs * 70) / (right - left));
    for (let ms = msStep; ms < this.spanMs * 0.97; ms += msStep) {
      this.#drawLabel(
        t('stage.seconds', { seconds: formatNumber(ms / 1000) }),
        this.#toX(ms),
        bottom + 16,
        'center',
        COLOURS.label,
      );
    }
  }

  /** @param {string} colour As #rrggbb. */
  drawTrail(colour) {
    const { context, planePose } = this;
    const trail = new Path2D();
    for (let segment = 0; segment <= SEGMENTS; segment++) {
      const { x, y } = this.#getPointAt((this.elapsedMs * segment) / SEGMENTS);
      trail.lineTo(x, y);
    }
    const area = new Path2D(trail);
    area.lineTo(planePose.x, this.bottom);
    const gradient = context.createLinearGradient(0, planePose.y, 0, this.bottom + 1);
    gradient.addColorStop(0, `${colour}50`);
    gradient.addColorStop(1, `${colour}08`);
    context.fillStyle = gradient;
    context.fill(area);
    for (const [lineWidth, alpha] of /** @type {const} */ ([
      [10, '26'],
      [3.5, 'ff'],
    ])) {
      context.lineWidth = lineWidth;
      context.strokeStyle = colour + alpha;
      context.stroke(trail);
    }
  }

  /**
   * Draws a dashed line at an auto cash-out target.
   * @param {number} hundredths
   */
  drawTarget(hundredths) {
    const { context } = this;
    const y = Math.round(this.#toY(hundredths / 100 - 1));
    if (y < this.top + 30) return;
    context.fillStyle = `${COLOURS.win}80`;
    for (let x = this.left; x < this.right; x += 10) context.fillRect(x, y, 4, 1);
    this.#drawLabel(formatMultiplier(hundredths), this.right - 44, y - 8, 'right', COLOURS.win);
  }

  /**
   * Draws a cash-out on the curve. The player's own is larger and has a label.
   * @param {number} hundredths
   * @param {boolean} isOwn
   */
  drawCashOut(hundredths, isOwn) {
    const { x, y } = this.#getPointAt(Math.min(this.elapsedMs, getMsToReach(this.growth, hundredths)));
    this.drawDot({ x, y }, isOwn ? 6 : 3.5, isOwn ? COLOURS.win : '#ffffff');
    if (isOwn) this.#drawLabel(formatMultiplier(hundredths), x, y - 16, 'center', COLOURS.win);
  }

  /** @param {{x: number, y: number}} centre @param {number} radius @param {string} colour */
  drawDot({ x, y }, radius, colour) {
    const { context } = this;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fillStyle = colour;
    context.fill();
    context.lineWidth = 1.5;
    context.strokeStyle = COLOURS.night;
    context.stroke();
  }

  /** @param {string} text @param {number} x @param {number} y @param {'center' | 'right'} align @param {string} colour */
  #drawLabel(text, x, y, align, colour) {
    const { width } = this.context.measureText(text);
    const left = x - (align === 'center' ? width / 2 : width);
    // Two targets or cash-outs can be close together, so a label moves up past those already drawn.
    for (const box of this.#labelBoxes.toSorted((a, b) => b.y - a.y))
      if (left < box.right && box.left < left + width && Math.abs(box.y - y) < LABEL_HEIGHT)
        y = box.y - LABEL_HEIGHT;
    this.#labelBoxes.push({ left, right: left + width, y });
    this.context.textAlign = align;
    this.context.fillStyle = colour;
    this.context.fillText(text, x, y);
  }

  /**
   * Returns the multiplier minus one, unrounded so that the curve is smooth.
   * @param {number} ms
   */
  #getGainAt(ms) {
    return Math.expm1((this.growth * ms) / 1000);
  }

  /** @param {number} ms */
  #getPointAt(ms) {
    return { x: this.#toX(ms), y: this.#toY(this.#getGainAt(ms)) };
  }

  /** @param {number} ms */
  #toX(ms) {
    return this.left + ((this.right - this.left) * ms) / this.spanMs;
  }

  /** @param {number} gain */
  #toY(gain) {
    return this.bottom - ((this.bottom - this.top) * gain) / this.spanGain;
  }
}
