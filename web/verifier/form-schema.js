// Which schemes and games the form offers, and the fields of each. A field's name is also its
// parameter in a link, and the member of a GFS or KOCase record where one exists.

import { CHAIN_SCHEMES } from '../fair/chain-schemes.js';
import { GAMES } from '../fair/games.js';
import { getSeedPairGames } from '../fair/inspect/derivation.js';
import { KOCASE_SCHEME } from '../fair/inspect/kocase.js';
import { STAKE_GAMES } from '../fair/stake-games.js';
import { t, translateOr } from '../text/verify-texts.js';

/**
 * @typedef {Record<string, string>} FormValues The text of each field, with `scheme` and `game`.
 *
 * @typedef {object} FieldSpec
 * @property {string} name
 * @property {string} label
 * @property {'hash' | 'text' | 'integer' | 'decimal' | 'list' | 'choice'} type
 * @property {'required' | 'optional' | 'evidence'} role Evidence is compared, and is no input of the result.
 * @property {string} [placeholder]
 * @property {string} [unit]
 * @property {[string, string][]} [options] Values and labels of a `choice`.
 */

/** @type {Record<string, string[]>} */
export const GAMES_BY_SCHEME = {
  gfs: [...Object.keys(GAMES), 'crash'],
  [KOCASE_SCHEME]: ['dice'],
  stake: [...Object.keys(STAKE_GAMES), 'crash'],
  ...Object.fromEntries(
    Object.keys(CHAIN_SCHEMES)
      .filter((name) => name !== 'gfs' && name !== 'stake')
      .map((name) => [name, ['crash']]),
  ),
  aviator: ['crash'],
};

/** @param {string} name */
export const getFieldLabel = (name) => translateOr(`form.field.${name}`, name);

/**
 * @param {string} name
 * @param {FieldSpec['type']} type
 * @param {FieldSpec['role']} role
 * @param {Partial<FieldSpec>} [overrides]
 * @returns {FieldSpec}
 */
const defineField = (name, type, role, overrides) => ({
  name,
  label: getFieldLabel(name),
  type,
  role,
  ...overrides,
});

/** @param {string} scheme @param {string} game */
function listSeedPairFields(scheme, game) {
  const { parameter } = getSeedPairGames(scheme)[game];
  const isList = ['mines', 'keno', 'blackjack', 'hilo'].includes(game);
  return [
    defineField('serverSeed', scheme === 'stake' ? 'text' : 'hash', 'required'),
    defineField('clientSeed', 'text', 'required'),
    defineField('nonce', 'integer', 'required'),
    ...(parameter
      ? [
          defineField(parameter.name, parameter.isInteger ? 'integer' : 'decimal', 'optional', {
            placeholder: String(parameter.defaultValue),
          }),
        ]
      : []),
    defineField('commitment', 'hash', 'evidence'),
    defineField('result', isList ? 'list' : 'decimal', 'evidence', {
      label: translateOr(`form.result.${game}`, getFieldLabel('result')),
      placeholder: translateOr(`form.example.${game}`, ''),
    }),
  ];
}

const listKocaseFields = () => [
  defineField('serverSeed', 'hash', 'required'),
  defineField('clientSeed', 'text', 'required'),
  defineField('nonce', 'integer', 'required'),
  defineField('target', 'decimal', 'required'),
  defineField('direction', 'choice', 'required', {
    options: [
      ['over', t('form.direction.over')],
      ['under', t('form.direction.under')],
    ],
  }),
  defineField('wager', 'decimal', 'required', { unit: 'KC' }),
  defineField('commitment', 'hash', 'evidence'),
  defineField('result', 'decimal', 'evidence', { label: t('form.result.dice') }),
  defineField('payout', 'decimal', 'evidence', { unit: 'KC' }),
];

const listAviatorFields = () => [
  ...['serverSeed', 'clientSeed1', 'clientSeed2', 'clientSeed3'].map((name) =>
    defineField(name, 'text', 'required'),
  ),
  defineField('commitment', 'hash', 'evidence'),
  defineField('digest', 'hash', 'evidence'),
  defineField('result', 'decimal', 'evidence'),
];

/** @param {string} scheme */
function listChainFields(scheme) {
  const isGfs = scheme === 'gfs';
  return [
    defineField('gameHash', 'hash', 'required'),
    defineField('salt', 'text', isGfs ? 'required' : 'optional', {
      placeholder: isGfs ? '' : t('form.publishedSalt'),
    }),
    defineField('index', 'integer', 'optional', { placeholder: t('form.optional') }),
    ...(isGfs ? [defineField('houseEdge', 'decimal', 'optional', { placeholder: '0.01' })] : []),
    ...(CHAIN_SCHEMES[scheme].terminatingHash ? [] : [defineField('terminatingHash', 'hash', 'evidence')]),
    ...(isGfs ? [defineField('previousHash', 'hash', 'evidence')] : []),
    defineField('result', 'decimal', 'evidence'),
  ];
}

/** @param {string} scheme @param {string} game One of `GAMES_BY_SCHEME[scheme]`. @returns {FieldSpec[]} */
export function listFields(scheme, game) {
  if (scheme === KOCASE_SCHEME) return listKocaseFields();
  if (scheme === 'aviator') return listAviatorFields();
  return game === 'crash' ? listChainFields(scheme) : listSeedPairFields(scheme, game);
}
