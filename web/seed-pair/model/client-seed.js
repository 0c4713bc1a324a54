import { t } from '../../text/seed-pair-texts.js';
import { InputError } from '../../text/texts.js';

/** @param {string} text @throws {InputError} */
export function parseClientSeed(text) {
  // The server rejects unpaired surrogates, which `\p{Cs}` matches.
  if (/^[^:]{1,64}$/.test(text) && !/\p{Cs}/u.test(text)) return text;
  const lengthText = text.length > 64 ? ` ${t('seeds.tooLong', { length: text.length })}` : '';
  throw new InputError(t('seeds.badClientSeed') + lengthText);
}
