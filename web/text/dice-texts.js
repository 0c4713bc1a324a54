import { dice } from './en/dice.js';
import { SEED_PAIR_TEXTS } from './seed-pair-texts.js';
import { createTranslator } from './translator.js';

export const { t } = createTranslator({ ...SEED_PAIR_TEXTS, ...dice });
