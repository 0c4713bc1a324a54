//! Two nodes on a log in memory. Each start of the simulated server is a failover.

use std::sync::Arc;
use std::time::Duration;

use crash_server::fair::hash::{Hash, Hex};
use crash_server::replication::lease::RenewalTime;
use crash_server::replication::node_state::NodeState;
use crash_server::replication::replicated_log::ReplicatedLog;
use crash_server::service::command::QueuedCommand;
use crash_server::service::control::ControlCommand;
use crash_server::service::writer::Writer;
use crash_server::storage::StorageError;
use crash_server::storage::commit_log::{CommitLog, LogError};
use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use crash_server::storage::encryption::EncryptionKey;
use crash_server::storage::log_position::LogPosition;
use crash_server::storage::mutation::MutationBatch;
use crash_server::storage::snapshot::SnapshotFiles;

use super::memory_log::MemoryLog;

const CLUSTER_ID: Hash = Hex([7; 32]);

/// The real log, without the real clocks.
struct VirtualLog {
    log: ReplicatedLog<MemoryLog>,
    store: MemoryLog,
    node: Arc<NodeState>,
}

impl CommitLog for VirtualLog {
    fn append_batch(
        &mut self,
        previous: LogPosition,
        batch: &MutationBatch,
    ) -> Result<LogPosition, LogError> {
        self.log.append_batch(previous, batch)
    }

    fn read_batches(
        &mut self,
        after: LogPosition,
    ) -> Result<Vec<(LogPosition, MutationBatch)>, LogError> {
        self.log.read_batches(after)
    }

    fn has_valid_lease(&self) -> bool {
        self.node.lease.get_epoch() == Some(self.store.0.lock().epoch)
    }

    fn get_continuous_since(&self) -> u64 {
        u64::MAX
    }
}

struct Standby {
    database: Database,
    node: Arc<NodeState>,
}

pub struct VirtualCluster {
    pub log: MemoryLog,
    /// The last leader, which does not know yet that it has been replaced.
    frozen_leader: Option<Writer>,
    /// The directory that the leader is not using.
    pub standby_directory: DataDirectory,
    standby: Option<Standby>,
}

impl VirtualCluster {
    pub fn found_cluster(leader: &DataDirectory, standby_directory: DataDirectory) -> Self {
        Database::open(leader, false).unwrap().become_member(CLUSTER_ID).unwrap();
        let log = MemoryLog::new(CLUSTER_ID);
        let mut cluster = Self { log, frozen_leader: None, standby_directory, standby: None };
        cluster.install_snapshot(leader);
        cluster
    }

    /// Also what a node does whose disk was lost.
    pub fn install_snapshot(&mut self, leader: &DataDirectory) {
        (self.standby, self.frozen_leader) = (None, None);
        let _lock = self.standby_directory.acquire_lock().unwrap();
        SnapshotFiles::copy_from(leader).unwrap().0.install_into(&self.standby_directory).unwrap();
    }

    fn get_standby(&mut self) -> &mut Standby {
        self.standby.get_or_insert_with(|| {
            let (store, node) = (self.log.clone(), Arc::new(NodeState::new(Duration::ZERO, 0)));
            let log =
                ReplicatedLog::new(store.clone(), EncryptionKey::derive(b"key"), node.clone());
            let log = Box::new(VirtualLog { log, store, node: node.clone() });
            Standby { database: Database::open_member(&self.standby_directory, log).unwrap(), node }
        })
    }

    /// Returns the number of entries applied, or `None` if the log is unavailable.
    pub fn step_standby(&mut self, leader: &DataDirectory) -> Option<usize> {
        self.wake_frozen_leader();
        match self.get_standby().database.apply_log_page() {
            Ok(entry_count) => Some(entry_count),
            Err(StorageError::Log(LogError::Unavailable(_))) => None,
            Err(StorageError::Log(LogError::Trimmed { .. })) => {
                self.install_snapshot(leader);
                self.step_standby(leader)
            }
            Err(error) => panic!("the standby failed: {error}"),
        }
    }

    /// Ends the log's fault, and returns the number of entries applied.
    pub fn catch_up(&mut self, leader: &DataDirectory) -> usize {
        self.log.0.lock().fault = None;
        std::iter::from_fn(|| self.step_standby(leader).filter(|&count| count > 0)).sum()
    }

    /// Swaps the directories, and returns the new leader's database. `last_leader` stays frozen.
    pub fn promote_standby(
        &mut self,
        leader: &mut DataDirectory,
        last_leader: Option<Writer>,
    ) -> Database {
        self.catch_up(leader);
        let Standby { database, node } = self.standby.take().unwrap();
        let state = &mut *self.log.0.lock();
        state.epoch += 1;
        node.lease.grant_epoch(state.epoch, RenewalTime::now());
        std::mem::swap(leader, &mut self.standby_directory);
        self.frozen_leader = last_leader;
        database
    }

    fn wake_frozen_leader(&mut self) {
        let Some(mut writer) = self.frozen_leader.take() else { return };
        let command = QueuedCommand::new(ControlCommand::RotateKey, drop);
        let output = writer.commit_batch(&[], vec![command], 0);
        assert!(output.callbacks.is_empty(), "a replaced leader acknowledged a command");
    }
}
