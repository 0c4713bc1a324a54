//! Reports this node to PostgreSQL, and reads the other nodes' reports.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::member::{ClusterView, Member};
use super::periodic_task::PeriodicTask;
use super::postgres::cluster_row::get_cluster;
use super::postgres::connection::{Connection, Purpose};
use super::postgres::node_table::{self, NodeReport};
use crate::storage::commit_log::LogError;

const REPORT_INTERVAL: Duration = Duration::from_millis(200);

/// Stopping the task removes the node's report.
pub fn start_status_reporter(member: Arc<Member>) -> std::io::Result<PeriodicTask> {
    PeriodicTask::start("cluster-status", move |timer| {
        let mut db = member.create_connection(Purpose::Status);
        loop {
            member.state.observe_clock();
            // The threads that follow the log and renew the lease report an outage.
            let _ = exchange_reports(&member, &mut db);
            if !timer.wait_for_next_run(REPORT_INTERVAL) {
                break;
            }
        }
        let _ = node_table::delete_report(&mut db);
    })
}

fn exchange_reports(member: &Member, db: &mut Connection) -> Result<(), LogError> {
    let Some(cluster_id) = member.cluster_id.get() else { return Ok(()) };
    let cluster = get_cluster(db)?;
    member.check_cluster(&cluster, Some(*cluster_id))?;
    let state = &member.state;
    let report = NodeReport {
        name: &member.name,
        is_leader: state.is_leader.load(Relaxed),
        is_caught_up: state.is_caught_up.load(Relaxed),
        applied_index: state.applied_index.load(Relaxed),
    };
    node_table::store_report(db, &report)?;
    let has_synchronous_standby = node_table::has_synchronous_standby(db)?;
    let (read_at, nodes) = (Instant::now(), node_table::list_nodes(db)?);
    let view = ClusterView { read_at, epoch: cluster.epoch, has_synchronous_standby, nodes };
    let previous = member.view.lock().replace(view);
    if !has_synchronous_standby && previous.is_none_or(|view| view.has_synchronous_standby) {
        tracing::warn!(
            "PostgreSQL has no synchronous standby (synchronous_standby_names is empty), so losing its machine can lose commits"
        );
    }
    Ok(())
}
