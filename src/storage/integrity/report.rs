//! The result of an integrity check.

use std::fmt::Display;

use rusqlite::{Connection, ToSql};
use serde::Serialize;

use crate::fair::status::Status;
use crate::storage::error::Result;
use crate::storage::sql::Queries;

/// One damaged row can invalidate every row after it, so only the first violations are kept.
const MAX_VIOLATIONS: usize = 100;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IntegrityReport {
    pub status: Status,
    pub accounts: u64,
    pub entries: u64,
    pub bets: u64,
    pub dice_bets: u64,
    /// Closed rounds.
    pub rounds: u64,
    /// Chains in play or queued whose secret leads to their commitment.
    pub chains: u64,
    #[serde(rename = "faultCount")]
    pub violation_count: u64,
    #[serde(rename = "faults")]
    pub violations: Vec<Violation>,
    /// What the operator should know, though nothing is wrong.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Violation {
    /// A file, or a row such as `bet 17`.
    pub subject: String,
    pub reason: String,
}

impl Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.subject, self.reason)
    }
}

impl IntegrityReport {
    pub(super) fn new() -> Self {
        Self {
            status: Status::Matches,
            accounts: 0,
            entries: 0,
            bets: 0,
            dice_bets: 0,
            rounds: 0,
            chains: 0,
            violation_count: 0,
            violations: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn add_violation(&mut self, subject: impl Display, reason: impl Display) {
        self.status = Status::Mismatch;
        self.violation_count += 1;
        if self.violations.len() < MAX_VIOLATIONS {
            self.violations
                .push(Violation { subject: subject.to_string(), reason: reason.to_string() });
        }
    }

    /// Adds a violation by the row `kind id` for each condition that is false.
    pub(super) fn check_conditions<const N: usize>(
        &mut self,
        kind: &str,
        id: impl Display,
        conditions: [(bool, &str); N],
    ) {
        for (_, reason) in conditions.into_iter().filter(|&(is_met, _)| !is_met) {
            self.add_violation(format_args!("{kind} {id}"), reason);
        }
    }

    /// Corruption is a violation. Any other error means that the check could not run.
    pub(super) fn catch_corruption<T>(
        &mut self,
        subject: impl Display,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_corruption() => {
                self.add_violation(subject, format_args!("corrupt: {error}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Adds a violation for each id that `sql` returns.
    pub(super) fn check_query(
        &mut self,
        db: &Connection,
        kind: &str,
        reason: &str,
        sql: &str,
        params: &[&dyn ToSql],
    ) -> Result<()> {
        let ids = db.query_all(&format!("{sql} LIMIT {MAX_VIOLATIONS}"), params, |row| {
            row.get::<_, i64>(0)
        })?;
        ids.into_iter().for_each(|id| self.add_violation(format_args!("{kind} {id}"), reason));
        Ok(())
    }
}
