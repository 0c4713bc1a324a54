// The form's calculation for one game of a hash chain.

import { CHAIN_SCHEMES, replaceSalt } from '../fair/chain-schemes.js';
import { countLinks } from '../fair/chain-walk.js';
import { checkChainOutcome, deriveLink } from '../fair/inspect/chain-outcome.js';
import { readHouseEdge, readSalt } from '../fair/inspect/crash.js';
import { createHexReader, readHash, readInteger } from '../fair/inspect/fields.js';
import { createFinding, Report } from '../fair/inspect/report.js';
import { formatNumber } from '../text/format.js';
import { compareEvidence, NO_RESULT } from './evidence.js';
/** @import { Fields } from '../fair/inspect/fields.js' */
/** @import { Finding } from '../fair/inspect/report.js' */

/** @typedef {ReturnType<typeof readChainInput>} ChainInput */

/**
 * @typedef {object} WalkOptions The walk along a chain can take seconds.
 * @property {AbortSignal} [signal]
 * @property {(fraction: number) => void} [onProgress]
 * @property {(report: Report) => void} [onPreliminary] Gets the result before the walk.
 */

const MAX_LINKS = 20_000_000;
/** How far past the stated game number the walk goes, to name the hash's true number. */
const SEARCH_MARGIN_LINKS = 10_000;

/** @param {string} schemeName @param {Fields} fields */
function readChainInput(schemeName, fields) {
  const hash = fields.readRequired('gameHash', createHexReader(32));
  const salt =
    schemeName === 'gfs' ? fields.readRequired('salt', readSalt) : fields.readOptional('salt', readSalt);
  const published = CHAIN_SCHEMES[schemeName];
  const scheme = {
    ...(salt ? replaceSalt(published, salt) : published),
    terminatingHash: fields.readOptional('terminatingHash', readHash) ?? published.terminatingHash,
    houseEdge: fields.readOptional('houseEdge', readHouseEdge) ?? 0.01,
  };
  return {
    scheme,
    hash,
    game: fields.readOptional('index', readInteger),
    previousHash: fields.readOptional('previousHash', readHash),
    enteredResult: /** @type {number | undefined} */ (fields.get('result')),
  };
}

/** @param {ChainInput} input @param {Finding} commitment */
async function buildReport({ previousHash, enteredResult, ...position }, commitment) {
  const report = new Report('crash');
  const link = await deriveLink(position, report);
  report.addCheck('Commitment', commitment);
  if (previousHash) report.addCheck('Chain link', compareEvidence(previousHash, link));
  const outcome = await checkChainOutcome(position, enteredResult, report);
  if (outcome.state === 'mismatch')
    report.addCheck('Outcome', compareEvidence(enteredResult, report.computed));
  else report.addCheck('Outcome', outcome.state === 'not-provided' ? NO_RESULT : outcome);
  return report;
}

/** @param {ChainInput} input @param {number | null} linkCount @param {number} maxLinks @returns {Finding} */
function checkWalk({ scheme, game }, linkCount, maxLinks) {
  const { terminatingHash = '', firstGame, lastGame } = scheme;
  const values = { terminatingHash, links: formatNumber(linkCount ?? maxLinks) };
  if (linkCount === null) {
    const isExhaustive = firstGame - 1 + maxLinks >= (game ?? lastGame);
    return isExhaustive
      ? createFinding('mismatch', 'form.offChain', values)
      : createFinding('unsupported', 'form.walkLimit', values);
  }
  if (linkCount === 0) return createFinding('mismatch', 'found.gameZero');
  const foundGame = firstGame - 1 + linkCount;
  const found = formatNumber(foundGame);
  return game === undefined || game === foundGame
    ? createFinding('matches', 'form.onChain', { ...values, found })
    : createFinding('mismatch', 'form.otherGame', { found, stated: formatNumber(game) });
}

/** @param {string} schemeName @param {Fields} fields @param {WalkOptions} options */
export async function calculateChainGame(schemeName, fields, options) {
  const input = readChainInput(schemeName, fields);
  const { scheme, hash, game, previousHash } = input;
  const { terminatingHash, linkInput, firstGame, lastGame } = scheme;
  if (game !== undefined && (game < firstGame || game > lastGame))
    return buildReport(input, createFinding('mismatch', 'form.noSuchGame', { game: formatNumber(game) }));
  if (!terminatingHash) {
    const finding = createFinding('not-provided', 'form.noTerminatingHash');
    return buildReport(input, { ...finding, optional: previousHash !== undefined });
  }

  options.onPreliminary?.(await buildReport(input, createFinding('not-provided', 'form.walking')));
  const farthestGame = Math.min(lastGame, (game ?? Infinity) + SEARCH_MARGIN_LINKS);
  const maxLinks = Math.min(MAX_LINKS, farthestGame - firstGame + 1);
  const linkCount = await countLinks({ hash, terminatingHash, linkInput, maxLinks }, options);
  return buildReport(
    { ...input, game: linkCount === null ? game : firstGame - 1 + linkCount },
    checkWalk(input, linkCount, maxLinks),
  );
}
