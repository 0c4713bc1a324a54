//! `crash_snapshots` and `crash_snapshot_parts`. A snapshot's row is written after all its parts.

use super::connection::{Connection, read_count};
use crate::storage::commit_log::LogError;

/// Of a part before compression.
pub const PART_BYTES: u64 = 4 << 20;

pub struct SnapshotRow {
    /// The last entry that its ledger has applied.
    pub index: u64,
    pub ledger_bytes: u64,
    pub secrets_bytes: u64,
    pub stored_bytes: u64,
}

/// The newest snapshot, and the size of the log after it.
pub fn get_newest_snapshot(db: &mut Connection) -> Result<(SnapshotRow, u64), LogError> {
    let sql = "SELECT index, ledger_bytes, secrets_bytes, stored_bytes,
                      (SELECT total_bytes FROM crash_log ORDER BY index DESC LIMIT 1) - total_bytes
               FROM crash_snapshots ORDER BY index DESC LIMIT 1";
    let newest = db.query_first(sql, &[], |row| {
        let snapshot = SnapshotRow {
            index: read_count(row, 0)?,
            ledger_bytes: read_count(row, 1)?,
            secrets_bytes: read_count(row, 2)?,
            stored_bytes: read_count(row, 3)?,
        };
        Ok((snapshot, read_count(row, 4)?))
    });
    newest?.ok_or_else(|| LogError::Fatal("the table crash_snapshots is empty".into()))
}

/// Excludes other nodes' uploads until the connection closes. Returns whether it got the lock.
pub fn try_lock_snapshots(db: &mut Connection) -> Result<bool, LogError> {
    // Keep-alives free the lock of a machine that is gone.
    let sql = "SELECT set_config('tcp_keepalives_idle', '60', false)
               WHERE pg_try_advisory_lock(hashtext('crash_snapshots'))";
    db.execute_statement(sql, &[])
}

pub fn insert_part(
    db: &mut Connection,
    index: u64,
    part: u64,
    body: &[u8],
) -> Result<(), LogError> {
    let sql = "INSERT INTO crash_snapshot_parts VALUES ($1, $2, $3)
               ON CONFLICT (index, part) DO UPDATE SET body = excluded.body";
    let [index, part] = [index, part].map(u64::cast_signed);
    db.query_large(PART_BYTES, sql, &[&index, &part, &body], |_| Ok(())).map(drop)
}

/// `None` if a newer snapshot has replaced this one.
pub fn find_part(db: &mut Connection, index: u64, part: u64) -> Result<Option<Vec<u8>>, LogError> {
    let sql = "SELECT body FROM crash_snapshot_parts WHERE index = $1 AND part = $2";
    let [index, part] = [index, part].map(u64::cast_signed);
    Ok(db.query_large(PART_BYTES, sql, &[&index, &part], |row| row.try_get(0))?.pop())
}

/// Returns `false` if the log no longer has the snapshot's last entry, whose hash is `hash`.
pub fn insert_snapshot(
    db: &mut Connection,
    row: &SnapshotRow,
    hash: &[u8],
) -> Result<bool, LogError> {
    let sql = "INSERT INTO crash_snapshots SELECT index, total_bytes, $3, $4, $5 FROM crash_log
               WHERE index = $1 AND hash = $2 RETURNING true";
    let [index, ledger_bytes, secrets_bytes, stored_bytes] =
        [row.index, row.ledger_bytes, row.secrets_bytes, row.stored_bytes].map(u64::cast_signed);
    db.execute_statement(sql, &[&index, &hash, &ledger_bytes, &secrets_bytes, &stored_bytes])
}

/// Also deletes the parts of interrupted uploads.
pub fn delete_other_snapshots(db: &mut Connection, index: u64) -> Result<(), LogError> {
    let index = index.cast_signed();
    db.execute_statement("DELETE FROM crash_snapshots WHERE index <> $1", &[&index])?;
    let sql = "DELETE FROM crash_snapshot_parts WHERE (index, part) IN (
                   SELECT index, part FROM crash_snapshot_parts WHERE index <> $1 LIMIT 1)
               RETURNING true";
    while db.execute_statement(sql, &[&index])? {}
    Ok(())
}
