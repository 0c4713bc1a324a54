//! The commit log on top of a store that can fail at any moment, and can lose its newest entries.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::entry_codec::{decode_entry, encode_entry};
use super::log_store::{InsertMode, LogStore};
use super::node_state::NodeState;
use crate::storage::commit_log::{CommitLog, LogError};
use crate::storage::encryption::EncryptionKey;
use crate::storage::log_position::LogPosition;
use crate::storage::mutation::MutationBatch;

/// How long a node that cannot restore lost entries waits for another node to do it.
const REPAIR_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ReplicatedLog<S> {
    store: S,
    key: EncryptionKey,
    node: Arc<NodeState>,
    loss_seen_at: Option<Instant>,
}

impl<S: LogStore> ReplicatedLog<S> {
    pub fn new(store: S, key: EncryptionKey, node: Arc<NodeState>) -> Self {
        Self { store, key, node, loss_seen_at: None }
    }

    /// Several nodes may do this at once, since each insert is conditional.
    fn repair_log(&mut self, last_index: u64, own_index: u64) -> Result<(), LogError> {
        let lost = self.node.recent_entries.lock().find_range(last_index, own_index);
        let Some(lost) = lost else {
            self.store.reserve_indexes(own_index)?;
            let evidence = format!(
                "the commit log ends at entry {last_index}, but a node has applied entry {own_index}"
            );
            let is_final =
                self.loss_seen_at.get_or_insert_with(Instant::now).elapsed() > REPAIR_TIMEOUT;
            return Err(if is_final {
                self.close_after_loss(&evidence)
            } else {
                LogError::Unavailable(evidence)
            });
        };
        tracing::error!(last_index, own_index, "PostgreSQL has lost commits; restoring them");
        for entry in lost {
            let LogPosition { index, hash, .. } = entry.position;
            if !self.store.insert_entry(&entry, InsertMode::Repair)?
                && self.store.read_page(index)?.hash_at_index != Some(hash)
            {
                return Err(self.close_after_fork(index));
            }
        }
        Ok(())
    }

    fn close_after_fork(&mut self, index: u64) -> LogError {
        self.close_after_loss(&format!(
            "a node has applied an entry {index} that the commit log lacks"
        ))
    }

    /// Otherwise the leader would repeat outcomes that players have seen.
    fn close_after_loss(&mut self, evidence: &str) -> LogError {
        let reason = format!(
            "PostgreSQL has lost acknowledged commits: {evidence}. Run `crash-server leave-cluster --force` on the node that has the newest data"
        );
        self.store.close_log(&reason).err().unwrap_or(LogError::Fatal(reason))
    }
}

impl<S: LogStore> CommitLog for ReplicatedLog<S> {
    fn append_batch(
        &mut self,
        previous: LogPosition,
        batch: &MutationBatch,
    ) -> Result<LogPosition, LogError> {
        let fenced = || LogError::Fenced { index: previous.index + 1 };
        let epoch = self.node.lease.get_epoch().ok_or_else(fenced)?;
        let entry = encode_entry(&self.key, previous, epoch, batch)?;
        self.store.insert_entry(&entry, InsertMode::Append)?.ok_or_else(fenced)?;
        let position = entry.position;
        self.node.recent_entries.lock().add_entry(entry);
        self.node.applied_index.store(position.index, Relaxed);
        Ok(position)
    }

    fn read_batches(
        &mut self,
        after: LogPosition,
    ) -> Result<Vec<(LogPosition, MutationBatch)>, LogError> {
        self.node.applied_index.store(after.index, Relaxed);
        let mut page = self.store.read_page(after.index)?;
        if page.last_index < after.index {
            self.repair_log(page.last_index, after.index)?;
            page = self.store.read_page(after.index)?;
        }
        self.loss_seen_at = None;
        let has_next = page.entries.first().is_some_and(|it| it.position.index == after.index + 1);
        let is_forked = match page.hash_at_index {
            Some(hash) => hash != after.hash,
            None => {
                let next_start = self.store.find_next_epoch_start(after.epoch)?;
                next_start.is_some_and(|index| index <= after.index)
            }
        };
        if is_forked {
            return Err(self.close_after_fork(after.index));
        }
        if page.hash_at_index.is_none() || (page.last_index > after.index && !has_next) {
            return Err(LogError::Trimmed { index: after.index });
        }
        let (mut batches, mut previous) = (Vec::new(), after);
        for entry in page.entries {
            if entry.previous_hash != previous.hash {
                return Err(LogError::Trimmed { index: previous.index });
            }
            previous = entry.position;
            batches.push((entry.position, decode_entry(&self.key, &entry)?));
            self.node.recent_entries.lock().add_entry(entry);
        }
        self.node.has_backlog.store(previous.index < page.last_index, Relaxed);
        Ok(batches)
    }

    fn has_valid_lease(&self) -> bool {
        self.node.lease.is_valid()
    }

    fn get_continuous_since(&self) -> u64 {
        self.node.observe_clock()
    }
}
