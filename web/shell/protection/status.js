import { formatDuration, formatDateTime } from '../../text/format.js';
import { t } from '../../text/texts.js';
import { createDescriptionList } from '../../ui/dom.js';
/** @import { Session } from '../../net/session.js' */

/** The end of the year 9999, which the server treats as permanent. */
export const PERMANENT = 253_402_300_799_999;

/**
 * Returns the reason why the player cannot bet, or `false`.
 * @param {Session} session
 */
export function describeRestriction({ restriction }) {
  if (!restriction) return false;
  const { code, until } = restriction;
  if (until === null) return t('error.blocked');
  if (until === PERMANENT) return t('restriction.forGood');
  return t(code === 'excluded' ? 'restriction.excluded' : 'restriction.timed_out', {
    dateTime: formatDateTime(until),
  });
}

/**
 * Lists the server's totals for the current sitting, over all tabs and games.
 * @param {Session} session
 */
export function createSittingSummary(session) {
  const sitting = session.account?.protection?.sitting;
  if (!sitting) return null;
  const currencyFormat = session.getCurrencyFormat();
  return createDescriptionList([
    [t('sitting.time'), formatDuration(session.connection.serverTime - sitting.since)],
    [t('sitting.staked'), currencyFormat.formatWithCode(sitting.staked)],
    [
      t(sitting.net > 0 ? 'sitting.won' : 'sitting.lost'),
      currencyFormat.formatWithCode(Math.abs(sitting.net)),
    ],
  ]);
}
