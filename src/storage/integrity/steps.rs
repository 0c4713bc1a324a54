//! The order of the checks. A new table that explains ledger entries gets a line in `STEPS`.

use std::path::Path;

use rusqlite::Connection;

use super::report::IntegrityReport;
use super::{balances, cashier, rounds, secrets, seeds};
use crate::storage::data_directory::DataDirectory;
use crate::storage::error::{Result, StorageError};
use crate::storage::log_position::LogPosition;
use crate::storage::secret_store::SecretStore;
use crate::storage::sql::{Queries, take_snapshot};
use crate::storage::tables::state;

type Step = fn(&Connection, &mut IntegrityReport) -> Result<()>;

/// All run on one snapshot of the ledger.
const STEPS: &[(&str, Step)] = &[
    ("entries", balances::check_balances),
    ("rounds", rounds::check_rounds),
    ("Dice", seeds::check_seed_bets),
    ("cashier", cashier::check_cashier),
];

pub fn check_directory(directory: &DataDirectory) -> Result<IntegrityReport> {
    let mut report = IntegrityReport::new();
    let (ledger_path, secrets_path) = (directory.get_ledger_path(), directory.get_secrets_path());
    let subject = secrets_path.display();
    let store =
        report.catch_corruption(&subject, SecretStore::open_for_reading(directory))?.flatten();
    // Read before the ledger's snapshot, because a running server writes the marks last.
    let read_marks = |store: &SecretStore| {
        let mut key_state = store.get_seed_key_state()?;
        if store.is_copy()? {
            key_state.valid_key = None;
        }
        Ok((store.get_round_mark()?, key_state))
    };
    let marks = report.catch_corruption(&subject, store.as_ref().map(read_marks).transpose())?;
    let (round_mark, key_state) = marks.flatten().unzip();
    let db = match directory.read_ledger() {
        Err(StorageError::NoData(_)) if round_mark.is_some_and(|mark| mark.round > 0) => {
            Err(StorageError::LedgerLost(ledger_path.clone()))
        }
        other => other,
    };
    let Some(db) = report.catch_corruption(ledger_path.display(), db)? else { return Ok(report) };
    let snapshot = take_snapshot(&db)?;
    run_steps(&snapshot, &ledger_path, &mut report)?;
    if store.as_ref().is_some_and(|store| matches!(store.get_cluster_id(), Ok(Some(_))))
        && let Some(LogPosition { index, epoch, .. }) =
            report.catch_corruption(ledger_path.display(), state::get_log_position(&snapshot))?
    {
        report.notes.push(format!(
            "This cluster node has applied the log to entry {index}, of epoch {epoch}."
        ));
    }
    if let Some(store) = &store {
        check_file(&store.db, &secrets_path, &mut report)?;
    }
    let result = secrets::check_secrets(&snapshot, store.as_ref(), round_mark, &mut report);
    report.catch_corruption(&subject, result)?;
    let result = seeds::check_live_seeds(&snapshot, key_state.as_ref(), &mut report);
    report.catch_corruption(&subject, result)?;
    Ok(report)
}

/// Checks a ledger without a secret file, such as a backup. Violations name it as `path`.
pub fn check_ledger(db: &Connection, path: &Path) -> Result<IntegrityReport> {
    let mut report = IntegrityReport::new();
    run_steps(&*take_snapshot(db)?, path, &mut report)?;
    Ok(report)
}

fn run_steps(db: &Connection, path: &Path, report: &mut IntegrityReport) -> Result<()> {
    check_file(db, path, report)?;
    for (name, step) in STEPS {
        let result = step(db, report);
        report.catch_corruption(name, result)?;
    }
    Ok(())
}

/// SQLite's own check.
fn check_file(db: &Connection, path: &Path, report: &mut IntegrityReport) -> Result<()> {
    let lines = db.query_all("PRAGMA integrity_check(10)", [], |row| row.get::<_, String>(0));
    let lines = report.catch_corruption(path.display(), lines)?.unwrap_or_default();
    for line in lines.iter().filter(|line| *line != "ok") {
        report.add_violation(path.display(), format_args!("corrupt: {}", line.replace('\n', " ")));
    }
    Ok(())
}
