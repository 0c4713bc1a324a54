import { describeError, t } from '../text/texts.js';
import { createButton, createTable, h, setText } from './dom.js';

/**
 * @typedef {Map<string | number, HTMLElement>} Rows By the id of the item, in display order.
 * @typedef {{rows: Rows, next?: unknown}} Page
 */

/**
 * Creates a tab with a table from the server, which loads only while it is visible.
 * @param {string} title
 * @param {string[]} headings
 * @param {string} emptyText
 * @param {(cursor: unknown) => Promise<Page>} fetchPage The first page's cursor is `null`.
 */
export function createPaginatedList(title, headings, emptyText, fetchPage) {
  const body = h('tbody');
  const table = createTable(headings, body);
  const status = h('p', { class: 'empty' }, t('table.loading'));
  const moreButton = createButton(t('table.more'), () => enqueueLoad(loadOlderPage), 'more');
  const content = h('div', {}, table, status, moreButton);
  /** @type {Rows} */
  let rows = new Map();
  /** @type {unknown} */
  let nextCursor = null;
  let hasOlderPages = false;
  let isRefreshQueued = false;
  let loadQueue = Promise.resolve();
  table.hidden = moreButton.hidden = true;

  /** @param {() => Promise<void>} load Loads run in order, so that each starts from the last one's cursor. */
  function enqueueLoad(load) {
    loadQueue = loadQueue.then(load).catch((error) => setText(status, describeError(error)));
  }

  async function loadFirstPage() {
    isRefreshQueued = false;
    const page = await fetchPage(null);
    const lastKey = [...page.rows.keys()].at(-1);
    const overlapIndex = [...rows.keys()].findIndex((key) => key === lastKey);
    // Older pages stay if the first page reaches them. Otherwise rows would be missing in between.
    hasOlderPages &&= overlapIndex >= 0;
    if (hasOlderPages) renderRows(new Map([...page.rows, ...[...rows].slice(overlapIndex + 1)]), nextCursor);
    else renderRows(page.rows, page.next);
  }

  async function loadOlderPage() {
    if (nextCursor === null) return;
    const page = await fetchPage(nextCursor);
    hasOlderPages = true;
    renderRows(new Map([...rows, ...page.rows]), page.next);
  }

  /** @param {Rows} newRows Unchanged rows keep their elements, and so the focus. @param {unknown} cursor */
  function renderRows(newRows, cursor) {
    for (const [key, row] of rows) {
      if (row.isEqualNode(newRows.get(key) ?? null)) newRows.set(key, row);
      else row.remove();
    }
    let following = body.firstElementChild;
    for (const row of newRows.values()) {
      if (row === following) following = row.nextElementSibling;
      else body.insertBefore(row, following);
    }
    rows = newRows;
    nextCursor = cursor ?? null;
    table.hidden = rows.size === 0;
    moreButton.hidden = nextCursor === null;
    setText(status, table.hidden && moreButton.hidden ? emptyText : '');
  }

  function onShow() {
    if (isRefreshQueued) return;
    isRefreshQueued = true;
    enqueueLoad(loadFirstPage);
  }

  const refresh = () => content.offsetParent && onShow();
  return { title, content, onShow, refresh };
}
