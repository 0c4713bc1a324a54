//! `crash_cluster`: the cluster's identity and its lease.

use std::time::Duration;

use super::connection::{Connection, format_name_prefix, read_count, read_hash};
use crate::fair::hash::Hash;
use crate::storage::commit_log::LogError;
use crate::storage::mutation::MUTATION_VERSION;

/// Nodes with the same number may run together. It rises with any change to a mutation, to either
/// SQLite schema or to `schema.sql`.
pub const LOG_FORMAT: i32 = MUTATION_VERSION.cast_signed();

pub struct ClusterRow {
    pub id: Hash,
    pub log_format: i32,
    pub key_fingerprint: Hash,
    pub epoch: u64,
    pub holder: Option<i64>,
    pub successor: Option<String>,
    pub lease_duration: Duration,
    pub renewal_count: u64,
    pub closed_reason: Option<String>,
    pub left_by: Option<String>,
}

/// `None` if the database has no cluster.
pub fn find_cluster(db: &mut Connection) -> Result<Option<ClusterRow>, LogError> {
    let has_table =
        db.execute_statement("SELECT WHERE to_regclass('crash_cluster') IS NOT NULL", &[])?;
    if has_table { get_cluster(db).map(Some) } else { Ok(None) }
}

pub fn get_cluster(db: &mut Connection) -> Result<ClusterRow, LogError> {
    let sql = "SELECT id, log_format, key_fingerprint, epoch, holder, successor, lease_ms,
                      renewal_count, closed_reason, left_by FROM crash_cluster";
    let row = db.query_first(sql, &[], |row| {
        Ok(ClusterRow {
            id: read_hash(row, 0)?,
            log_format: row.try_get(1)?,
            key_fingerprint: read_hash(row, 2)?,
            epoch: read_count(row, 3)?,
            holder: row.try_get(4)?,
            successor: row.try_get(5)?,
            lease_duration: Duration::from_millis(read_count(row, 6)?),
            renewal_count: read_count(row, 7)?,
            closed_reason: row.try_get(8)?,
            left_by: row.try_get(9)?,
        })
    });
    row?.ok_or_else(|| LogError::Fatal("the table crash_cluster is empty".into()))
}

/// Begins a transaction that excludes other founders.
pub fn begin_founding(db: &mut Connection) -> Result<(), LogError> {
    db.execute_script("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crash_cluster'))")
}

/// Replaces the tables of a cluster that was left.
pub fn create_cluster(db: &mut Connection, id: Hash, fingerprint: Hash) -> Result<(), LogError> {
    db.execute_script(
        "DROP TABLE IF EXISTS crash_cluster, crash_log, crash_snapshots, crash_snapshot_parts,
                              crash_nodes, crash_sync_points",
    )?;
    db.execute_script(include_str!("schema.sql"))?;
    let sql = "WITH first_entry AS (INSERT INTO crash_log VALUES (0, 0, $1, $1, '', 0, true))
               INSERT INTO crash_cluster VALUES ($1, $2, $3)";
    db.execute_statement(sql, &[&&id.0[..], &LOG_FORMAT, &&fingerprint.0[..]]).map(drop)
}

/// Takes the lease unless it has changed since `seen`, and returns its epoch, which is above
/// `applied_epoch` even if PostgreSQL has lost earlier changes of the lease.
pub fn acquire_lease(
    db: &mut Connection,
    seen: &ClusterRow,
    applied_epoch: u64,
    duration: Duration,
) -> Result<Option<u64>, LogError> {
    let process_id = db.get_process_id();
    if let Some(holder) = seen.holder.filter(|&holder| holder != process_id) {
        // A frozen holder's unfinished statement could keep its row locks.
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                   WHERE starts_with(application_name, $1) AND usename = current_user
                     AND backend_xid IS NOT NULL";
        db.execute_statement(sql, &[&format_name_prefix(holder)])?;
    }
    let sql = "UPDATE crash_cluster SET epoch = $4, holder = $5, lease_ms = $6, successor = NULL
               WHERE id = $1 AND epoch = $2 AND renewal_count = $3 AND closed_reason IS NULL
               RETURNING epoch";
    let numbers = [seen.epoch, seen.renewal_count, seen.epoch.max(applied_epoch) + 1];
    let [epoch, renewal_count, next_epoch] = numbers.map(u64::cast_signed);
    let lease_ms = duration.as_millis() as i64;
    db.query_first(
        sql,
        &[&&seen.id.0[..], &epoch, &renewal_count, &next_epoch, &process_id, &lease_ms],
        |row| read_count(row, 0),
    )
}

/// Returns whether this process still holds `epoch`.
pub fn renew_lease(db: &mut Connection, epoch: u64) -> Result<bool, LogError> {
    let sql = "UPDATE crash_cluster SET renewal_count = renewal_count + 1
               WHERE epoch = $1 AND holder = $2 AND closed_reason IS NULL RETURNING true";
    db.execute_statement(sql, &[&epoch.cast_signed(), &db.get_process_id()])
}

pub fn release_lease(db: &mut Connection, successor: Option<&str>) -> Result<(), LogError> {
    let sql = "UPDATE crash_cluster SET holder = NULL, successor = $2,
                                        renewal_count = renewal_count + 1 WHERE holder = $1";
    db.execute_statement(sql, &[&db.get_process_id(), &successor]).map(drop)
}

/// The first reason stays. With `left_by`, this process must hold the lease. Returns whether it
/// closed the cluster.
pub fn close_cluster(
    db: &mut Connection,
    id: Hash,
    reason: &str,
    left_by: Option<&str>,
) -> Result<bool, LogError> {
    let sql = "UPDATE crash_cluster SET closed_reason = $2, left_by = $3
               WHERE id = $1 AND closed_reason IS NULL AND ($3::text IS NULL OR holder = $4)
               RETURNING true";
    db.execute_statement(sql, &[&&id.0[..], &reason, &left_by, &db.get_process_id()])
}
