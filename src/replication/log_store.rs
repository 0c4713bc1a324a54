//! The operations that hold the log. PostgreSQL implements them, and so does the simulator.

use crate::fair::hash::Hash;
use crate::storage::commit_log::LogError;
use crate::storage::log_position::LogPosition;

#[derive(Clone)]
pub struct StoredEntry {
    pub position: LogPosition,
    /// The hash of the entry before it.
    pub previous_hash: Hash,
    /// Encrypted.
    pub body: Vec<u8>,
}

pub struct LogPage {
    pub last_index: u64,
    /// The hash of the entry at the requested index, if the log has it.
    pub hash_at_index: Option<Hash>,
    /// Some of the entries that follow that one.
    pub entries: Vec<StoredEntry>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InsertMode {
    /// Only while this node holds the lease of the entry's epoch.
    Append,
    /// For an entry that was durable once, and that the store has lost.
    Repair,
}

pub trait LogStore: Send {
    /// Inserts the entry if the log ends with its predecessor, and returns whether it did.
    fn insert_entry(&mut self, entry: &StoredEntry, mode: InsertMode) -> Result<bool, LogError>;

    /// The entries that it returns are durable.
    fn read_page(&mut self, index: u64) -> Result<LogPage, LogError>;

    /// The index at which the first epoch after `epoch` began. Trimming keeps these.
    fn find_next_epoch_start(&mut self, epoch: u64) -> Result<Option<u64>, LogError>;

    /// From now on, only a repair may insert an entry up to `last_index`.
    fn reserve_indexes(&mut self, last_index: u64) -> Result<(), LogError>;

    /// Stops all nodes, which then report `reason`.
    fn close_log(&mut self, reason: &str) -> Result<(), LogError>;
}
