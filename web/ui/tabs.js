import { h, createUniqueId } from './dom.js';

/**
 * Creates a tab list for panels anywhere in the document. Arrow keys move between tabs.
 * @param {string} label
 * @param {{title: string, panel: HTMLElement, onShow?: () => void}[]} pages
 */
export function createTabList(label, pages) {
  const parts = pages.map(({ title, panel }, index) => {
    const [tabId, panelId] = [createUniqueId(), createUniqueId()];
    const onclick = () => select(index);
    panel.id = panelId;
    panel.setAttribute('role', 'tabpanel');
    panel.setAttribute('aria-labelledby', tabId);
    return {
      tab: h('button', { type: 'button', role: 'tab', id: tabId, 'aria-controls': panelId, onclick }, title),
      panel,
    };
  });

  /** @param {number} selectedIndex */
  function select(selectedIndex) {
    parts.forEach(({ tab, panel }, index) => {
      tab.setAttribute('aria-selected', String(index === selectedIndex));
      tab.tabIndex = index === selectedIndex ? 0 : -1;
      panel.hidden = index !== selectedIndex;
    });
    pages[selectedIndex].onShow?.();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const currentIndex = parts.findIndex(({ tab }) => tab === event.target);
    const targetIndex = { ArrowLeft: currentIndex - 1, ArrowRight: currentIndex + 1, Home: 0, End: -1 }[
      event.key
    ];
    if (targetIndex === undefined) return;
    event.preventDefault();
    const index = (targetIndex + parts.length) % parts.length;
    select(index);
    parts[index].tab.focus();
  }

  select(0);
  const list = h('div', { role: 'tablist', 'aria-label': label, onkeydown }, ...parts.map(({ tab }) => tab));
  return { list, select };
}

/**
 * A tab list with its panels under it.
 * @param {string} label
 * @param {{title: string, content: HTMLElement, onShow?: () => void}[]} pages
 */
export function createTabs(label, pages) {
  const parts = pages.map((page) => ({ ...page, panel: h('div', { tabindex: 0 }, page.content) }));
  return h('div', { class: 'tabs' }, createTabList(label, parts).list, ...parts.map(({ panel }) => panel));
}
