//! What the threads of one cluster node share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;

use super::lease::Lease;
use super::recent_entries::RecentEntries;
use crate::clock;

pub struct NodeState {
    pub lease: Arc<Lease>,
    pub applied_index: AtomicU64,
    /// Whether the last page that was read did not reach the end of the log.
    pub has_backlog: AtomicBool,
    /// Whether the node is running the game.
    pub is_leader: AtomicBool,
    /// Whether the node is a standby that could take over at once.
    pub is_caught_up: AtomicBool,
    pub is_switchover_requested: AtomicBool,
    /// They outlive a change of role.
    pub(super) recent_entries: Mutex<RecentEntries>,
    /// Why the node cannot follow the log or renew its lease.
    error: Mutex<Option<String>>,
    max_clock_gap_ms: u64,
    /// The times of the first and the last observation since the last clock gap.
    observed_period: Mutex<(u64, u64)>,
}

impl NodeState {
    pub fn new(lease_duration: Duration, max_clock_gap_ms: u64) -> Self {
        Self {
            lease: Arc::new(Lease::new(lease_duration)),
            applied_index: AtomicU64::new(0),
            has_backlog: AtomicBool::new(false),
            is_leader: AtomicBool::new(false),
            is_caught_up: AtomicBool::new(false),
            is_switchover_requested: AtomicBool::new(false),
            recent_entries: Mutex::default(),
            error: Mutex::new(None),
            max_clock_gap_ms,
            observed_period: Mutex::new((clock::unix_ms(), clock::unix_ms())),
        }
    }

    pub fn get_error(&self) -> Option<String> {
        self.error.lock().clone()
    }

    /// Logs each change.
    pub fn set_error(&self, error: Option<String>) {
        let mut current = self.error.lock();
        match &error {
            _ if error == *current => {}
            Some(error) => tracing::warn!("{error}"),
            None => tracing::info!("the commit log is available"),
        }
        *current = error;
    }

    /// Returns the time since which no gap between two calls has exceeded the limit.
    pub fn observe_clock(&self) -> u64 {
        let (mut period, now) = (self.observed_period.lock(), clock::unix_ms());
        let has_gap = now.saturating_sub(period.1) > self.max_clock_gap_ms;
        *period = (if has_gap { now } else { period.0 }, now);
        period.0
    }
}
