import { openDialog } from '../ui/dialog.js';
import { createButton, createField, h, setText } from '../ui/dom.js';
import { appendQuery, describeError, downloadFile } from './api-client.js';
/** @import { Child } from '../ui/dom.js' */

/** A form that shows its action's error. @param {string} label @param {() => unknown} action @param {Child[]} fields */
export function createForm(label, action, ...fields) {
  const errorMessage = h('p', { class: 'error-message', role: 'alert' });
  const submitButton = h('button', { class: 'button primary' }, label);
  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    submitButton.disabled = true;
    setText(errorMessage, '');
    try {
      await action();
    } catch (error) {
      setText(errorMessage, describeError(error));
    }
    submitButton.disabled = false;
  }
  return h('form', { class: 'stack', onsubmit }, ...fields, errorMessage, submitButton);
}

/** @param {HTMLFormElement} form */
const readForm = (form) => Object.fromEntries(new FormData(form));

/** A row of inputs that reopens `page` with their values. @param {string} page @param {string} label @param {HTMLElement[]} fields */
export function createFilterForm(page, label, ...fields) {
  function navigate() {
    const previousHash = location.hash;
    location.hash = appendQuery(page, readForm(form));
    if (location.hash === previousHash) dispatchEvent(new Event('hashchange'));
  }
  /** @type {HTMLFormElement} */
  const form = createForm(label, navigate, ...fields);
  form.className = 'filters';
  return form;
}

/** @param {string} name @param {[value: string, label: string][]} options @param {string | null} [selectedValue] */
export const createSelect = (name, options, selectedValue) =>
  h(
    'select',
    { name },
    ...options.map(([value, label]) => h('option', { value, selected: value === selectedValue }, label)),
  );

/** @param {string} label @param {{required?: boolean}} [attributes] */
export function createCheckbox(label, attributes) {
  const input = h('input', { type: 'checkbox', ...attributes });
  return { input, element: h('label', { class: 'checkbox' }, input, label) };
}

export function createReasonField() {
  const input = h('input', { required: true, maxlength: 200 });
  return { input, element: createField('Reason', input) };
}

/**
 * @param {string} title Also the label of the button that confirms.
 * @param {string} effect
 * @param {() => Promise<unknown>} action The dialog stays open if it fails.
 * @param {Child[]} fields
 */
export function openConfirmation(title, effect, action, ...fields) {
  /** @type {{close: () => void}} */
  const dialog = openDialog(
    title,
    h('p', { class: 'hint' }, effect),
    createForm(title, () => action().then(dialog.close), ...fields),
  );
}

/** For an action that is logged with its reason. @param {string} title @param {string} effect @param {(reason: string) => Promise<unknown>} action */
export const createReasonButton = (title, effect, action) =>
  createButton(title, () => {
    const reason = createReasonField();
    openConfirmation(title, effect, () => action(reason.input.value), reason.element);
  });

/** A button that shows its action's error in a dialog. @param {string} label @param {() => Promise<unknown>} action */
export function createActionButton(label, action) {
  let isRunning = false;
  return createButton(label, async () => {
    if (isRunning) return;
    isRunning = true;
    await action().catch((error) => openDialog(`${label} failed`, h('p', {}, describeError(error))));
    isRunning = false;
  });
}

/**
 * @param {string} path
 * @param {HTMLFormElement | Record<string, unknown>} query A form is read at the click, submitted or not.
 */
export const createCsvButton = (path, query) =>
  createActionButton('Download CSV', async () => {
    if (!(query instanceof HTMLFormElement)) await downloadFile(path, query);
    else if (query.reportValidity()) await downloadFile(path, readForm(query));
  });
