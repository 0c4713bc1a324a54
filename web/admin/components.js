import { createRow, createTable, h } from '../ui/dom.js';
import { appendQuery } from './api-client.js';
/** @import { Child } from '../ui/dom.js' */

/** @typedef {'success' | 'danger' | 'warning' | ''} Severity */

/** @param {string} text */
export const createEmptyState = (text) => h('p', { class: 'empty' }, text);

/** @param {string} text */
export const createMessageCard = (text) => h('div', { class: 'card' }, createEmptyState(text));

/** @param {string} text @param {Severity} [severity] */
export const createBadge = (text, severity = '') => h('span', { class: `badge ${severity}` }, text);

/** @param {string} page @param {Record<string, unknown>} query @param {string} label */
export const createPageLink = (page, query, label) =>
  h('a', { href: appendQuery(`#${page}`, query) }, h('bdi', {}, label));

/** @param {string} page @param {Record<string, unknown>} query @param {string} label */
export const createPageButton = (page, query, label) =>
  h('a', { class: 'button', href: appendQuery(`#${page}`, query) }, label);

/** @param {import('./page.js').Account} account */
export const createPlayerLink = ({ playerId, currency }) =>
  createPageLink('players', { playerId, currency }, playerId);

/** @param {number} betId @param {string} [game] The seed-pair games share Dice's bet ids. */
export const createBetLink = (betId, game) =>
  createPageLink('bet', { game: game && game !== 'crash' ? 'dice' : null, id: betId }, String(betId));

/** @param {string} title @param {Child[]} actions @param {Child[]} content */
export const createCard = (title, actions, ...content) =>
  h(
    'section',
    { class: 'card', 'aria-label': title },
    h('header', {}, h('h2', {}, title), h('div', { class: 'buttons' }, ...actions)),
    ...content,
  );

/** @param {[label: string, value: string, note?: string][]} figures */
export const createTiles = (figures) =>
  h(
    'dl',
    { class: 'tiles' },
    ...figures.map(([label, value, note]) =>
      h(
        'div',
        { class: 'card' },
        h('dt', {}, label),
        h('dd', {}, value),
        note && h('dd', { class: 'hint' }, note),
      ),
    ),
  );

/** @param {string[]} headings @param {Child[][]} rows @param {string} emptyText @param {string} [className] */
export function createDataTable(headings, rows, emptyText, className) {
  if (!rows.length) return createEmptyState(emptyText);
  const body = h('tbody', {}, ...rows.map((cells) => createRow(cells)));
  return h('div', { class: 'scroll-area', tabindex: 0 }, createTable(headings, body, className));
}

/** A table of text, whose rows become labelled blocks on a phone. @param {string[]} headings @param {Child[][]} rows @param {string} emptyText */
export function createTextTable(headings, rows, emptyText) {
  const table = createDataTable(headings, rows, emptyText, 'text-table');
  for (const cell of table.querySelectorAll('td')) cell.dataset.label = headings[cell.cellIndex];
  return table;
}
