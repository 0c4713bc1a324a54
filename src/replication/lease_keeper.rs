//! Renews the leader's lease on its own thread and connection, so that a long commit loses no lease.

use std::sync::Arc;

use parking_lot::Mutex;

use super::lease::RenewalTime;
use super::node_state::NodeState;
use super::periodic_task::PeriodicTask;
use super::postgres::cluster_row::{release_lease, renew_lease};
use super::postgres::connection::Connection;

const RENEWALS_PER_LEASE: u32 = 5;

pub struct LeaseKeeper {
    node: Arc<NodeState>,
    successor: Arc<Mutex<Option<String>>>,
    task: PeriodicTask,
}

impl LeaseKeeper {
    /// The node must have been granted an epoch.
    pub(super) fn start(node: Arc<NodeState>, mut db: Connection) -> std::io::Result<Self> {
        let successor = Arc::<Mutex<Option<String>>>::default();
        let (state, chosen) = (node.clone(), successor.clone());
        let task = PeriodicTask::start("lease", move |timer| {
            let lease = &state.lease;
            while timer.wait_for_next_run(lease.duration / RENEWALS_PER_LEASE)
                && let Some(epoch) = lease.get_epoch()
            {
                let (sent_at, result) = (RenewalTime::now(), renew_lease(&mut db, epoch));
                match result {
                    Ok(true) => lease.record_renewal(sent_at),
                    Ok(false) => return lease.revoke_epoch(),
                    Err(_) => {}
                }
                state.set_error(result.err().map(|error| error.to_string()));
            }
            lease.revoke_epoch();
            // If this fails, the lease expires.
            let _ = release_lease(&mut db, chosen.lock().take().as_deref());
        })?;
        Ok(Self { node, successor, task })
    }

    /// Lets a standby take over at once: `successor`, or else any.
    pub async fn release_lease(self, successor: Option<String>) {
        *self.successor.lock() = successor;
        self.node.lease.revoke_epoch();
        self.task.stop_and_wait().await;
    }
}
