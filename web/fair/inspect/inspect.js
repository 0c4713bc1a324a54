// The browser's inspector. It shares no code with the server's, so that a player need not trust
// that one, and the same vectors require the same verdicts of both.

import { InspectionError } from './fields.js';
import { splitChildren, parseRecord } from './json.js';
import { inspectRecord } from './record.js';
import { inspectSeedList } from './seed-list.js';
/** @import { Report } from './report.js' */

/**
 * Inspects one record or one seed's list.
 * @param {string} text
 * @returns {Promise<Report>}
 * @throws {InspectionError}
 */
export async function inspect(text) {
  try {
    return await inspectRecord(parseRecord(text));
  } catch (error) {
    // The limits hold for each record of a list, so a list can be larger and deeper.
    const mayBeList = error instanceof InspectionError && error.code !== 'invalid_json' && isJson(text);
    const list = mayBeList && (await inspectSeedList(text));
    if (list) return list;
    throw error;
  }
}

/**
 * The records in a file: one, an array, a page of `/api/rounds`, or JSON Lines.
 * @param {string} file
 */
export function splitRecords(file) {
  const text = file.trim();
  if (!isJson(text)) {
    const lines = text.split(/[\r\n]+/).filter((line) => line.trim());
    return lines.length > 1 && /^\{.*\}$/.test(lines[0].trim()) ? lines : [text];
  }
  const list = text.startsWith('[') ? text : new Map(splitChildren(text)).get('rounds');
  return list?.startsWith('[') ? splitChildren(list).map(([, record]) => record) : [text];
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
