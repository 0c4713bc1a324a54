// The form for one bet or game. It calculates as soon as its required fields are filled in.

import { InspectionError } from '../fair/inspect/fields.js';
import { t, translateOr } from '../text/verify-texts.js';
import { createButton, createField, createUniqueId, h, setChildren, setText } from '../ui/dom.js';
import { calculate } from './calculation.js';
import { GAMES_BY_SCHEME, listFields } from './form-schema.js';
import { formatLink } from './links.js';
import { createPendingCard, createReportCard } from './report-view.js';
/** @import { FieldSpec, FormValues } from './form-schema.js' */
/** @import { Output } from './output.js' */

/** @type {Partial<Record<FieldSpec['type'], string>>} */
const INPUT_MODES = { integer: 'numeric', decimal: 'decimal' };

/** @param {string} scheme */
const getSchemeLabel = (scheme) => translateOr(`form.scheme.${scheme}`, scheme);
/** @param {string} game */
const getGameLabel = (game) => translateOr(`form.game.${game}`, game);

/** @param {[string, string][]} options Values and labels. */
const createOptions = (options) => options.map(([value, label]) => h('option', { value }, label));

/** One field, with a line under it for an error or a warning. */
class FormField {
  #message = h('p', { id: createUniqueId() });

  /** @param {FieldSpec} spec @param {string} value */
  constructor(spec, value) {
    const { name, type, label, unit, options, placeholder, role } = spec;
    const attributes = {
      name,
      'aria-describedby': this.#message.id,
      'aria-required': role === 'required' && 'true',
    };
    this.spec = spec;
    this.control = options
      ? h('select', attributes, ...createOptions(options))
      : h('input', {
          ...attributes,
          placeholder,
          inputmode: INPUT_MODES[type],
          autocomplete: 'off',
          autocapitalize: 'off',
          autocorrect: 'off',
          spellcheck: 'false',
        });
    // A choice that a link gives wrongly stays empty, and so is reported as missing.
    if (value) this.control.value = value;
    const isWide = type === 'hash' || type === 'text' || type === 'list';
    this.element = h(
      'div',
      { class: isWide && 'wide' },
      createField(label, this.control, unit),
      this.#message,
    );
    this.showError();
  }

  /** @param {string} [error] Without it, any error is removed. */
  showError(error) {
    const { value } = this.control;
    const warning = this.spec.type === 'text' && value !== value.trim() ? t('form.whiteSpace') : '';
    this.control.ariaInvalid = error ? 'true' : null;
    this.#message.className = error ? 'error-message' : 'hint';
    setText(this.#message, error ?? warning);
  }
}

export class VerifierForm {
  #schemeSelect = h(
    'select',
    { name: 'scheme' },
    ...createOptions(Object.keys(GAMES_BY_SCHEME).map((scheme) => [scheme, getSchemeLabel(scheme)])),
  );
  #gameSelect = h('select', { name: 'game' });
  #inputs = h('div', { class: 'form-grid' });
  #evidence = h('div', { class: 'form-grid' });
  #linkStatus = h('p', { class: 'hint', role: 'status' });
  /** @type {FormField[]} */
  #fields = [];
  /** @type {FormValues} Also those of other games' fields, so that changing the game keeps the seeds. */
  #retainedValues = {};
  #output;

  /** @param {Output} output @param {() => void} onEdit Called when the user changes a value. */
  constructor(output, onEdit) {
    this.#output = output;
    this.element = h(
      'form',
      { class: 'verifier-form card', 'aria-label': t('form.title') },
      h(
        'div',
        { class: 'form-grid selectors' },
        createField(t('form.field.scheme'), this.#schemeSelect),
        createField(t('form.field.game'), this.#gameSelect),
      ),
      this.#inputs,
      h('fieldset', {}, h('legend', {}, t('form.evidence')), this.#evidence),
      h(
        'div',
        { class: 'buttons' },
        h('button', { class: 'button primary' }, t('form.calculate')),
        createButton(t('form.copyLink'), () => this.#copyLink()),
      ),
      this.#linkStatus,
    );
    this.element.addEventListener('input', ({ target }) => {
      if (target === this.#schemeSelect || target === this.#gameSelect) this.#changeGame(target);
      onEdit();
      this.calculate();
    });
    this.element.addEventListener('submit', (event) => {
      event.preventDefault();
      this.#writeLink();
      this.calculate({ isRequested: true });
    });
    this.setValues({ scheme: 'gfs', game: 'dice' });
  }

  /** Replaces all the fields. @param {FormValues} values Its `scheme` is one that the form offers. */
  setValues(values) {
    const games = GAMES_BY_SCHEME[values.scheme];
    const game = games.includes(values.game) ? values.game : games[0];
    this.#retainedValues = values;
    this.#schemeSelect.value = values.scheme;
    setChildren(this.#gameSelect, ...createOptions(games.map((name) => [name, getGameLabel(name)])));
    this.#gameSelect.value = game;
    this.#fields = listFields(values.scheme, game).map(
      (spec) => new FormField(spec, values[spec.name] ?? ''),
    );
    const { evidence = [], inputs = [] } = Object.groupBy(this.#fields, ({ spec }) =>
      spec.role === 'evidence' ? 'evidence' : 'inputs',
    );
    setChildren(this.#inputs, ...inputs.map(({ element }) => element));
    setChildren(this.#evidence, ...evidence.map(({ element }) => element));
  }

  /** @param {{isRequested?: boolean}} [options] Unless `isRequested`, an empty required field is no error. */
  async calculate({ isRequested = false } = {}) {
    const run = this.#output.startRun('form');
    const values = this.#getValues();
    setText(this.#linkStatus, '');
    const emptyFields = this.#fields.filter(({ spec }) => spec.role === 'required' && !values[spec.name]);
    for (const field of this.#fields)
      field.showError(isRequested && emptyFields.includes(field) ? t('form.required') : undefined);
    if (emptyFields.length > 0) return void (isRequested && emptyFields[0].control.focus());

    const progressBar = h('progress', { value: 0 });
    try {
      const report = await calculate(values, {
        signal: run.signal,
        onProgress: (fraction) => (progressBar.value = fraction),
        onPreliminary(preliminary) {
          run.show(createPendingCard(preliminary, progressBar));
          if (isRequested) run.scrollIntoView();
        },
      });
      const description = `${getSchemeLabel(values.scheme)}, ${getGameLabel(values.game)}`;
      run.show(await createReportCard(report, { description }));
      if (isRequested && progressBar.value === 0) run.scrollIntoView();
    } catch (error) {
      if (run.signal.aborted) return;
      if (!(error instanceof InspectionError)) throw error;
      const field = this.#fields.find(({ spec }) => spec.name === error.field);
      if (!field) return run.showError(error.message);
      field.showError(`${field.spec.label} ${error.reason}`);
      if (isRequested) field.control.focus();
    }
  }

  /** @returns {FormValues} */
  #getValues() {
    const controls = [this.#schemeSelect, this.#gameSelect, ...this.#fields.map(({ control }) => control)];
    return Object.fromEntries(controls.map(({ name, value }) => [name, value]));
  }

  /** @param {EventTarget} changedSelect */
  #changeGame(changedSelect) {
    const values = { ...this.#retainedValues, ...this.#getValues() };
    // One game's result would be a false mismatch in another, and so would one chain's salt.
    if (changedSelect === this.#gameSelect) Object.assign(values, { result: '', payout: '' });
    else Object.assign(values, { salt: '', terminatingHash: '' });
    if (!GAMES_BY_SCHEME[values.scheme].includes(values.game)) values.result = '';
    this.setValues(values);
  }

  #writeLink() {
    history.replaceState(null, '', `#${formatLink(this.#getValues())}`);
  }

  async #copyLink() {
    this.#writeLink();
    const isCopied = await navigator.clipboard.writeText(location.href).then(
      () => true,
      () => false,
    );
    setText(this.#linkStatus, t(isCopied ? 'form.linkCopied' : 'form.linkInAddressBar'));
  }
}
