//! The server's single-row state.

use crate::domain::funding::WalletMode;
use crate::domain::hold::Hold;
use crate::domain::policy::{Mode, Pause};
use crate::fair::hash::Hash;
use crate::storage::columns::{Json, Name};
use crate::storage::error::{Result, StorageError};
use crate::storage::log_position::LogPosition;
use crate::storage::sql::{Ledger, Queries, hash_rows};

/// `None` until the directory is first served.
pub fn get_mode(db: &Ledger) -> Result<Option<Mode>> {
    Ok(db.query_value::<Option<Name<Mode>>>("SELECT mode FROM state", [])?.map(|mode| mode.0))
}

pub fn get_wallet_mode(db: &Ledger) -> Result<Option<WalletMode>> {
    db.query_first("SELECT mode FROM wallet_mode", [], |row| Ok(row.get::<_, Name<_>>(0)?.0))
}

pub fn has_moved_money(db: &Ledger) -> Result<bool> {
    db.query_value(
        "SELECT EXISTS (SELECT 1 FROM ledger) OR EXISTS (SELECT 1 FROM wallet_calls)",
        [],
    )
}

pub fn get_next_round(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT next_round FROM state", [])
}

pub fn get_pause(db: &Ledger) -> Result<Option<Pause>> {
    db.query_first("SELECT reason, since FROM pause", [], |row| {
        Ok(Pause { reason: row.get(0)?, since: row.get(1)? })
    })
}

pub fn get_hold(db: &Ledger) -> Result<Option<Hold>> {
    Ok(db.query_value::<Option<Json<Hold>>>("SELECT hold FROM state", [])?.map(|hold| hold.0))
}

pub fn get_heartbeat_time(db: &Ledger) -> Result<Option<u64>> {
    db.query_value("SELECT heartbeat_at FROM state", [])
}

pub fn get_confirmation_time(db: &Ledger) -> Result<Option<u64>> {
    db.query_value("SELECT confirmed_at FROM state", [])
}

/// For a cluster member.
pub fn get_log_position(db: &Ledger) -> Result<LogPosition> {
    let position: Option<Json<_>> = db.query_value("SELECT position FROM log_position", [])?;
    Ok(position.ok_or_else(|| StorageError::missing("the ledger's log position"))?.0)
}

/// Covers every row but the event log and unplayed chains, which `init-chain` and `set-salt` change.
pub fn calculate_digest(db: &Ledger) -> Result<Hash> {
    let tables = r#"SELECT printf('SELECT * FROM "%w"', name) FROM sqlite_schema
                    WHERE type = 'table' AND name NOT IN ('chains', 'events') ORDER BY name"#;
    let mut queries: Vec<String> = db.query_all(tables, [], |row| row.get(0))?;
    queries.push("SELECT * FROM chains WHERE played > 0 OR retirement NOT NULL".into());
    hash_rows(db, &queries)
}
