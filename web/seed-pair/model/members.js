// Compares bets without knowing their game's parameters.

import { toCanonicalJson } from '../../fair/canonical.js';

/**
 * Returns the members of `source` whose names `template` has.
 * @param {object} source
 * @param {object} template
 */
export const pickMembers = (source, template) =>
  Object.fromEntries(Object.entries(source).filter(([name]) => Object.hasOwn(template, name)));

/** @param {object} actual @param {object} expected */
export const containsMembers = (actual, expected) =>
  toCanonicalJson(pickMembers(actual, expected)) === toCanonicalJson(expected);
