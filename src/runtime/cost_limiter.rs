//! A keyed rate limiter for work whose cost is known only afterwards, so a key may go into debt.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The burst capacity, as the time that it takes to accrue.
const BURST: Duration = Duration::from_secs(5);

pub struct CostLimiter<K> {
    per_second: NonZeroU64,
    /// The time at which each key's charges will have been repaid.
    repaid_at: Mutex<HashMap<K, Instant>>,
}

impl<K: Hash + Eq> CostLimiter<K> {
    pub fn new(per_second: NonZeroU64) -> Self {
        Self { per_second, repaid_at: Mutex::default() }
    }

    pub fn allows(&self, key: &K, now: Instant) -> bool {
        self.repaid_at.lock().get(key).is_none_or(|&repaid_at| repaid_at < now + BURST)
    }

    pub fn charge(&self, key: K, units: u64, now: Instant) {
        let mut entries = self.repaid_at.lock();
        if entries.len() == entries.capacity() {
            entries.retain(|_, repaid_at| now < *repaid_at);
            // Doubling the capacity amortizes the cost of eviction.
            let entry_count = entries.len();
            entries.shrink_to(2 * entry_count);
            entries.reserve(entry_count);
        }
        let repaid_at = entries.entry(key).or_insert(now);
        let cost = Duration::from_nanos(units.saturating_mul(1_000_000_000) / self.per_second);
        *repaid_at = now.max(*repaid_at) + cost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debt_is_repaid_and_then_evicted() {
        let (limiter, start) = (CostLimiter::new(NonZeroU64::new(10).unwrap()), Instant::now());
        let after = |seconds| start + Duration::from_secs(seconds);
        limiter.charge(0, 49, start);
        assert!(limiter.allows(&0, start));
        limiter.charge(0, 100, start);
        assert!(!limiter.allows(&0, after(9)) && limiter.allows(&1, after(9)));
        assert!(limiter.allows(&0, after(10)));
        (20..1000).for_each(|second| limiter.charge(second, 1, after(second)));
        assert!(limiter.repaid_at.lock().len() < 10);
    }
}
