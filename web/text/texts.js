import { crash } from './en/crash.js';
import { proof } from './en/proof.js';
import { protection } from './en/protection.js';
import { shell } from './en/shell.js';
import { createTranslator } from './translator.js';

/** Sets the format of numbers and dates, and the document's language. */
export const LOCALE = 'en';

/** The texts of the game page's first load. Dice, /rules and /verify add theirs in `*-texts.js`. */
export const CORE_TEXTS = { ...shell, ...crash, ...proof, ...protection };

/** @typedef {keyof typeof CORE_TEXTS} TextKey */

export const { t, translateOr } = createTranslator(CORE_TEXTS);

/** Invalid input. The message is displayed to the player. */
export class InputError extends Error {}

/**
 * Returns the result of `read`, or the `InputError` that it throws.
 * @template T
 * @param {() => T} read
 */
export function catchInputError(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/**
 * Returns the player's text for invalid input, an error response or a network failure.
 * @param {unknown} error
 */
export function describeError(error) {
  if (error instanceof InputError) return error.message;
  const { code, message } = /** @type {{code?: unknown, message: string}} */ (error);
  return typeof code === 'string' ? translateOr(`error.${code}`, message) : t('error.network');
}
