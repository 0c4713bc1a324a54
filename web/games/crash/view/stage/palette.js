/** Canvas colours. They do not follow css/tokens.css. */
export const COLOURS = {
  trail: '#ffc466',
  crash: '#ff6f6f',
  win: '#6fe7b7',
  label: 'rgb(226 234 250 / 0.75)',
  grid: 'rgb(226 234 250 / 0.08)',
  night: '#0a1020',
};

export const LABEL_FONT = '500 11px Inter, system-ui, sans-serif';

/**
 * @param {number[]} from Red, green and blue.
 * @param {number[]} to
 * @param {number} fraction From 0 to 1.
 */
export const blendColours = (from, to, fraction) =>
  `rgb(${from.map((value, channel) => Math.round(value + (to[channel] - value) * fraction)).join(' ')})`;
