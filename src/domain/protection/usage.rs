//! Running sums of an account's play. Limits are checked against these, never against history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ledger::{Book, LedgerEntry};

const DAY_MS: u64 = 86_400_000;
/// A play session ends after this long without a stake.
const SESSION_GAP_MS: u64 = 30 * 60_000;

/// Calendar periods in UTC. Weeks start on Monday.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Day,
    Week,
    Month,
}

impl Period {
    /// A number that rises with each period.
    fn get_index(self, unix_ms: u64) -> u64 {
        let day = unix_ms / DAY_MS;
        match self {
            Self::Day => day,
            Self::Week => (day + 3) / 7,
            Self::Month => {
                // Counted from 1 March of the year 0, every leap day ends its year.
                let quarter_days = 4 * (day + 719_468) + 3;
                let (century, in_century) = (quarter_days / 146_097, (quarter_days % 146_097) | 3);
                let (year, day_of_year) = (in_century / 1461, in_century % 1461 / 4);
                (century * 100 + year) * 12 + (5 * day_of_year + 2) / 153
            }
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UsageSums {
    pub staked: i64,
    /// Winnings less stakes. An open stake counts as lost.
    pub net: i64,
}

impl UsageSums {
    fn add_entry(&mut self, entry: &LedgerEntry) {
        self.net = self.net.saturating_add(entry.amount);
        if !entry.kind.is_payout() {
            self.staked = self.staked.saturating_sub(entry.amount).max(0);
        }
    }
}

/// Consecutive play; `sitting` on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlaySession {
    pub since: u64,
    pub last_stake_at: u64,
    #[serde(flatten)]
    pub sums: UsageSums,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The latest day, week and month with play: the period's number and its sums.
    periods: [(u64, UsageSums); 3],
    sitting: Option<PlaySession>,
}

impl Usage {
    pub fn add_entry(&mut self, entry: &LedgerEntry, now: u64) {
        if entry.kind.get_book() != Book::House {
            return;
        }
        for period in [Period::Day, Period::Week, Period::Month] {
            let mut sums = self.get_sums(period, now);
            sums.add_entry(entry);
            let latest = &mut self.periods[period as usize];
            *latest = (latest.0.max(period.get_index(now)), sums);
        }
        if entry.amount < 0 {
            let (since, sums) = self
                .get_play_session(now)
                .map_or((now, UsageSums::default()), |current| (current.since, current.sums));
            self.sitting = Some(PlaySession { since, last_stake_at: now, sums });
        }
        if let Some(sitting) = &mut self.sitting {
            sitting.sums.add_entry(entry);
        }
    }

    /// A clock that is set back opens no new period.
    pub fn get_sums(&self, period: Period, now: u64) -> UsageSums {
        let (number, sums) = self.periods[period as usize];
        if period.get_index(now) > number { UsageSums::default() } else { sums }
    }

    pub fn get_play_session(&self, now: u64) -> Option<PlaySession> {
        self.sitting.filter(|sitting| now.saturating_sub(sitting.last_stake_at) < SESSION_GAP_MS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_and_weeks_turn_with_the_calendar() {
        let mut day = 0;
        for year in 1970..2500 {
            let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
            for length in [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] {
                let month = Period::Month.get_index(day * DAY_MS);
                day += length;
                assert_eq!(Period::Month.get_index(day * DAY_MS - 1), month);
                assert_eq!(Period::Month.get_index(day * DAY_MS), month + 1);
            }
        }
        let monday_1_january_2024 = 1_704_067_200_000;
        let week = |at| Period::Week.get_index(at);
        assert_eq!(week(monday_1_january_2024), week(monday_1_january_2024 - 1) + 1);
    }
}
