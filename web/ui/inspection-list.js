import { t } from '../text/verify-texts.js';
import { createCheckList } from './checks.js';
/** @import { Report } from '../fair/inspect/report.js' */

/** @param {Report['checks']} checks From the inspector's report. */
export const createInspectionList = (checks) =>
  createCheckList(
    checks.map(({ name, state, detail }) => ({ title: t(`inspect.${name}`), state, text: detail })),
  );
