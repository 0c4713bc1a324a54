// Turns the form's values into a report. It does not touch the DOM.

import { fromHex, sha256 } from '../fair/crypto.js';
import {
  deriveAviatorResult,
  deriveCommitment,
  deriveSeedPairResult,
  getSeedPairGames,
} from '../fair/inspect/derivation.js';
import {
  createFieldError,
  createHexReader,
  Fields,
  readDigest,
  readHash,
  readInteger,
  readText,
} from '../fair/inspect/fields.js';
import { inspectKocase, KOCASE_SCHEME } from '../fair/inspect/kocase.js';
import { createFinding, Report } from '../fair/inspect/report.js';
import { readGfsClientSeed, readParameter } from '../fair/inspect/seed-pair-fields.js';
import { t } from '../text/verify-texts.js';
import { calculateChainGame } from './chain-calculation.js';
import { compareEvidence, NO_RESULT } from './evidence.js';
import { listFields } from './form-schema.js';
import { formatKc, parseFormValues } from './form-values.js';
/** @import { SeedPairBet } from '../fair/inspect/derivation.js' */

const NO_COMMITMENT = createFinding('not-provided', 'form.noCommitment');
/** @type {Record<string, string>} */
const SUIT_LETTERS = { '♣': 'C', '♦': 'D', '♥': 'H', '♠': 'S' };

/** @param {Fields} fields @param {string} calculated */
function checkCommitment(fields, calculated) {
  const entered = fields.readOptional('commitment', readHash);
  return entered ? compareEvidence(entered, calculated) : NO_COMMITMENT;
}

/** @param {string} item As `10h` or `T♥`, which give `TH`. */
function parseCard(item) {
  const [, rank, suit] = /^(10|[2-9TJQKA])([CDHS♣♦♥♠])\ufe0e?$/.exec(item.toUpperCase()) ?? [];
  if (!rank) throw createFieldError('result', t('field.cards', { item }));
  return rank.replace('10', 'T') + (SUIT_LETTERS[suit] ?? suit);
}

/** @param {string} game @param {any} entered @param {any} calculated */
function compareSeedPairResult(game, entered, calculated) {
  if (entered === undefined) return NO_RESULT;
  if (game === 'plinko') return compareEvidence(entered, calculated.bucket);
  if (game === 'blackjack' || game === 'hilo')
    return compareEvidence(entered.map(parseCard), calculated.slice(0, entered.length));
  if (game !== 'mines' && game !== 'keno') return compareEvidence(entered, calculated);
  // A list that is still being typed is no evidence against the operator.
  if (entered.length !== calculated.length || !/^[\d,]+$/.test(entered.join()))
    throw createFieldError('result', t('field.numbers', { count: calculated.length }));
  const sortNumbers = (/** @type {unknown[]} */ items) => items.map(Number).sort((a, b) => a - b);
  return compareEvidence(sortNumbers(entered), sortNumbers(calculated));
}

/** @param {SeedPairBet} bet @param {unknown} entered @param {Report} report */
async function checkSeedPairResult(bet, entered, report) {
  await deriveSeedPairResult(bet, report);
  return compareSeedPairResult(bet.game, entered, report.computed);
}

/** @param {'gfs' | 'stake'} scheme @param {string} game @param {Fields} fields */
async function calculateSeedPairBet(scheme, game, fields) {
  const { parameter } = getSeedPairGames(scheme)[game];
  /** @type {SeedPairBet} */
  const bet = {
    scheme,
    game,
    serverSeed: fields.readRequired('serverSeed', scheme === 'gfs' ? createHexReader(32) : readText),
    clientSeed: fields.readRequired('clientSeed', scheme === 'gfs' ? readGfsClientSeed : readText),
    nonce: fields.readRequired('nonce', readInteger),
    parameter: parameter ? readParameter(parameter, fields.get(parameter.name), parameter.name) : 0,
  };
  const report = new Report('single-player', bet.nonce);
  report.addCheck('Commitment', checkCommitment(fields, await deriveCommitment(bet.serverSeed, report)));
  let outcome = await checkSeedPairResult(bet, fields.get('result'), report);
  // The form opens on GFS, so that scheme may be a default and not the player's choice.
  if (outcome.state === 'mismatch' && scheme === 'gfs' && Object.hasOwn(getSeedPairGames('stake'), game)) {
    const stakeBet = { ...bet, scheme: /** @type {const} */ ('stake') };
    const { state } = await checkSeedPairResult(stakeBet, fields.get('result'), new Report('single-player'));
    if (state === 'matches')
      outcome = createFinding('unsupported', 'form.otherScheme', { scheme: t('form.scheme.stake') });
  }
  report.addCheck('Outcome', outcome);
  return report;
}

/** KOCase has published both kinds of hash. @param {Fields} fields */
async function checkKocaseCommitment(fields) {
  const serverSeed = fields.get('serverSeed');
  if (checkCommitment(fields, await sha256(serverSeed)).state === 'matches')
    return createFinding('matches', 'form.commitmentOfText');
  const finding = checkCommitment(fields, await sha256(fromHex(serverSeed)));
  return finding.state === 'matches' ? createFinding('matches', 'form.commitmentOfBytes') : finding;
}

/** @param {Fields} fields */
async function calculateKocaseBet(fields) {
  const { result, payout, ...inputs } = fields.own;
  const { computed, subject, working } = await inspectKocase(new Fields(inputs));
  const calculated = /** @type {{roll: number, payout: number | string}} */ (computed);
  const report = Object.assign(new Report('kocase'), { computed, subject, working });
  report.addCheck('Commitment', await checkKocaseCommitment(fields));
  report.addCheck('Outcome', result === undefined ? NO_RESULT : compareEvidence(result, calculated.roll));
  report.addCheck(
    'Payout',
    payout === undefined
      ? createFinding('not-provided', 'form.noPayout')
      : compareEvidence(formatKc(payout), formatKc(calculated.payout)),
  );
  return report;
}

/** @param {Fields} fields */
async function calculateAviatorRound(fields) {
  const seeds = ['serverSeed', 'clientSeed1', 'clientSeed2', 'clientSeed3'].map((name) =>
    fields.readRequired(name, readText),
  );
  const report = new Report('aviator');
  report.addCheck('Commitment', checkCommitment(fields, await deriveCommitment(seeds[0], report)));
  const digest = await deriveAviatorResult(seeds, report);
  if (fields.readOptional('digest', readDigest) !== digest) report.notes.push(t('note.aviatorUnconfirmed'));
  if (fields.has('digest'))
    report.addCheck('Digest', compareEvidence(fields.readRequired('digest', readDigest), digest));
  report.addCheck(
    'Outcome',
    fields.has('result') ? compareEvidence(fields.get('result'), report.computed) : NO_RESULT,
  );
  return report;
}

/**
 * @param {import('./form-schema.js').FormValues} values
 * @param {import('./chain-calculation.js').WalkOptions} [options]
 * @returns {Promise<Report>}
 * @throws {import('../fair/inspect/fields.js').InspectionError} It names the field at fault.
 */
export async function calculate(values, options = {}) {
  const { scheme, game } = values;
  const fields = parseFormValues(listFields(scheme, game), values);
  if (scheme === KOCASE_SCHEME) return calculateKocaseBet(fields);
  if (scheme === 'aviator') return calculateAviatorRound(fields);
  if (game === 'crash') return calculateChainGame(scheme, fields, options);
  return calculateSeedPairBet(scheme === 'stake' ? 'stake' : 'gfs', game, fields);
}
