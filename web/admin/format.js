import { toHundredths } from '../base/decimal.js';
import { formatMultiplier, formatNumber } from '../text/format.js';

/** In UTC, as the reports are. @param {number | null} unixMs */
export const formatPreciseTime = (unixMs) =>
  unixMs == null ? '–' : new Date(unixMs).toISOString().slice(0, 23).replace('T', ' ');

/** @param {number | null} unixMs */
export const formatTime = (unixMs) => formatPreciseTime(unixMs).slice(0, 19);

/** @param {number | null} multiplier */
export const formatOptionalMultiplier = (multiplier) =>
  multiplier == null ? '–' : formatMultiplier(toHundredths(multiplier));

/** @param {number} fraction */
export const formatPercentage = (fraction) => `${(fraction * 100).toFixed(2)}%`;

/** As `1 in 2,500,000` or `1 in 10^31`. It rounds towards the more probable. @param {number} probability */
export const formatProbability = (probability) =>
  probability > 1e-12
    ? `1 in ${formatNumber(Math.floor(1 / probability))}`
    : `1 in 10^${Math.floor(-Math.log10(probability))}`;

/** @param {string} identifier As `lossPerDay`, which gives `Loss per day`. */
export const formatIdentifier = (identifier) =>
  identifier.charAt(0).toUpperCase() +
  identifier.slice(1).replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

/** The last millisecond of the year 9999, which as `excludedUntil` means a permanent exclusion. */
export const PERMANENT_EXCLUSION_END = 253_402_300_799_999;

/** @param {number} unixMs */
export const formatBreakEnd = (unixMs) =>
  unixMs === PERMANENT_EXCLUSION_END ? 'Permanent' : `Until ${formatTime(unixMs)} UTC`;
