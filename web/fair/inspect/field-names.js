// Maps other sites' spellings of a member to the record's field names.

import { t } from '../../text/verify-texts.js';
import { createFieldError, getMember, isObject, listMembers } from './fields.js';

/** Recognised in any case and with any punctuation. */
const FIELDS = `
  spec profile scheme game params serverSeed serverSeedHash hashScheme commitment clientSeed nonce cursor result at
  signer signature beacon gameHash previousHash terminatingHash salt index id houseEdge segments rows mines draws
  decks target direction wager roll win multiplier payout playerSeeds seedSHA256 betCount publishedAt startedAt
  playerSeed1 playerSeed2 playerSeed3 cosignature`;

const ALIASES = {
  game: 'gamename gametype',
  serverSeed:
    'serverseedseed revealedseed revealedserverseed unhashedserverseed serverseedunhashed serverseedrevealed',
  serverSeedHash: 'serverhash serverseedsha256 seedcommitment serverseedcommitment',
  clientSeed: 'clientseedseed playerseed userseed',
  result: 'outcome stateresult gameresult bust crash crashpoint',
  mines: 'minecount minescount stateminescount',
  previousHash: 'prevhash previousgamehash',
  index: 'gamenumber',
  playerSeeds: 'clientseeds',
  playerSeed1: 'clientseed1',
  playerSeed2: 'clientseed2',
  playerSeed3: 'clientseed3',
  seedSHA256: 'combinedhash combinedsha512hash sha512',
};

/** @type {Map<string, string>} */
const FIELD_BY_NAME = new Map();
for (const field of FIELDS.trim().split(/\s+/)) FIELD_BY_NAME.set(field.toLowerCase(), field);
for (const [field, aliases] of Object.entries(ALIASES))
  for (const alias of aliases.split(' ')) FIELD_BY_NAME.set(alias, field);

/** @param {string} path A member's name, or `parent.child`. @returns The field that it denotes, if any. */
export function findField(path) {
  const name = path.replace(/[^a-zA-Z\d]/g, '').toLowerCase();
  const isSeedHash = /seed/.test(name) && /hash/.test(name) && !/next|prev|client|active|unhashed/.test(name);
  return FIELD_BY_NAME.get(name) ?? (isSeedHash ? 'serverSeedHash' : undefined);
}

/** Values of different kinds, such as the result `"win"` beside a crash point, are no conflict. @param {unknown[]} values */
function isConflict(...values) {
  const isHash = (/** @type {unknown} */ value) =>
    typeof value === 'string' && /^[\da-f]{64}$/i.test(value.trim());
  if (!values.every(isHash) && !values.every((value) => typeof value === 'number')) return false;
  const [first, second] = values.map((value) => String(value).trim().toLowerCase());
  return first !== second;
}

/** @param {unknown} record One that claims a specification or is signed is returned unchanged. */
export function renameMembers(record) {
  const has = (/** @type {string} */ name) => getMember(record, name) !== undefined;
  if (
    !isObject(record) ||
    ['gameHash', 'salt', 'result'].every(has) ||
    ['spec', 'seal', 'signature'].some(has)
  )
    return record;
  const members = new Map(Object.entries(record));
  for (const [key, parent] of listMembers(record)) {
    const nested = listMembers(parent).map(([name, child]) => [`${key}.${name}`, child]);
    for (const [path, value] of [...nested, [key, parent]]) {
      const field = findField(path);
      if (!field || field === path) continue;
      if (field !== key && isConflict(members.get(field), value))
        throw createFieldError(field, t('field.conflict', { path }));
      // In `{"serverSeed": {"seed": "…"}}`, the nested member replaces its parent.
      if (field !== key && (members.get(field) ?? null) !== null) continue;
      members.set(field, value);
      members.delete(path);
    }
  }
  return Object.fromEntries(members);
}
