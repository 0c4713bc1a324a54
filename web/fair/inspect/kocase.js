import { t } from '../../text/verify-texts.js';
import { toBytes, fromHex, hmacSha256, sha256, readWords } from '../crypto.js';
import { deriveRoll, settleBet } from '../kocase.js';
import {
  readHash,
  createHexReader,
  createFieldError,
  readNumber,
  createReader,
  readText,
  createEnumReader,
} from './fields.js';
import { compareField, createFinding, Report, UNREVEALED } from './report.js';
/** @import { Fields, Reader } from './fields.js' */

export const KOCASE_SCHEME = 'kocase-dice-v1';

/** @param {number} bits @returns {Reader<bigint>} JSON keeps big integers exact only as strings. */
const createBigIntReader = (bits) => (value, name) => {
  const isInteger =
    typeof value === 'string' ? /^\+?\d{1,64}$/.test(value) : Number.isSafeInteger(value) && value >= 0;
  if (!isInteger || BigInt(value) >> BigInt(bits)) throw createFieldError(name, t('field.bigInteger'));
  return BigInt(value);
};

/** @type {Reader<number>} */
const readDecimal = (value, name) =>
  readNumber(
    typeof value === 'string' && /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(value) ? +value || 0 : value,
    name,
  );

/** @param {bigint} amount */
const toJsonAmount = (amount) => (amount <= Number.MAX_SAFE_INTEGER ? Number(amount) : String(amount));

/** @param {Fields} record */
function readBet(record) {
  const clientSeed = record.readRequired('clientSeed', readText);
  if (toBytes(clientSeed).length > 1024)
    throw createFieldError('clientSeed', t('field.maxBytes', { bytes: 1024 }));
  const nonce = record.readRequired('nonce', createBigIntReader(64));
  if (nonce === 0n) throw createFieldError('nonce', t('field.firstNonce'));
  const target = record.readRequired('target', readNumber);
  /** @type {'over' | 'under'} */
  const direction = record.readRequired('direction', createEnumReader('over', 'under'));
  const wager = record.readRequired('wager', createBigIntReader(64));
  const [min, max] = direction === 'over' ? [0.01, 99.98] : [0.02, 99.99];
  if (Math.round(target * 100) / 100 !== target || target < min || target > max)
    throw createFieldError('target', t('field.target', { min, max }));
  const claims = {
    roll: record.readOptional('roll', readNumber),
    win: record.readOptional(
      'win',
      createReader((value) => typeof value === 'boolean', t('field.oneOf', { words: 'true, false' })),
    ),
    multiplier: record.readOptional('multiplier', readDecimal),
    payout: record.readOptional('payout', (value, name) =>
      toJsonAmount(createBigIntReader(128)(value, name)),
    ),
  };
  return { nonce, message: `${clientSeed}:${nonce}`, target, direction, wager, claims };
}

/** @param {Fields} record A KOCase dice bet. */
export async function inspectKocase(record) {
  const serverSeed = record.readOptional('serverSeed', createHexReader(32));
  const published = record.readOptional('serverSeedHash', readHash);
  const hashScheme = record.readOptional('hashScheme', createEnumReader('bytes', 'hex'));
  const bet = readBet(record);

  const report = new Report('kocase', Number(bet.nonce));
  let [commitmentFinding, outcome] = [UNREVEALED, UNREVEALED];
  if (serverSeed) {
    const [hashOfBytes, hashOfText] = [await sha256(fromHex(serverSeed)), await sha256(serverSeed)];
    report.addStep('step.seedBytes', hashOfBytes);
    report.addStep('step.seedText', hashOfText);
    commitmentFinding = await compareField(
      'serverSeedHash',
      published,
      hashScheme === 'hex' ? hashOfText : hashOfBytes,
      async () => [
        ['decoded-seed', hashOfBytes],
        ['seed-as-text', hashOfText],
      ],
    );
    outcome = await checkOutcome(serverSeed, bet, report);
  }
  report.addCheck('Commitment', commitmentFinding);
  if (record.has('signature', 'signer'))
    report.addCheck('Signature', createFinding('unsupported', 'found.noSignatureHere'));
  report.addCheck('Outcome', outcome);
  return report;
}

/** @param {string} serverSeed @param {ReturnType<typeof readBet>} bet @param {Report} report */
async function checkOutcome(serverSeed, bet, report) {
  const { message, wager, claims } = bet;
  const digest = await hmacSha256(fromHex(serverSeed), message);
  const derived = deriveRoll(digest);
  if (!derived) throw createFieldError('nonce', t('field.noRoll'));
  const { chance, millionths, win, payout } = settleBet(bet, derived.roll);
  const multiplier = millionths / 1e6;
  report.computed = { ...derived, win, multiplier: multiplier.toFixed(6), payout: toJsonAmount(payout) };
  report.subject = { game: 'dice', target: bet.target, direction: bet.direction, wager, winChance: chance };
  report.addStep('step.kocaseHmac', digest, { message });
  report.addStep('step.windows', readWords(digest).slice(0, derived.skipped + 1));
  report.addStep('step.roll', derived.roll);
  report.addStep('step.chance', chance);
  report.addStep('step.multiplier', multiplier);
  report.addStep('step.payout', payout);

  const exactMillionths = 9_500_000_000n / BigInt(Math.round(chance * 100));
  const findings = [
    await compareField('roll', claims.roll, derived.roll, async () => [
      ['seed-as-text', deriveRoll(await hmacSha256(serverSeed, message))?.roll],
      ['no-skip', (readWords(digest)[0] % 10_000) / 100],
    ]),
    await compareField('win', claims.win ?? win, win),
    await compareField('multiplier', claims.multiplier ?? multiplier, multiplier),
    await compareField('payout', claims.payout, toJsonAmount(payout), async () => [
      ['exact-multiplier', win && toJsonAmount((wager * exactMillionths) / 1_000_000n)],
      ['rounding', win && toJsonAmount((wager * BigInt(millionths) + 500_000n) / 1_000_000n)],
    ]),
  ];
  const [rollFinding, , , payoutFinding] = findings;
  const worstFinding =
    findings.find(({ state }) => state === 'mismatch') ??
    findings.find(({ state }) => state !== 'matches') ??
    rollFinding;
  // A payout's mistake is named only beside the right roll.
  return {
    ...worstFinding,
    mistake: (rollFinding.state === 'matches' ? payoutFinding : rollFinding).mistake,
  };
}
