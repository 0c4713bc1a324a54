//! PostgreSQL's part of the commit log in memory, with the faults that it can have.

use std::collections::BTreeMap;
use std::sync::Arc;

use crash_server::fair::hash::Hash;
use crash_server::replication::log_store::{InsertMode, LogPage, LogStore, StoredEntry};
use crash_server::storage::commit_log::LogError;
use crash_server::storage::log_position::LogPosition;
use parking_lot::Mutex;

const PAGE_SIZE: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum LogFault {
    /// No statement arrives.
    Outage,
    /// An append commits, and its response is lost.
    LostResponse,
    /// An append times out, and arrives just before the next one.
    DelayedAppend,
    /// An append is visible, and is not on the synchronous standby until a later commit.
    UnreplicatedAppend,
}

#[derive(Default)]
pub struct LogState {
    pub fault: Option<LogFault>,
    /// That of the lease.
    pub epoch: u64,
    pub closed_reason: Option<String>,
    pub repair_count: u64,
    entries: BTreeMap<u64, StoredEntry>,
    durable_index: u64,
    delayed_entry: Option<StoredEntry>,
}

#[derive(Clone)]
pub struct MemoryLog(pub Arc<Mutex<LogState>>);

impl MemoryLog {
    pub fn new(cluster_id: Hash) -> Self {
        let position = LogPosition::create_initial(cluster_id);
        let first = StoredEntry { position, previous_hash: cluster_id, body: Vec::new() };
        Self(Arc::new(Mutex::new(LogState { entries: [(0, first)].into(), ..Default::default() })))
    }
}

impl LogState {
    pub fn get_last_index(&self) -> u64 {
        *self.entries.last_key_value().unwrap().0
    }

    pub fn has_delayed_entry(&self) -> bool {
        self.delayed_entry.is_some()
    }

    /// A failover of PostgreSQL. An asynchronous standby also lacks `durable_count` durable entries.
    pub fn lose_newest_entries(&mut self, durable_count: u64) {
        self.durable_index -= durable_count;
        self.entries.split_off(&(self.durable_index + 1));
        self.delayed_entry = None;
    }

    pub fn trim_entries(&mut self, index: u64) {
        let mut last_epoch = None;
        self.entries.retain(|&own, entry| {
            last_epoch.replace(entry.position.epoch) != Some(entry.position.epoch) || own >= index
        });
    }

    fn insert_if_next(&mut self, entry: &StoredEntry) -> bool {
        let index = entry.position.index;
        let previous = self.entries.get(&(index - 1)).map(|previous| previous.position.hash);
        let is_next = previous == Some(entry.previous_hash) && !self.entries.contains_key(&index);
        if is_next {
            self.entries.insert(index, entry.clone());
        }
        is_next
    }
}

fn create_timeout() -> LogError {
    LogError::Unavailable("injected".into())
}

impl LogStore for MemoryLog {
    fn insert_entry(&mut self, entry: &StoredEntry, mode: InsertMode) -> Result<bool, LogError> {
        let state = &mut *self.0.lock();
        if state.fault == Some(LogFault::Outage) {
            return Err(create_timeout());
        }
        if let Some(delayed) = state.delayed_entry.take() {
            state.insert_if_next(&delayed);
        }
        if mode == InsertMode::Append && entry.position.epoch != state.epoch {
            return Ok(false);
        }
        if state.fault == Some(LogFault::DelayedAppend) {
            state.delayed_entry = Some(entry.clone());
            return Err(create_timeout());
        }
        let is_inserted = state.insert_if_next(entry);
        state.repair_count += u64::from(is_inserted && mode == InsertMode::Repair);
        if is_inserted && state.fault != Some(LogFault::UnreplicatedAppend) {
            state.durable_index = entry.position.index;
        }
        state.fault.map_or(Ok(is_inserted), |_| Err(create_timeout()))
    }

    fn read_page(&mut self, index: u64) -> Result<LogPage, LogError> {
        let state = &mut *self.0.lock();
        if matches!(state.fault, Some(LogFault::Outage | LogFault::UnreplicatedAppend)) {
            return Err(create_timeout());
        }
        state.durable_index = state.get_last_index();
        let entries = state.entries.range(index + 1..).take(PAGE_SIZE);
        Ok(LogPage {
            last_index: state.get_last_index(),
            hash_at_index: state.entries.get(&index).map(|entry| entry.position.hash),
            entries: entries.map(|(_, entry)| entry.clone()).collect(),
        })
    }

    fn find_next_epoch_start(&mut self, epoch: u64) -> Result<Option<u64>, LogError> {
        let state = self.0.lock();
        let mut positions = state.entries.values().map(|entry| entry.position);
        Ok(positions.find(|position| position.epoch > epoch).map(|position| position.index))
    }

    fn reserve_indexes(&mut self, last_index: u64) -> Result<(), LogError> {
        panic!("the simulation loses only entries that a node can restore, but not {last_index}")
    }

    fn close_log(&mut self, reason: &str) -> Result<(), LogError> {
        self.0.lock().closed_reason = Some(reason.into());
        Ok(())
    }
}
