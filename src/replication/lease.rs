//! This node's lease, as far as it can know without asking PostgreSQL.

use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

/// Taken before a renewal is sent. It has both clocks, because the monotonic one stands still while
/// a machine is suspended, and the wall clock can be set back.
#[derive(Clone, Copy)]
pub struct RenewalTime(Instant, SystemTime);

impl RenewalTime {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

pub struct Lease {
    pub duration: Duration,
    /// The epoch that this node holds.
    held: Mutex<Option<(u64, RenewalTime)>>,
}

impl Lease {
    pub fn new(duration: Duration) -> Self {
        Self { duration, held: Mutex::new(None) }
    }

    pub fn grant_epoch(&self, epoch: u64, sent_at: RenewalTime) {
        *self.held.lock() = Some((epoch, sent_at));
    }

    /// It has no effect after `revoke_epoch`.
    pub fn record_renewal(&self, sent_at: RenewalTime) {
        self.held.lock().iter_mut().for_each(|held| held.1 = sent_at);
    }

    pub fn revoke_epoch(&self) {
        *self.held.lock() = None;
    }

    /// Also while the lease is expired: PostgreSQL decides whether an append is still allowed.
    pub fn get_epoch(&self) -> Option<u64> {
        self.held.lock().map(|(epoch, _)| epoch)
    }

    pub fn get_renewal_age(&self) -> Option<Duration> {
        self.held.lock().map(|(_, sent_at)| sent_at.elapsed())
    }

    /// While this is true, no standby takes over.
    pub fn is_valid(&self) -> bool {
        self.get_renewal_age().is_some_and(|age| age < self.duration)
    }
}
