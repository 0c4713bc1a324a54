// Reads the game and the seeds of a seed-pair record: strictly if it has `spec`, and else leniently.

import { t } from '../../text/verify-texts.js';
import { GAMES } from '../games.js';
import {
  createFieldError,
  createHexReader,
  createReader,
  InspectionError,
  isObject,
  listMembers,
  readAny,
  readNumber,
} from './fields.js';
import { readCommitments, readLenientNumber, readSeed, readServerSeed } from './lenient.js';
/** @import { SeedGame } from '../games.js' */
/** @import { Fields } from './fields.js' */

export const readGfsClientSeed = createReader(
  (value) => typeof value === 'string' && /^[^:]{1,64}$/.test(value),
  t('field.clientSeed'),
);

/** @param {NonNullable<SeedGame['parameter']>} spec @param {unknown} given @param {string} name */
export function readParameter({ defaultValue, min, max, isInteger }, given, name) {
  const value = readNumber(given ?? defaultValue, name);
  if (value >= min && value <= max && (!isInteger || Number.isInteger(value))) return value;
  throw createFieldError(name, t(isInteger ? 'field.wholeRange' : 'field.range', { min, max }));
}

/** @param {Fields} record @param {unknown} result Its length can give the number of mines or draws. */
export function readGame(record, result) {
  const isStrict = record.has('spec');
  const stated = record.readRequired('game', readAny);
  const game = typeof stated === 'string' && (isStrict ? stated : stated.toLowerCase());
  if (!game || !Object.hasOwn(GAMES, game))
    throw new InspectionError(
      'unknown_game',
      t('field.oneOf', { words: Object.keys(GAMES).join(', ') }),
      'game',
    );
  const spec = GAMES[game].parameter;
  const params = record.readOptional('params', createReader(isObject, t('field.object'))) ?? {};
  for (const [key, value] of listMembers(params)) {
    if (key !== spec?.name)
      throw new InspectionError('unused_parameter', t('field.unused', { game }), `params.${key}`);
    if (value !== null) (isStrict ? readNumber : readLenientNumber)(value, `params.${key}`);
  }
  if (!spec) return { game, parameter: 0 };

  const path = `params.${spec.name}`;
  if (isStrict) return { game, parameter: readParameter(spec, params[spec.name], path) };
  const resultLength =
    (game === 'mines' || game === 'keno') && Array.isArray(result) ? result.length : undefined;
  const given = params[spec.name] ?? record.get(spec.name) ?? resultLength ?? spec.defaultValue;
  return { game, parameter: readParameter(spec, readLenientNumber(given, path), path) };
}

/** Also validates the commitments. @param {Fields} record */
export async function readSeeds(record) {
  const isStrict = record.has('spec');
  /** @type {string | undefined} */
  const serverSeed = isStrict
    ? record.readOptional('serverSeed', createHexReader(32))
    : await readServerSeed(record);
  readCommitments(record);
  return {
    serverSeed,
    clientSeed: record.readRequired('clientSeed', isStrict ? readGfsClientSeed : readSeed),
  };
}
