import { hasWebCrypto } from '../fair/crypto.js';
import { describeError, t } from '../text/texts.js';
import { openDialog } from './dialog.js';
import { setChildren, h } from './dom.js';
import { createIcon } from './icons.js';
/** @import { State } from '../fair/crypto.js' */
/** @import { Child } from './dom.js' */

/** @typedef {State | 'incomplete'} Verdict */

/**
 * Each verdict has its own shape, so that it is not indicated by colour alone.
 * @param {Verdict} verdict
 */
const createStateIcon = (verdict) =>
  h(
    'span',
    { class: 'state-icon' },
    createIcon(verdict === 'matches' ? 'check' : verdict === 'mismatch' ? 'cross' : 'dash'),
  );

/** @param {Verdict} verdict @param {string} title @param {Child} [text] */
export const createVerdictBox = (verdict, title, text) =>
  h(
    'div',
    { class: 'verdict', 'data-state': verdict },
    createStateIcon(verdict),
    h('div', {}, h('strong', { role: 'heading', 'aria-level': 2 }, title), h('p', {}, text)),
  );

/** @param {[string, string | number | Node][]} steps */
export const createDerivationList = (steps) =>
  h(
    'dl',
    { class: 'derivation' },
    ...steps.flatMap(([step, value]) => [
      h('dt', {}, step),
      h('dd', {}, h('code', {}, value instanceof Node ? value : String(value))),
    ]),
  );

/** @param {{title: string, state: State, text: string, derivation?: [string, string | number][]}[]} checks */
export function createCheckList(checks) {
  const items = checks.map(({ title, state, text, derivation = [] }) => {
    const heading = h('h3', {}, title, h('span', {}, t(`state.${state}`)));
    const steps = derivation.length > 0 && createDerivationList(derivation);
    return h(
      'li',
      { 'data-state': state },
      createStateIcon(state),
      h('div', {}, heading, h('p', {}, text), steps),
    );
  });
  return h('ol', { class: 'checks' }, ...items);
}

/**
 * `fallback` is the title for a verdict that is neither a match nor a mismatch.
 * @param {Verdict} verdict
 * @param {string} [fallback]
 */
export const getVerdictTitle = (verdict, fallback = t('fair.unchecked')) =>
  verdict === 'matches' ? t('round.passed') : verdict === 'mismatch' ? t('round.failed') : fallback;

/** @param {string} reason */
export const createUncheckedBox = (reason) => createVerdictBox('incomplete', t('fair.unchecked'), reason);

/**
 * Opens a dialog at once, and fills it with the result of `runChecks`.
 * @param {string} title
 * @param {() => Promise<Child[]>} runChecks
 */
export function openProofDialog(title, runChecks) {
  const dialog = openDialog(title, h('p', { class: 'empty' }, t('fair.checking')));
  const content = hasWebCrypto() ? runChecks() : Promise.resolve([createUncheckedBox(t('fair.insecure'))]);
  content
    .catch((error) => [createUncheckedBox(describeError(error))])
    .then((parts) => setChildren(dialog.body, ...parts));
  return dialog;
}
