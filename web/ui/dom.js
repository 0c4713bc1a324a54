import { createIcon } from './icons.js';
/** @import { IconName } from './icons.js' */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Builds an element. Strings become text, never markup. `on…` members are listeners, and
 * attributes that are `false` or `null` are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? '' : String(value));
  }
  setChildren(element, ...children);
  return element;
}

/**
 * Replaces the children of `element`, skipping falsy ones.
 * @param {Element} element
 * @param {Child[]} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Skips an unchanged text, which avoids a layout on each frame and a repeat by screen readers.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {Element} element @param {string} name @param {string | boolean} value */
export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}

/**
 * Adds a stylesheet before the page's last one, so that the overrides in that one still apply.
 * @param {string} href
 */
export function loadStylesheet(href) {
  return new Promise((onload, onerror) => {
    const lastLink = [...document.querySelectorAll('link[rel=stylesheet]')].at(-1);
    lastLink?.before(h('link', { rel: 'stylesheet', href, onload, onerror }));
  });
}

/** A second click within this time is part of a double click. */
export const DOUBLE_CLICK_MS = 400;

let lastId = 0;
export const createUniqueId = () => `id-${++lastId}`;

/** @param {string} text For screen readers alone. */
export const createScreenReaderText = (text) => h('span', { class: 'visually-hidden' }, text);

/** @param {string} label @param {() => unknown} onclick @param {string} [className] A class beside `button`. */
export const createButton = (label, onclick, className = '') =>
  h('button', { type: 'button', class: `button ${className}`, onclick }, label);

/** @param {Child} label @param {() => unknown} onclick @param {string} [title] */
export const createLinkButton = (label, onclick, title) =>
  h('button', { type: 'button', class: 'link', title, onclick }, label);

/**
 * Creates a link that opens in a new tab, because leaving the game counts as a disconnect.
 * @param {string} href @param {string} label @param {string} [className]
 */
export const createNewTabLink = (href, label, className) =>
  h('a', { href, target: '_blank', class: className }, label);

/** @param {string} label @param {HTMLElement} input @param {string} [unit] */
export const createField = (label, input, unit) =>
  h(
    'label',
    { class: 'field' },
    h('span', {}, label),
    h('span', { class: 'input' }, input, unit && h('span', {}, unit)),
  );

/**
 * Creates a text input, because `type=number` rejects either the comma or the point.
 * @param {Parameters<typeof h>[1]} [attributes]
 */
export const createDecimalInput = (attributes) =>
  h('input', { inputmode: 'decimal', autocomplete: 'off', maxlength: 24, ...attributes });

/** @param {[string, Child][]} pairs @param {string} [className] */
export const createDescriptionList = (pairs, className = 'description-list') =>
  h(
    'dl',
    { class: className },
    ...pairs.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))),
  );

/** @param {string[]} headings @param {HTMLElement} body @param {string} [className] */
export const createTable = (headings, body, className = '') =>
  h(
    'table',
    { class: `data-table ${className}` },
    h('thead', {}, h('tr', {}, ...headings.map((text) => h('th', { scope: 'col' }, text)))),
    body,
  );

/** @param {Child[]} cells @param {string} [className] */
export const createRow = (cells, className) =>
  h('tr', { class: className }, ...cells.map((cell) => h('td', {}, cell)));

/** @param {string} name @param {unknown[]} values Saved as JSON Lines. */
export function downloadJsonLines(name, values) {
  downloadBlob(name, new Blob(values.map((value) => `${JSON.stringify(value)}\n`)));
}

/** @param {string} name @param {Blob} content */
export function downloadBlob(name, content) {
  const href = URL.createObjectURL(content);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
export const createIconButton = (name, label, onclick) =>
  h(
    'button',
    { type: 'button', class: 'icon-button', 'aria-label': label, title: label, onclick },
    createIcon(name),
  );
