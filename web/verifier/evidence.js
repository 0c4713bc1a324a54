import { toCanonicalJson } from '../fair/canonical.js';
import { createFinding } from '../fair/inspect/report.js';

export const NO_RESULT = createFinding('not-provided', 'form.noResult');

/** @param {unknown} value */
const formatValue = (value) => (Array.isArray(value) ? value.join(', ') : String(value));

/** Compares a value that the player entered with the calculated one. @param {unknown} entered @param {unknown} calculated */
export const compareEvidence = (entered, calculated) =>
  toCanonicalJson(entered) === toCanonicalJson(calculated)
    ? createFinding('matches', 'found.agrees')
    : createFinding('mismatch', 'form.differs', {
        entered: formatValue(entered),
        calculated: formatValue(calculated),
      });
