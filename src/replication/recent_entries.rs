//! The newest entries that this process has seen, with which it repairs a log that has lost them.

use std::collections::VecDeque;

use super::log_store::StoredEntry;

/// Far more than an asynchronous standby of PostgreSQL is usually behind.
const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct RecentEntries {
    /// By ascending index.
    entries: VecDeque<StoredEntry>,
    byte_count: usize,
}

fn count_bytes(entry: &StoredEntry) -> usize {
    size_of::<StoredEntry>() + entry.body.capacity()
}

impl RecentEntries {
    pub fn add_entry(&mut self, entry: StoredEntry) {
        let (entries, index) = (&mut self.entries, entry.position.index);
        // An entry is read again if its local commit has failed.
        while let Some(old) = entries.pop_back_if(|old| old.position.index >= index) {
            self.byte_count -= count_bytes(&old);
        }
        self.byte_count += count_bytes(&entry);
        entries.push_back(entry);
        while let Some(old) = entries.pop_front_if(|_| self.byte_count > MAX_BYTES) {
            self.byte_count -= count_bytes(&old);
        }
    }

    /// The entries above `after` and up to `last`. `None` if any is missing.
    pub fn find_range(&self, after: u64, last: u64) -> Option<Vec<StoredEntry>> {
        let is_in_range = |entry: &&StoredEntry| (after + 1..=last).contains(&entry.position.index);
        let entries = Vec::from_iter(self.entries.iter().filter(is_in_range).cloned());
        (entries.len() as u64 == last - after).then_some(entries)
    }
}
