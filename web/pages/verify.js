// The inspector imports this on demand, and checking a record must cause no request.
import '../fair/cosignature.js';
import { hasWebCrypto } from '../fair/crypto.js';
import { InspectionError } from '../fair/inspect/fields.js';
import { renderDocumentPage } from '../shell/page-layout.js';
import { t } from '../text/verify-texts.js';
import { createUncheckedBox } from '../ui/checks.js';
import { h } from '../ui/dom.js';
import { VerifierForm } from '../verifier/form.js';
import { JsonInput } from '../verifier/json-input.js';
import { convertRecordToValues, parseLink } from '../verifier/links.js';
import { Output } from '../verifier/output.js';

const HEADING = { title: t('verify.title'), lead: t('verify.lead') };
const EMPTY_FORM = { scheme: 'gfs', game: 'dice' };

/** After an edit, the URL must not name other values than those that the verdict is about. */
function removeFragment() {
  if (location.hash) history.replaceState(null, '', location.pathname + location.search);
}

function renderVerifier() {
  const output = new Output();
  const form = new VerifierForm(output, removeFragment);
  const jsonInput = new JsonInput(output, removeFragment);

  function loadFragment() {
    const run = output.startRun('form');
    form.setValues(EMPTY_FORM);
    jsonInput.clear();
    try {
      const link = parseLink(location.hash.slice(1));
      if (link && 'record' in link) {
        // The verdict is the record's, since the form has no field for a signature.
        form.setValues(convertRecordToValues(link.record) ?? EMPTY_FORM);
        jsonInput.load(link.record);
      } else if (link) {
        form.setValues(link.values);
        form.calculate({ isRequested: Object.keys(link.values).length > Object.keys(EMPTY_FORM).length });
      }
    } catch (error) {
      if (!(error instanceof InspectionError)) throw error;
      run.showError(error.message);
      run.scrollIntoView();
    }
  }

  renderDocumentPage(
    'verify',
    HEADING,
    h('div', { class: 'verifier' }, form.element, jsonInput.element, output.element),
    h('p', { class: 'hint' }, t('verify.caveat')),
  );
  addEventListener('hashchange', loadFragment);
  loadFragment();
}

if (hasWebCrypto()) renderVerifier();
else renderDocumentPage('verify', HEADING, createUncheckedBox(t('fair.insecure')));
