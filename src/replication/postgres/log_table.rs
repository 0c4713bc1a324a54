//! `crash_log`: the entries.

use std::time::{Duration, Instant};

use super::cluster_row::close_cluster;
use super::connection::{Connection, read_count, read_hash, read_optional_hash};
use crate::fair::hash::Hash;
use crate::replication::log_store::{InsertMode, LogPage, LogStore, StoredEntry};
use crate::storage::commit_log::LogError;
use crate::storage::log_position::LogPosition;

/// A page is applied in one transaction. It may exceed this size by one entry.
const PAGE_BYTES: i64 = 1 << 20;
/// Bounds the timeout for reading a page.
const MAX_EXPECTED_PAGE_BYTES: u64 = 32 << 20;
/// Two processes that share a slot only wait for each other's commit.
const SYNC_SLOT_COUNT: i64 = 1024;
const TRIM_BATCH_SIZE: u64 = 2000;
/// An idle reader also writes this often, which fails on a primary that has been replaced. It is
/// shorter than a default lease, so no standby takes over while PostgreSQL cannot commit.
const CONFIRMATION_INTERVAL: Duration = Duration::from_millis(500);

pub struct LogTable {
    db: Connection,
    cluster_id: Hash,
    confirmed_at: Option<Instant>,
}

impl LogTable {
    pub fn new(db: Connection, cluster_id: Hash) -> Self {
        Self { db, cluster_id, confirmed_at: None }
    }

    /// A visible entry may be missing on the synchronous standby, if its commit's wait was cancelled
    /// or the primary has restarted. A later synchronous commit proves that it has arrived.
    fn confirm_durability(&mut self) -> Result<(), LogError> {
        let sql = "INSERT INTO crash_sync_points AS old VALUES ($1, 1)
                   ON CONFLICT (slot) DO UPDATE SET write_count = old.write_count + 1";
        let slot = self.db.get_process_id().rem_euclid(SYNC_SLOT_COUNT);
        self.confirmed_at = None;
        self.db.execute_statement(sql, &[&slot])?;
        self.confirmed_at = Some(Instant::now());
        Ok(())
    }
}

impl LogStore for LogTable {
    /// The primary key makes two writers of one index exclude each other.
    fn insert_entry(&mut self, entry: &StoredEntry, mode: InsertMode) -> Result<bool, LogError> {
        let sql = "INSERT INTO crash_log
                   SELECT $1::bigint, $2::bigint, $3, previous.hash, $5,
                          previous.total_bytes + octet_length($5::bytea) + 150, previous.epoch <> $2
                   FROM crash_log previous, crash_cluster cluster
                   WHERE previous.index = $1 - 1 AND previous.hash = $4 AND closed_reason IS NULL
                     AND ($6 OR (cluster.epoch = $2 AND holder = $7 AND $1 > lost_through))
                   ON CONFLICT DO NOTHING RETURNING true";
        let StoredEntry { position: LogPosition { index, epoch, hash }, previous_hash, body } =
            entry;
        let rows = self.db.query_large(
            body.len() as u64,
            sql,
            &[
                &index.cast_signed(),
                &epoch.cast_signed(),
                &&hash.0[..],
                &&previous_hash.0[..],
                body,
                &(mode == InsertMode::Repair),
                &self.db.get_process_id(),
            ],
            |_| Ok(()),
        );
        Ok(!rows?.is_empty())
    }

    fn read_page(&mut self, index: u64) -> Result<LogPage, LogError> {
        let sql = "SELECT last.index, own.hash, coalesce(last.total_bytes - own.total_bytes, 0),
                          coalesce(own.total_bytes, 0)
                   FROM (SELECT index, total_bytes FROM crash_log ORDER BY index DESC LIMIT 1) last
                   LEFT JOIN crash_log own ON own.index = $1";
        let index = index.cast_signed();
        let head = self.db.query_first(sql, &[&index], |row| {
            let own_total_bytes: i64 = row.try_get(3)?;
            Ok((
                read_count(row, 0)?,
                read_optional_hash(row, 1)?,
                read_count(row, 2)?,
                own_total_bytes,
            ))
        })?;
        let (last_index, hash_at_index, new_bytes, own_total_bytes) =
            head.ok_or_else(|| LogError::Fatal("the table crash_log is empty".into()))?;
        let mut entries = Vec::new();
        if new_bytes > 0 {
            let sql = "SELECT index, epoch, hash, previous_hash, body FROM crash_log
                       WHERE index BETWEEN $1::bigint + 1 AND $1 + 2000
                         AND (index = $1 + 1 OR total_bytes <= $2) ORDER BY index";
            let byte_count = new_bytes.min(MAX_EXPECTED_PAGE_BYTES);
            let max_total_bytes = own_total_bytes.saturating_add(PAGE_BYTES);
            entries = self.db.query_large(byte_count, sql, &[&index, &max_total_bytes], |row| {
                let (index, epoch) = (read_count(row, 0)?, read_count(row, 1)?);
                let position = LogPosition { index, epoch, hash: read_hash(row, 2)? };
                Ok(StoredEntry {
                    position,
                    previous_hash: read_hash(row, 3)?,
                    body: row.try_get(4)?,
                })
            })?;
        }
        if new_bytes > 0 || self.confirmed_at.is_none_or(|at| at.elapsed() > CONFIRMATION_INTERVAL)
        {
            self.confirm_durability()?;
        }
        Ok(LogPage { last_index, hash_at_index, entries })
    }

    fn find_next_epoch_start(&mut self, epoch: u64) -> Result<Option<u64>, LogError> {
        let sql = "SELECT index FROM crash_log WHERE epoch > $1 ORDER BY index LIMIT 1";
        self.db.query_first(sql, &[&epoch.cast_signed()], |row| read_count(row, 0))
    }

    fn reserve_indexes(&mut self, last_index: u64) -> Result<(), LogError> {
        let sql = "UPDATE crash_cluster SET lost_through = $2 WHERE id = $1 AND lost_through < $2";
        self.db
            .execute_statement(sql, &[&&self.cluster_id.0[..], &last_index.cast_signed()])
            .map(drop)
    }

    fn close_log(&mut self, reason: &str) -> Result<(), LogError> {
        close_cluster(&mut self.db, self.cluster_id, reason, None).map(drop)
    }
}

/// Deletes the entries before `index`, in short statements.
pub fn trim_entries(db: &mut Connection, index: u64) -> Result<(), LogError> {
    let sql = "WITH deleted AS (
                   DELETE FROM crash_log WHERE index IN (
                       SELECT index FROM crash_log WHERE index < $1 AND NOT starts_epoch
                       ORDER BY index LIMIT $2)
                   RETURNING true)
               SELECT FROM deleted LIMIT 1";
    let params = [index, TRIM_BATCH_SIZE].map(u64::cast_signed);
    let byte_count = MAX_EXPECTED_PAGE_BYTES;
    while !db.query_large(byte_count, sql, &[&params[0], &params[1]], |_| Ok(()))?.is_empty() {}
    Ok(())
}
