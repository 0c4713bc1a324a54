//! Limits on an account's stakes and losses, set by its player and by the operator.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage::{Period, Usage};
use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;

/// How long a player waits for a looser limit.
const COOLING_OFF_MS: u64 = 86_400_000;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum LimitKind {
    StakePerBet,
    StakePerDay,
    StakePerWeek,
    StakePerMonth,
    LossPerDay,
    LossPerWeek,
    LossPerMonth,
}

pub type LimitSet = BTreeMap<LimitKind, Limit>;

impl LimitKind {
    /// How much of the limit is used. Negative while wins exceed stakes.
    pub fn get_used_amount(self, usage: &Usage, now: u64) -> i64 {
        let staked = |period| usage.get_sums(period, now).staked;
        let lost = |period| usage.get_sums(period, now).net.saturating_neg();
        match self {
            Self::StakePerBet => 0,
            Self::StakePerDay => staked(Period::Day),
            Self::StakePerWeek => staked(Period::Week),
            Self::StakePerMonth => staked(Period::Month),
            Self::LossPerDay => lost(Period::Day),
            Self::LossPerWeek => lost(Period::Week),
            Self::LossPerMonth => lost(Period::Month),
        }
    }

    pub fn get_rejection_reason(self) -> RejectionReason {
        match self {
            Self::LossPerDay | Self::LossPerWeek | Self::LossPerMonth => RejectionReason::LossLimit,
            _ => RejectionReason::StakeLimit,
        }
    }
}

/// A looser limit that the player has asked for. With no `amount`, the limit is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PendingLimit {
    pub amount: Option<Amount>,
    pub from: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    pub own: Option<Amount>,
    pub operator: Option<Amount>,
    pub next: Option<PendingLimit>,
}

impl Limit {
    /// The limit after applying `next`, if that is due.
    pub fn apply_pending(self, now: u64) -> Self {
        match self.next {
            Some(next) if next.from <= now => Self { own: next.amount, next: None, ..self },
            _ => self,
        }
    }

    /// The stricter of the two.
    pub fn get_effective_amount(self, now: u64) -> Option<Amount> {
        self.apply_pending(now).own.into_iter().chain(self.operator).min()
    }

    pub fn set_own(&mut self, amount: Option<Amount>, now: u64) {
        *self = self.apply_pending(now);
        if self.own.is_none_or(|own| amount.is_some_and(|amount| amount <= own)) {
            (self.own, self.next) = (amount, None);
        } else if self.next.is_none_or(|next| next.amount != amount) {
            self.next = Some(PendingLimit { amount, from: now + COOLING_OFF_MS });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tightening_is_immediate_and_loosening_takes_a_day() {
        let amount = |units: u32| Some(Amount::from(units));
        let mut limit = Limit::default();
        limit.set_own(amount(100), 0);
        limit.set_own(amount(500), 1000);
        limit.set_own(amount(500), 9000);
        assert_eq!(limit.get_effective_amount(COOLING_OFF_MS + 999), amount(100));
        assert_eq!(
            limit.get_effective_amount(COOLING_OFF_MS + 1000),
            amount(500),
            "a repeat does not delay it"
        );

        limit.set_own(None, 10_000);
        assert_eq!(
            limit.get_effective_amount(COOLING_OFF_MS + 1000),
            amount(100),
            "another value restarts the wait"
        );
        assert_eq!(limit.get_effective_amount(COOLING_OFF_MS + 10_000), None);

        limit.set_own(amount(50), 20_000);
        assert_eq!(
            limit.get_effective_amount(9 * COOLING_OFF_MS),
            amount(50),
            "tightening drops the pending limit"
        );
        limit.operator = amount(20);
        assert_eq!(limit.get_effective_amount(20_000), amount(20));
    }
}
