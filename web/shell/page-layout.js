import { LOCALE, t } from '../text/texts.js';
import { h } from '../ui/dom.js';
/** @import { Child } from '../ui/dom.js' */

/**
 * Sets the document's title and language, and creates the page header.
 * @param {string} title
 * @param {Child[]} children What follows the brand.
 */
export function createPageHeader(title, ...children) {
  document.documentElement.lang = LOCALE;
  document.title = title;
  const brand = h(
    'div',
    { class: 'brand' },
    h('img', { src: 'icon.svg', alt: '' }),
    h('span', {}, t('brand')),
  );
  return h('header', { class: 'page-header' }, brand, ...children);
}

/**
 * Renders a text page, with links to the other pages.
 * @param {'rules' | 'verify'} name
 * @param {{title: string, lead: string}} heading
 * @param {Child[]} content
 */
export function renderDocumentPage(name, { title, lead }, ...content) {
  const links = /** @type {const} */ (['play', 'rules', 'verify']).map((page) =>
    h(
      'a',
      { href: page === 'play' ? './' : page, 'aria-current': page === name && 'page' },
      t(`nav.${page}`),
    ),
  );

  document.body.append(
    createPageHeader(`${title} · ${t('brand')}`, h('nav', {}, ...links)),
    h('main', { class: 'document' }, h('h1', {}, title), h('p', { class: 'lead' }, lead), ...content),
  );
}
