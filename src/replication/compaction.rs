//! Keeps the log short: uploads a new snapshot, and trims the entries before it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::member::Member;
use super::periodic_task::PeriodicTask;
use super::postgres::connection::{Connection, Purpose};
use super::postgres::{log_table, snapshot_tables};
use super::snapshot_transfer::upload_snapshot;
use crate::storage::Result;

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// The log is kept for a node that has reported within this time.
const RETENTION_MS: u64 = 10_000;

pub fn start_compaction(member: Arc<Member>) -> std::io::Result<PeriodicTask> {
    PeriodicTask::start("compaction", move |timer| {
        let (mut db, mut has_failed) = (member.create_connection(Purpose::Compaction), false);
        let mut trimmed_index = 0;
        while timer.wait_for_next_run(CHECK_INTERVAL) {
            let result = compact_log(&member, &mut db, &mut trimmed_index);
            if let Err(error) = &result
                && !has_failed
            {
                tracing::warn!(%error, "could not compact the commit log");
            }
            has_failed = result.is_err();
        }
    })
}

fn compact_log(member: &Member, db: &mut Connection, trimmed_index: &mut u64) -> Result<()> {
    let (status, state) = (member.get_status(), &member.state);
    // A copy delays the WAL's checkpoints, so the leader leaves it to a standby if there is one.
    let is_responsible = state.is_caught_up.load(Relaxed)
        || (state.is_leader.load(Relaxed) && status.find_successor().is_none());
    let Some(&cluster_id) = member.cluster_id.get().filter(|_| is_responsible) else {
        return Ok(());
    };
    // Waiting for a log of the snapshot's size bounds the uploads to the volume of the log.
    let find_outdated_snapshot = |db: &mut Connection| -> Result<Option<u64>> {
        let (newest, log_bytes) = snapshot_tables::get_newest_snapshot(db)?;
        Ok((log_bytes > newest.stored_bytes.max(member.snapshot_after_bytes))
            .then_some(newest.index))
    };
    if find_outdated_snapshot(db)?.is_some() && snapshot_tables::try_lock_snapshots(db)? {
        let mut replace_snapshot = || -> Result<()> {
            if let Some(old_index) = find_outdated_snapshot(db)?
                && upload_snapshot(member, db, cluster_id, old_index + 1)?
            {
                let (newest, _) = snapshot_tables::get_newest_snapshot(db)?;
                snapshot_tables::delete_other_snapshots(db, newest.index)?;
                // A node that is this far behind, such as one with a full disk, retains nothing.
                log_table::trim_entries(db, old_index)?;
            }
            Ok(())
        };
        let result = replace_snapshot();
        // It releases the lock.
        db.disconnect();
        result?;
    }
    let (newest, _) = snapshot_tables::get_newest_snapshot(db)?;
    let live_nodes = status.nodes.iter().filter(|node| node.last_seen_ms < RETENTION_MS);
    let index = live_nodes.map(|node| node.applied_index).fold(newest.index, u64::min);
    if index > *trimmed_index {
        log_table::trim_entries(db, index)?;
        *trimmed_index = index;
    }
    Ok(())
}
