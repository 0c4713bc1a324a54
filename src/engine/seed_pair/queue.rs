//! Seed-pair requests wait here, and only a few at a time go to the writer. A commit therefore
//! contains little of their work, which bounds the delay of a cash-out.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::domain::ids::AccountId;
use crate::engine::effect::QueuedRequest;
use crate::engine::input::RequestSequence;

const MAX_WAITING: usize = 50_000;
const MAX_WAITING_PER_ACCOUNT: usize = 1024;
/// While a cash-out is possible. Otherwise twice as many share each sync.
const MAX_RESOLVING_IN_FLIGHT: usize = 64;
/// Those that wait for a seamless wallet count too, which leaves connections for Crash's debits.
const MAX_IN_PROGRESS: usize = 128;
/// The queue is throttled while Crash receives this many requests within `BURST_MS`.
const BURST_REQUESTS: usize = 100;
const BURST_MS: u64 = 100;
/// It is also throttled during a flight with this many bets, which can cause a burst at any time.
const LARGE_FLIGHT_BETS: usize = 1000;
/// Requests started in each `SLICE_MS` while throttled.
const THROTTLED_STARTS: usize = 8;
const SLICE_MS: u64 = 10;

#[derive(Default)]
pub struct SeedRequestQueue {
    /// An account has an entry while it is in `ready` or has a request in progress.
    by_account: FxHashMap<AccountId, VecDeque<QueuedRequest>>,
    ready: VecDeque<AccountId>,
    waiting_count: usize,
    resolving: FxHashMap<RequestSequence, QueuedRequest>,
    last_sequence: u64,
    /// The times of the latest Crash requests, oldest first.
    crash_requests: VecDeque<u64>,
    slice_ends_at: u64,
    starts_in_slice: usize,
}

impl SeedRequestQueue {
    /// Returns the request if the queue is full.
    pub fn push_request(&mut self, queued: QueuedRequest) -> Option<QueuedRequest> {
        let queued_count = self.by_account.get(&queued.sender.account).map_or(0, VecDeque::len);
        if self.waiting_count >= MAX_WAITING || queued_count >= MAX_WAITING_PER_ACCOUNT {
            return Some(queued);
        }
        let queue = self.by_account.entry(queued.sender.account).or_insert_with(|| {
            self.ready.push_back(queued.sender.account);
            VecDeque::new()
        });
        queue.push_back(queued);
        self.waiting_count += 1;
        None
    }

    pub fn count_crash_request(&mut self, now: u64) {
        if self.crash_requests.len() == BURST_REQUESTS {
            self.crash_requests.pop_front();
        }
        self.crash_requests.push_back(now);
    }

    /// When a throttled request can start.
    pub fn poll_timeout(&self) -> Option<u64> {
        let is_blocked = !self.ready.is_empty() && self.starts_in_slice >= THROTTLED_STARTS;
        is_blocked.then_some(self.slice_ends_at)
    }

    /// The next request to resolve, round-robin by account, if the limits allow one.
    pub fn start_request(
        &mut self,
        now: u64,
        bets_in_flight: usize,
    ) -> Option<(RequestSequence, QueuedRequest)> {
        if now >= self.slice_ends_at {
            (self.slice_ends_at, self.starts_in_slice) = (now + SLICE_MS, 0);
        }
        let is_throttled = bets_in_flight >= LARGE_FLIGHT_BETS
            || self.crash_requests.len() == BURST_REQUESTS
                && now < self.crash_requests[0] + BURST_MS;
        if (is_throttled && self.starts_in_slice >= THROTTLED_STARTS)
            || (bets_in_flight > 0 && self.resolving.len() >= MAX_RESOLVING_IN_FLIGHT)
            || self.by_account.len() - self.ready.len() >= MAX_IN_PROGRESS
        {
            return None;
        }
        let queued = self.by_account.get_mut(&self.ready.pop_front()?)?.pop_front()?;
        self.waiting_count -= 1;
        self.starts_in_slice += 1;
        self.last_sequence += 1;
        self.resolving.insert(RequestSequence(self.last_sequence), queued.clone());
        Some((RequestSequence(self.last_sequence), queued))
    }

    /// The request stays in progress until `finish_request`.
    pub fn take_resolved(&mut self, sequence: RequestSequence) -> Option<QueuedRequest> {
        self.resolving.remove(&sequence)
    }

    pub fn finish_request(&mut self, account: AccountId) {
        match self.by_account.entry(account) {
            Entry::Occupied(queue) if queue.get().is_empty() => drop(queue.remove()),
            Entry::Occupied(_) => self.ready.push_back(account),
            Entry::Vacant(_) => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_account.is_empty()
    }

    /// Each account's requests are in order. No sequence number is reused.
    pub fn drain_requests(&mut self) -> impl Iterator<Item = QueuedRequest> + use<> {
        let old =
            std::mem::replace(self, Self { last_sequence: self.last_sequence, ..Self::default() });
        old.resolving.into_values().chain(old.by_account.into_values().flatten())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::money::Currency;
    use crate::domain::seed_pair::bet::{SeedAction, SeedRequest};
    use crate::engine::input::{ReplyAddress, Sender};

    fn create_request(account: u64) -> QueuedRequest {
        let id = std::sync::Arc::<str>::from("id").try_into().unwrap();
        let request = SeedRequest { id, action: SeedAction::Show };
        let sender =
            Sender { address: ReplyAddress(0), account: AccountId(account), session_epoch: None };
        QueuedRequest { sender, currency: Currency::PLAY, request }
    }

    fn start_all(queue: &mut SeedRequestQueue, now: u64) -> Vec<(RequestSequence, QueuedRequest)> {
        std::iter::from_fn(|| queue.start_request(now, 0)).collect()
    }

    #[test]
    fn a_flood_is_bounded_and_throttled_during_a_crash_burst() {
        let mut queue = SeedRequestQueue::default();
        let rejected =
            (0..60_000).filter_map(|account| queue.push_request(create_request(account))).count();
        assert_eq!(rejected, 60_000 - MAX_WAITING);
        (0..500).for_each(|_| queue.count_crash_request(0));
        assert_eq!(start_all(&mut queue, 0).len(), THROTTLED_STARTS);
        assert_eq!((start_all(&mut queue, 9).len(), queue.poll_timeout()), (0, Some(SLICE_MS)));
        assert_eq!(start_all(&mut queue, SLICE_MS).len(), THROTTLED_STARTS);
        assert_eq!(start_all(&mut queue, BURST_MS).len(), MAX_IN_PROGRESS - 2 * THROTTLED_STARTS);
        assert_eq!(queue.drain_requests().count(), MAX_WAITING);
        assert!(queue.is_empty());
    }

    #[test]
    fn a_large_flight_throttles_the_queue_before_its_first_cash_out() {
        for (bets, started) in [
            (LARGE_FLIGHT_BETS, THROTTLED_STARTS),
            (LARGE_FLIGHT_BETS - 1, MAX_RESOLVING_IN_FLIGHT),
        ] {
            let mut queue = SeedRequestQueue::default();
            assert!((0..100).all(|account| queue.push_request(create_request(account)).is_none()));
            assert_eq!(std::iter::from_fn(|| queue.start_request(0, bets)).count(), started);
        }
    }

    #[test]
    fn an_account_has_one_request_in_progress_and_cannot_starve_another() {
        let mut queue = SeedRequestQueue::default();
        let rejected = (0..2000).filter_map(|_| queue.push_request(create_request(1))).count();
        assert_eq!(rejected, 2000 - MAX_WAITING_PER_ACCOUNT);
        assert!(queue.push_request(create_request(2)).is_none());
        let started = start_all(&mut queue, 0);
        assert_eq!(
            started.iter().map(|(_, queued)| queued.sender.account.0).collect::<Vec<_>>(),
            [1, 2]
        );
        queue.take_resolved(started[0].0).unwrap();
        assert!(queue.start_request(0, 0).is_none());
        queue.finish_request(AccountId(1));
        assert_eq!(start_all(&mut queue, 0).len(), 1);
    }
}
