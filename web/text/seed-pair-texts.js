import { seedPair } from './en/seed-pair.js';
import { CORE_TEXTS } from './texts.js';
import { createTranslator } from './translator.js';

export const SEED_PAIR_TEXTS = { ...CORE_TEXTS, ...seedPair };

export const { t } = createTranslator(SEED_PAIR_TEXTS);
