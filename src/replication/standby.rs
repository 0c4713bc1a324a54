//! A standby applies the log, and takes the lease when its holder stops renewing it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::lease::RenewalTime;
use super::lease_keeper::LeaseKeeper;
use super::member::Member;
use super::postgres::cluster_row::{self, ClusterRow};
use super::postgres::connection::{Connection, Purpose};
use crate::storage::database::{Database, WAL_TARGET_BYTES};
use crate::storage::tables::state;
use crate::storage::{Result, StorageError};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

pub enum StepResult {
    /// Another node holds the lease, or is about to take it.
    Following,
    /// The lease was not seen to be renewed yet, so this node may be about to take it.
    Undecided,
    Elected,
}

pub struct Standby<'a> {
    member: &'a Member,
    lease_db: Connection,
    /// The lease's epoch and renewal count, and when they were first seen.
    last_renewal: Option<((u64, u64), Instant)>,
    has_seen_renewal: bool,
}

impl<'a> Standby<'a> {
    pub fn new(member: &'a Member) -> Self {
        let lease_db = member.create_connection(Purpose::Lease);
        Self { member, lease_db, last_renewal: None, has_seen_renewal: false }
    }

    /// Applies one page of the log and checks the lease. With nothing more to do, it
    /// waits for the rest of the poll interval.
    pub fn run_step(&mut self, database: &mut Database) -> Result<StepResult> {
        let started_at = Instant::now();
        let result = self.follow_log(database);
        let (state, elapsed) = (&self.member.state, started_at.elapsed());
        let is_elected = matches!(result, Ok(StepResult::Elected));
        let has_backlog = result.is_ok() && state.has_backlog.load(Relaxed);
        state.is_caught_up.store(result.is_ok() && !is_elected && !has_backlog, Relaxed);
        // After an outage the leader gets a whole lease to reconnect in.
        self.last_renewal.take_if(|_| result.is_err());
        if !is_elected && !has_backlog {
            std::thread::sleep(POLL_INTERVAL.saturating_sub(elapsed));
        }
        result
    }

    /// Call this after `StepResult::Elected`.
    pub fn keep_lease(self) -> Result<LeaseKeeper> {
        let keeper = LeaseKeeper::start(self.member.state.clone(), self.lease_db);
        keeper.map_err(StorageError::with_path(self.member.directory.path()))
    }

    fn follow_log(&mut self, database: &mut Database) -> Result<StepResult> {
        let cluster = cluster_row::get_cluster(&mut self.lease_db)?;
        self.member.check_cluster(&cluster, self.member.cluster_id.get().copied())?;
        let is_lease_free = self.observe_lease(&cluster);
        if database.apply_log_page()? > 0 {
            if self.member.directory.get_wal_bytes() > WAL_TARGET_BYTES {
                database.checkpoint_wal();
            }
        } else if is_lease_free {
            let (lease, sent_at) = (&self.member.state.lease, RenewalTime::now());
            let (db, applied_epoch) =
                (&mut self.lease_db, state::get_log_position(database.ledger())?.epoch);
            if let Some(epoch) =
                cluster_row::acquire_lease(db, &cluster, applied_epoch, lease.duration)?
            {
                lease.grant_epoch(epoch, sent_at);
                return Ok(StepResult::Elected);
            }
        }
        Ok(if self.has_seen_renewal { StepResult::Following } else { StepResult::Undecided })
    }

    /// Returns whether the lease may be taken. Only this node's own clock is used: the holder's
    /// lease began before its renewal could be seen here, so it has ended before this wait does.
    fn observe_lease(&mut self, cluster: &ClusterRow) -> bool {
        let renewal = (cluster.epoch, cluster.renewal_count);
        self.has_seen_renewal |= self.last_renewal.take_if(|last| last.0 != renewal).is_some();
        let (_, first_seen_at) = self.last_renewal.get_or_insert((renewal, Instant::now()));
        let is_expired = first_seen_at.elapsed() > cluster.lease_duration.saturating_mul(5) / 4;
        is_expired
            || match cluster.holder {
                Some(holder) => holder == self.lease_db.get_process_id(),
                None => cluster.successor.as_ref().is_none_or(|name| *name == self.member.name),
            }
    }
}
