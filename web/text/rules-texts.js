import { rules } from './en/rules.js';
import { CORE_TEXTS } from './texts.js';
import { createTranslator } from './translator.js';

const TEXTS = { ...CORE_TEXTS, ...rules };

export const { t, translateOr } = createTranslator(TEXTS);
