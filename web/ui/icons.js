const SHIELD = 'M12 3l7.5 2.8v5.7c0 4.6-3 7.9-7.5 9.5-4.5-1.6-7.5-4.9-7.5-9.5V5.8z';
const SPEAKER = 'M4 9.5v5h3.5L12 18.5v-13L7.5 9.5z';
const CIRCLE = 'M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0';

/** Strokes on a grid of 24. */
const PATHS = {
  shield: `${SHIELD}M9.5 12h5`,
  shieldPassed: `${SHIELD}M8.8 12l2.3 2.3 4.2-4.6`,
  shieldOff: `${SHIELD}M4 3l16 18`,
  warning: 'M12 3.5L21.5 20h-19zM12 10v4.5M12 17.2v.1',
  check: 'M5.5 12.5l4.2 4.2 8.8-9.4',
  cross: 'M6.5 6.5l11 11M17.5 6.5l-11 11',
  dash: 'M7 12h10',
  soundOn: `${SPEAKER}M15.5 9a4 4 0 0 1 0 6M18 6.5a7.5 7.5 0 0 1 0 11`,
  soundOff: `${SPEAKER}M16 9.5l5 5M21 9.5l-5 5`,
  help: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.7v.1`,
  person: 'M8.5 8.5a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M5 20c.6-3.3 3.3-5 7-5s6.4 1.7 7 5',
  repeat: 'M4 11V10a3 3 0 0 1 3-3h12l-3-3M20 13v1a3 3 0 0 1-3 3H5l3 3',
  stop: 'M7 7h10v10H7z',
  history: `${CIRCLE}M12 7.5V12l3 2`,
};

/** @typedef {keyof typeof PATHS} IconName */

const SVG_NAMESPACE = 'http://www.w3.org/2000/svg';

/** @param {IconName} name */
export function createIcon(name) {
  const svg = document.createElementNS(SVG_NAMESPACE, 'svg');
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('class', 'icon');
  svg.setAttribute('aria-hidden', 'true');
  svg.appendChild(document.createElementNS(SVG_NAMESPACE, 'path')).setAttribute('d', PATHS[name]);
  return svg;
}
