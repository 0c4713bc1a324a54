import { InspectionError } from '../fair/inspect/fields.js';
import { t, translateOr } from '../text/verify-texts.js';
import { createDerivationList, createVerdictBox } from '../ui/checks.js';
import { h } from '../ui/dom.js';
import { createInspectionList } from '../ui/inspection-list.js';
import { createEarlierGames } from './earlier-games.js';
import { createHeadline } from './headline.js';
/** @import { Report } from '../fair/inspect/report.js' */

/** @typedef {Report | InspectionError} InspectionResult */

const MAX_CARDS = 20;
const STATUSES_WORST_FIRST = /** @type {const} */ (['mismatch', 'unreadable', 'incomplete', 'matches']);

/** @param {InspectionResult} result */
const getStatus = (result) => (result instanceof InspectionError ? 'unreadable' : result.status);

/** @param {ReturnType<typeof getStatus>} status @param {string} title @param {string} text */
const createStatusBox = (status, title, text) =>
  createVerdictBox(status === 'unreadable' ? 'incomplete' : status, title, text);

/** @param {string} status @param {import('../ui/dom.js').Child[]} content */
const createCard = (status, ...content) =>
  h('article', { class: 'report card', 'data-status': status }, ...content);

/** @param {Report} report @param {boolean} isOpen */
function createDerivation(report, isOpen) {
  const { working } = report.bets.find((bet) => bet.status === 'mismatch') ?? report;
  return (
    working.length > 0 &&
    h('details', { open: isOpen }, h('summary', {}, t('verify.working')), createDerivationList(working))
  );
}

/**
 * @param {InspectionResult} result
 * @param {{recordNumber?: number, description?: string}} [options] `recordNumber` is for a file of several
 *   records, whose cards are compact. `description` names what was checked.
 */
export async function createReportCard(result, { recordNumber, description } = {}) {
  const status = getStatus(result);
  const verdict = t(`verify.${status}`);
  const title = recordNumber ? t('verify.numbered', { number: recordNumber, title: verdict }) : verdict;
  if (result instanceof InspectionError)
    return createCard(status, createStatusBox(status, title, `${result.message} [${result.code}]`));

  const { kind, checks, mistake, notes, subject } = result;
  const explanation = t(`verify.${result.status}.about`, { kind: description ?? t(`kind.${kind}`) });
  return createCard(
    status,
    !recordNumber && createHeadline(result),
    createStatusBox(status, title, explanation),
    ...notes.map((note) => h('p', { class: 'hint' }, note)),
    createInspectionList(checks),
    mistake && h('p', {}, t('verify.mistake', { mistake: translateOr(`mistake.${mistake}`, mistake) })),
    createDerivation(result, !recordNumber),
    !recordNumber && subject?.chain && (await createEarlierGames(subject.chain)),
  );
}

/** The result of a chain's game, with no verdict yet. @param {Report} report @param {HTMLElement} progressBar */
export const createPendingCard = (report, progressBar) =>
  createCard(
    'pending',
    createHeadline(report),
    h('label', { class: 'field' }, t('form.walking'), progressBar),
    createDerivation(report, true),
  );

/** @param {InspectionResult[]} results One for each record of the input. */
export async function createReportCards(results) {
  if (results.length === 1) return [await createReportCard(results[0])];
  const groups = STATUSES_WORST_FIRST.map((status) =>
    [...results.entries()].filter(([, result]) => getStatus(result) === status),
  );
  const counts = Object.fromEntries(
    STATUSES_WORST_FIRST.map((status, index) => [status, groups[index].length]),
  );
  const ordered = groups.flat();
  const worstStatus = getStatus(ordered[0][1]);
  const summary = t('verify.summary', { total: results.length, ...counts });
  const truncationNote = results.length > MAX_CARDS ? t('verify.shown', { shown: MAX_CARDS }) : '';
  const cards = ordered
    .slice(0, MAX_CARDS)
    .map(([index, result]) => createReportCard(result, { recordNumber: index + 1 }));
  return [
    createStatusBox(worstStatus, t(`verify.${worstStatus}`), `${summary} ${truncationNote}`),
    ...(await Promise.all(cards)),
  ];
}
