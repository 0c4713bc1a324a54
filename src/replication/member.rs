//! One process's part in a cluster: its settings and the state that its threads share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::node_state::NodeState;
use super::postgres::cluster_row::{ClusterRow, LOG_FORMAT};
use super::postgres::connection::{Connection, Purpose};
use super::postgres::connector::Connector;
use super::status::{ClusterStatus, NodeStatus, Role};
use crate::config::{Cluster, ConfigError, Settings};
use crate::fair::hash::Hash;
use crate::storage::commit_log::LogError;
use crate::storage::data_directory::DataDirectory;
use crate::storage::encryption::EncryptionKey;

/// What was last read from PostgreSQL.
pub(super) struct ClusterView {
    pub read_at: Instant,
    pub epoch: u64,
    pub has_synchronous_standby: bool,
    pub nodes: Vec<NodeStatus>,
}

pub struct Member {
    pub name: String,
    pub directory: DataDirectory,
    pub state: Arc<NodeState>,
    /// Set once the directory is a member.
    pub(super) cluster_id: OnceLock<Hash>,
    pub(super) key: EncryptionKey,
    pub(super) snapshot_after_bytes: u64,
    pub(super) view: Mutex<Option<ClusterView>>,
    connector: Connector,
}

impl Member {
    pub fn new(
        name: String,
        directory: &DataDirectory,
        settings: &Settings,
        cluster: &Cluster,
    ) -> Result<Self, ConfigError> {
        let missing_key = || ConfigError::Invalid("[cluster] needs [secrets]".into());
        let lease_duration = Duration::from_millis(cluster.lease_ms);
        Ok(Self {
            name,
            directory: directory.clone(),
            state: Arc::new(NodeState::new(lease_duration, settings.recovery.hold_after_ms())),
            cluster_id: OnceLock::new(),
            key: directory.key().ok_or_else(missing_key)?.clone(),
            snapshot_after_bytes: cluster.snapshot_after_bytes,
            view: Mutex::new(None),
            connector: Connector::read(settings, cluster)?,
        })
    }

    pub(super) fn create_connection(&self, purpose: Purpose) -> Connection {
        Connection::new(&self.connector, purpose)
    }

    /// Fails unless this node may run in `cluster`. `own_id` is the cluster that its data is from.
    pub(super) fn check_cluster(
        &self,
        cluster: &ClusterRow,
        own_id: Option<Hash>,
    ) -> Result<(), LogError> {
        let (format, path) = (cluster.log_format, self.directory.path().display());
        Err(LogError::Fatal(if format != LOG_FORMAT {
            format!("the cluster has log format {format}, and this release needs {LOG_FORMAT}")
        } else if cluster.key_fingerprint != self.key.fingerprint() {
            "secrets.key_file is not the key of this cluster".into()
        } else if own_id.is_some_and(|id| id != cluster.id) {
            format!(
                "{path} belongs to another cluster than the one in PostgreSQL; check cluster.postgres_url_file, or empty the directory to join this one"
            )
        } else if let Some(reason) = &cluster.closed_reason {
            format!("the cluster is closed. {reason}")
        } else {
            return Ok(());
        }))
    }

    pub fn get_status(&self) -> ClusterStatus {
        let view = self.view.lock();
        let mut nodes = view.as_ref().map(|view| view.nodes.clone()).unwrap_or_default();
        let age_ms = view.as_ref().map_or(0, |view| view.read_at.elapsed().as_millis() as u64);
        nodes.iter_mut().for_each(|node| node.last_seen_ms += age_ms);
        ClusterStatus {
            node: self.name.clone(),
            role: Role::from_leadership(self.state.is_leader.load(Relaxed)),
            epoch: self.state.lease.get_epoch().or(view.as_ref().map(|it| it.epoch)).unwrap_or(0),
            applied_index: self.state.applied_index.load(Relaxed),
            log_format: LOG_FORMAT,
            has_synchronous_standby: view.as_ref().is_some_and(|it| it.has_synchronous_standby),
            error: self.state.get_error(),
            nodes,
        }
    }
}
