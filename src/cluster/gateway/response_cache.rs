//! A FIFO cache of the responses that are final for one ledger, such as closed rounds.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use parking_lot::Mutex;

const MAX_BYTES: usize = 64 << 20;
/// The approximate size of an entry's headers and index entries.
const OVERHEAD_BYTES: usize = 1024;
const FETCH_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

pub type BufferedResponse = (StatusCode, HeaderMap, Bytes);

#[derive(Default)]
pub struct ResponseCache {
    entries: Mutex<Entries>,
    fetch_locks: [tokio::sync::Mutex<()>; 32],
    hasher: RandomState,
}

#[derive(Default)]
struct Entries {
    responses: HashMap<Arc<str>, BufferedResponse>,
    oldest_first: VecDeque<Arc<str>>,
    bytes: usize,
    generation: u64,
}

fn estimate_size(target: &str, response: &BufferedResponse) -> usize {
    OVERHEAD_BYTES + target.len() + response.2.len()
}

impl ResponseCache {
    pub fn get(&self, target: &str) -> Option<BufferedResponse> {
        self.entries.lock().responses.get(target).cloned()
    }

    /// All clients request a round as it closes. This lock lets one request fetch it for all.
    pub async fn lock_fetch(&self, target: &str) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        let lock =
            &self.fetch_locks[self.hasher.hash_one(target) as usize % self.fetch_locks.len()];
        tokio::time::timeout(FETCH_LOCK_TIMEOUT, lock.lock()).await.ok()
    }

    /// Stores `response` if it has an `ETag`, which the engine sets only on final public responses.
    pub fn insert_if_final(&self, target: &str, response: &BufferedResponse, generation: u64) {
        let is_final = response.0 == StatusCode::OK && response.1.contains_key(header::ETAG);
        let mut entries = self.entries.lock();
        if !is_final || generation != entries.generation || entries.responses.contains_key(target) {
            return;
        }
        let target: Arc<str> = target.into();
        entries.bytes += estimate_size(&target, response);
        entries.responses.insert(target.clone(), response.clone());
        entries.oldest_first.push_back(target);
        while entries.bytes > MAX_BYTES
            && let Some(oldest) = entries.oldest_first.pop_front()
        {
            entries.bytes -= entries
                .responses
                .remove(&oldest)
                .map_or(0, |response| estimate_size(&oldest, &response));
        }
    }

    /// Changes with each `clear`, so that a response requested before it is not stored after it.
    pub fn generation(&self) -> u64 {
        self.entries.lock().generation
    }

    pub fn clear(&self) {
        let mut entries = self.entries.lock();
        *entries = Entries { generation: entries.generation + 1, ..Entries::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_final_responses_are_stored_and_the_oldest_are_evicted() {
        let (cache, body) = (ResponseCache::default(), Bytes::from(vec![0; 1 << 20]));
        cache.insert_if_final("/last-page", &(StatusCode::OK, HeaderMap::new(), body.clone()), 0);
        assert!(cache.get("/last-page").is_none());
        let headers = HeaderMap::from_iter([(header::ETAG, "W/\"1\"".parse().unwrap())]);
        let response = (StatusCode::OK, headers, body);
        (0..100).for_each(|n| cache.insert_if_final(&format!("/{n}"), &response, 0));
        let stored: Vec<_> = (0..100).filter(|n| cache.get(&format!("/{n}")).is_some()).collect();
        assert_eq!(stored, Vec::from_iter(37..100));
        cache.clear();
        cache.insert_if_final("/stale", &response, 0);
        assert!(cache.get("/stale").is_none() && cache.get("/99").is_none());
    }
}
