// Takes records as JSON: typed, pasted, chosen as a file, dropped, or this server's latest round.

import { InspectionError } from '../fair/inspect/fields.js';
import { inspect, splitRecords } from '../fair/inspect/inspect.js';
import { fetchJson } from '../net/http.js';
import { describeError } from '../text/texts.js';
import { t } from '../text/verify-texts.js';
import { createButton, h, setText } from '../ui/dom.js';
import { createReportCards } from './report-view.js';
/** @import { Output } from './output.js' */

/** @typedef {ReturnType<Output['startRun']>} Run */

const MAX_MEGABYTES = 20;
/** A text area becomes unresponsive with more, so a longer input is checked without being shown. */
const MAX_SHOWN_CHARACTERS = 200_000;

/** Unlike `File.text`, a `FileReader` follows a UTF-16 byte-order mark. @param {File} file @returns {Promise<string>} */
const readFileText = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });

export class JsonInput {
  #textArea = h('textarea', {
    'aria-label': t('verify.input'),
    placeholder: t('verify.placeholder'),
    spellcheck: 'false',
    autocapitalize: 'off',
  });
  #fileInput = h('input', { type: 'file', hidden: true });
  #fileNote = h('p', { class: 'hint', hidden: true });
  /** What Verify checks: the text area cannot hold a long input, and it normalises line breaks. */
  #text = '';
  /** @type {File | undefined} Set from when a file is chosen until it has been read. */
  #unreadFile;
  #output;
  #onEdit;

  /** @param {Output} output @param {() => void} onEdit Called when the user changes the input. */
  constructor(output, onEdit) {
    this.#output = output;
    this.#onEdit = onEdit;
    this.element = h(
      'div',
      { class: 'intake card' },
      h('h2', {}, t('verify.jsonTitle')),
      h('p', { class: 'hint' }, t('verify.jsonHint')),
      this.#textArea,
      this.#fileNote,
      this.#fileInput,
      h(
        'div',
        { class: 'buttons' },
        createButton(t('verify.run'), () => this.#verify(), 'primary'),
        createButton(t('verify.choose'), () => this.#fileInput.click()),
        createButton(t('verify.latest'), () => this.#loadLatestRound()),
      ),
    );
    this.#fileInput.addEventListener('change', () => this.#loadFile(this.#fileInput.files?.[0]));
    this.#textArea.addEventListener('input', (event) => {
      this.#setText(this.#textArea.value);
      onEdit();
      // An edit removes the verdict at once, and a paste asks for the next.
      if (/** @type {InputEvent} */ (event).inputType?.startsWith('insertFrom')) this.#verify();
      else output.startRun('json');
    });
    this.#acceptDrops();
  }

  /** Replaces the input and verifies it. @param {string} text */
  load(text) {
    this.#showText(text);
    return this.#verify();
  }

  clear() {
    this.#showText('');
  }

  /** @param {string} text */
  #setText(text) {
    this.#text = text;
    this.#unreadFile = undefined;
    this.#fileNote.hidden = true;
  }

  /** @param {string} text */
  #showText(text) {
    this.#setText(text);
    const isShown = text.length <= MAX_SHOWN_CHARACTERS;
    this.#textArea.value = isShown ? text : '';
    this.#fileNote.hidden = isShown;
    setText(this.#fileNote, t('verify.notShown'));
  }

  async #verify() {
    const run = this.#output.startRun('json');
    run.show(h('p', { class: 'empty' }, t('fair.checking')));
    await this.#inspectInput(run);
    run.scrollIntoView();
  }

  /** @param {Run} run */
  async #inspectInput(run) {
    const file = this.#unreadFile;
    if ((file?.size ?? this.#text.length) > MAX_MEGABYTES * 1e6)
      return run.showError(t('verify.tooLarge', { megabytes: MAX_MEGABYTES }));
    if (file) {
      const text = await readFileText(file).catch((error) =>
        run.showError(t('verify.fileError', { name: file.name, reason: error.message })),
      );
      if (run.signal.aborted || text === undefined) return;
      this.#showText(text);
    }
    const records = this.#text.trim() ? splitRecords(this.#text) : [];
    if (records.length === 0) return run.showError(t('verify.empty'));
    const results = [];
    for (const record of records) {
      results.push(
        await inspect(record).catch((error) =>
          error instanceof InspectionError ? error : Promise.reject(error),
        ),
      );
      if (run.signal.aborted) return;
    }
    run.show(...(await createReportCards(results)));
  }

  /** @param {File | undefined} file */
  #loadFile(file) {
    if (!file) return;
    this.clear();
    this.#unreadFile = file;
    this.#fileInput.value = '';
    this.#onEdit();
    this.#verify();
  }

  async #loadLatestRound() {
    this.#onEdit();
    const run = this.#output.startRun('json');
    try {
      const [record] = (await fetchJson('api/rounds?last=1')).rounds;
      if (!record) run.showError(t('verify.noRounds'));
      else if (!run.signal.aborted) this.load(JSON.stringify(record, null, 2));
    } catch (error) {
      run.showError(describeError(error));
    }
  }

  #acceptDrops() {
    const { classList } = this.element;
    addEventListener('dragleave', () => classList.remove('dragging'));
    addEventListener('dragover', (event) => {
      event.preventDefault();
      classList.add('dragging');
    });
    addEventListener('drop', (event) => {
      classList.remove('dragging');
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#loadFile(event.dataTransfer.files[0]);
    });
  }
}
