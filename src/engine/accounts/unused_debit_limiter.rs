//! Limits debits that fund no bet. They cost the player nothing, and each is a wallet call.

use rustc_hash::FxHashMap;

use crate::domain::ids::AccountId;

const MAX_PER_MINUTE: u32 = 30;

/// Times are Unix milliseconds.
#[derive(Default)]
pub struct UnusedDebitLimiter {
    minute: u64,
    counts: FxHashMap<AccountId, u32>,
}

impl UnusedDebitLimiter {
    pub fn count_debit(&mut self, account: AccountId, now: u64) {
        *self.get_counts(now).entry(account).or_default() += 1;
    }

    pub fn is_exhausted(&mut self, account: AccountId, now: u64) -> bool {
        self.get_counts(now).get(&account).is_some_and(|&count| count >= MAX_PER_MINUTE)
    }

    fn get_counts(&mut self, now: u64) -> &mut FxHashMap<AccountId, u32> {
        let minute = now / 60_000;
        if minute != self.minute {
            *self = Self { minute, ..Self::default() };
        }
        &mut self.counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debits_count_for_one_account_and_one_minute() {
        let mut limiter = UnusedDebitLimiter::default();
        (0..MAX_PER_MINUTE).for_each(|_| limiter.count_debit(AccountId(1), 60_000));
        assert!(limiter.is_exhausted(AccountId(1), 119_999));
        assert!(!limiter.is_exhausted(AccountId(2), 119_999));
        assert!(!limiter.is_exhausted(AccountId(1), 120_000));
    }
}
