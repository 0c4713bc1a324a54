// Amounts and multipliers are integers in their smallest unit, so no amount is rounded by a float.

/** @param {number} multiplier A number on the 0.01 grid, as on the wire. */
export const toHundredths = (multiplier) => Math.round(multiplier * 100);

/** @param {number} stake @param {number} hundredths */
export const computePayout = (stake, hundredths) => Number((BigInt(stake) * BigInt(hundredths)) / 100n);

/**
 * Exact decimal text with a point and no grouping.
 * @param {number} units
 * @param {number} decimals
 */
export function toDecimalText(units, decimals) {
  const digits = String(BigInt(Math.abs(units))).padStart(decimals + 1, '0');
  const pointIndex = digits.length - decimals;
  return `${units < 0 ? '-' : ''}${digits.slice(0, pointIndex)}${decimals ? '.' : ''}${digits.slice(pointIndex)}`;
}

/** Matches group separators only where they cannot be decimal separators: 1,000.5 or 1.000.000. */
const GROUPED_NUMBER = /^[1-9]\d{0,2}([.,])\d{3}(?:(?:\1\d{3})+|(?:\1\d{3})*(?!\1)[.,]\d*)$/;

/**
 * Reads a number as people type it, with a comma or a point. It never rounds.
 * @param {string} text
 * @param {number} decimals
 * @returns {number | 'notNumber' | 'tooPrecise'} Minor units, or an error code.
 */
export function parseDecimal(text, decimals) {
  const compact = text.normalize('NFKC').replace(/[\s'’]/g, '');
  const groupSeparator = GROUPED_NUMBER.exec(compact)?.[1];
  const ungrouped = groupSeparator ? compact.replaceAll(groupSeparator, '') : compact;
  const [, whole = '', fraction = ''] = /^(\d*)(?:[.,](\d*))?$/.exec(ungrouped) ?? [];
  if (!whole && !fraction) return 'notNumber';
  if (fraction.length > decimals) return 'tooPrecise';
  const units = Number(whole + fraction.padEnd(decimals, '0'));
  return Number.isSafeInteger(units) ? units : 'notNumber';
}
