//! The sums behind the reports, by day and by hour in UTC.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ledger::Game;
use crate::domain::money::Currency;
use crate::domain::statistics::ReturnStatistics;
use crate::storage::columns::{ExactJson, Name, read_json};
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PeriodLength {
    #[default]
    Day = 0,
    Hour = 1,
}

/// Calendar days, both ends included.
pub struct DateRange {
    pub from: String,
    pub to: String,
    pub day_count: i64,
}

pub struct StatisticsRow {
    pub period: String,
    pub currency: Currency,
    pub game: Game,
    pub statistics: ReturnStatistics,
}

/// By default the 30 days up to `now`. `None` if an end is not a date written `YYYY-MM-DD`.
pub fn parse_date_range(
    db: &Ledger,
    from: Option<&str>,
    to: Option<&str>,
    now: u64,
) -> Result<Option<DateRange>> {
    let sql = "WITH last(b) AS (SELECT coalesce(?2, date(?3 / 1000, 'unixepoch'))),
                    ends(a, b) AS (SELECT coalesce(?1, date(b, '-29 days')), b FROM last)
               SELECT a, b, (unixepoch(b) - unixepoch(a)) / 86400 + 1 FROM ends
               WHERE a = date(a, '+0 days') AND b = date(b, '+0 days')";
    db.query_first(sql, (from, to, now), |row| {
        let (from, to, day_count) = row.try_into()?;
        Ok(DateRange { from, to, day_count })
    })
}

/// Oldest first.
pub fn list_statistics(
    db: &Ledger,
    range: &DateRange,
    length: PeriodLength,
    currency: Option<Currency>,
) -> Result<Vec<StatisticsRow>> {
    // An hour's period is its day and then a T, which sorts before Z.
    let sql = "SELECT period, currency, game, sums FROM tallies
               WHERE span = ?1 AND period >= ?2 AND period < ?3 || 'Z' AND currency = coalesce(?4, currency)
               ORDER BY period, currency, game";
    db.query_all(sql, (length as u8, &range.from, &range.to, currency), |row| {
        let (period, currency, Name(game)) = row.try_into()?;
        Ok(StatisticsRow { period, currency, game, statistics: read_json(row, 3)? })
    })
}

/// The last round that the sums include.
pub fn get_last_included_round(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT round FROM tallied_through", [])
}

/// Adds to the sums for the day and the hour of `at`. Only mutations call this.
pub(in crate::storage) fn add_statistics(
    db: &Ledger,
    game: Game,
    currency: Currency,
    at: u64,
    added: ReturnStatistics,
) -> Result<()> {
    for (length, format) in [(PeriodLength::Day, "%F"), (PeriodLength::Hour, "%FT%H:00Z")] {
        let period: String =
            db.query_value("SELECT strftime(?, ? / 1000, 'unixepoch')", (format, at))?;
        let sql =
            "SELECT sums FROM tallies WHERE span = ? AND period = ? AND currency = ? AND game = ?";
        let stored = db.query_first(sql, (length as u8, &period, currency, Name(game)), |row| {
            read_json(row, 0)
        })?;
        let mut sums: ReturnStatistics = stored.unwrap_or_default();
        sums += added;
        let sql = "REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)";
        db.execute_cached(sql, (length as u8, period, currency, Name(game), ExactJson(sums)))?;
    }
    Ok(())
}
