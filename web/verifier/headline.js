// The calculated result, in large type with its picture.

import { toHundredths } from '../base/decimal.js';
import { formatDecimal, formatMultiplier } from '../text/format.js';
import { t, translateOr } from '../text/verify-texts.js';
import { createDescriptionList, h } from '../ui/dom.js';
import { formatKc } from './form-values.js';
import { createPicture, formatCard } from './pictures.js';
/** @import { Report } from '../fair/inspect/report.js' */

const HEADLINE_CARD_COUNT = 4;

/** Truncates a multiplier that is off the 0.01 grid, as Stake's site does. @param {number} multiplier */
export function formatCrashPoint(multiplier) {
  const nearest = toHundredths(multiplier);
  return formatMultiplier(nearest / 100 === multiplier ? nearest : Math.floor(multiplier * 100));
}

/** @param {string} game @param {any} result */
function formatResult(game, result) {
  switch (game) {
    case 'dice':
      return formatDecimal(toHundredths(result), 2);
    case 'limbo':
    case 'crash':
      return formatCrashPoint(result);
    case 'plinko':
      return String(result.bucket);
    case 'mines':
    case 'keno':
      return result.join(', ');
    case 'blackjack':
    case 'hilo':
      return `${result.slice(0, HEADLINE_CARD_COUNT).map(formatCard).join(' ')} …`;
    default:
      return String(result);
  }
}

/** @param {Report} report Of a KOCase bet. */
function createKocaseSummary({ computed, subject }) {
  const { win, multiplier, payout } = /** @type {{win: boolean, multiplier: string, payout: number}} */ (
    computed
  );
  const { direction = 'over', target = 0, wager = 0, winChance = 0 } = subject ?? {};
  return createDescriptionList([
    [`${t(`form.direction.${direction}`)} ${target.toFixed(2)}`, t(win ? 'result.won' : 'result.lost')],
    [t('result.winChance'), `${winChance.toFixed(2)}%`],
    [t('result.multiplier'), `${multiplier}×`],
    [t('form.field.wager'), formatKc(wager)],
    [t('result.payout'), formatKc(payout)],
  ]);
}

/** @param {Report} report @returns `null` if it has no calculated result. */
export function createHeadline(report) {
  const { subject, computed, kind } = report;
  if (!subject || computed === null) return null;
  const result = kind === 'kocase' ? /** @type {{roll: number}} */ (computed).roll : computed;
  const caption = translateOr(`result.${subject.game}`, '');
  const text = formatResult(subject.game, result);
  return h(
    'div',
    { class: 'result' },
    h('h2', {}, h('span', {}, caption), ' ', h('b', { class: text.length > 14 && 'long' }, text)),
    createPicture(result, subject, `${caption} ${text}`),
    kind === 'kocase' && createKocaseSummary(report),
  );
}
