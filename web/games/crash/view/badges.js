import { toHundredths } from '../../../base/decimal.js';
import { formatMultiplier } from '../../../text/format.js';
import { t } from '../../../text/texts.js';
import { h } from '../../../ui/dom.js';

/**
 * Creates a badge whose colour depends on the size of `multiplier`.
 * @param {number} multiplier
 * @param {'span' | 'button'} [tag]
 */
export function createMultiplierBadge(multiplier, tag = 'span') {
  const tier = multiplier >= 10 ? 'high' : multiplier >= 2 ? 'middle' : 'low';
  return h(tag, { class: `result-badge ${tier}` }, formatMultiplier(toHundredths(multiplier)));
}

/**
 * Uses `bdi`, so that a right-to-left name cannot reorder the row.
 * @param {string | null} name
 */
export const createPlayerName = (name) =>
  h('bdi', { class: name ? 'name' : 'name unnamed' }, name ?? t('table.anonymous'));
