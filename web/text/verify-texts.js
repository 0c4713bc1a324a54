import { verifyForm } from './en/verify-form.js';
import { verify } from './en/verify.js';
import { CORE_TEXTS } from './texts.js';
import { createTranslator } from './translator.js';

const TEXTS = { ...CORE_TEXTS, ...verify, ...verifyForm };

/** @typedef {keyof typeof TEXTS} TextKey */

export const { t, translateOr } = createTranslator(TEXTS);
