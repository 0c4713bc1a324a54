//! The protection that applies to an account, and the check of a stake against it. It never
//! rejects a cash-out or a withdrawal. Times are Unix milliseconds.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limits::{Limit, LimitKind, LimitSet};
use super::usage::{PlaySession, Usage};
use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;

/// What holds for a player in every currency.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Restrictions {
    pub blocked: bool,
    pub time_out_until: u64,
    pub excluded_until: u64,
    /// Set by the player.
    pub reality_check_minutes: Option<u32>,
    pub operator_reality_check_minutes: Option<u32>,
    pub reality_checked_at: u64,
}

/// What has been set for an account.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Protection {
    pub restrictions: Restrictions,
    pub limits: LimitSet,
}

/// An account's protection with the play that counts against it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProtectionState {
    pub protection: Protection,
    pub usage: Usage,
}

impl ProtectionState {
    /// `server_minutes` is `operator.reality_check_minutes` of the settings.
    pub fn check_stake(
        &self,
        stake: Amount,
        server_minutes: Option<u32>,
        now: u64,
    ) -> Result<(), RejectionReason> {
        let Protection { restrictions, limits } = &self.protection;
        if restrictions.blocked {
            return Err(RejectionReason::Blocked);
        }
        if now < restrictions.excluded_until {
            return Err(RejectionReason::Excluded);
        }
        if now < restrictions.time_out_until {
            return Err(RejectionReason::TimedOut);
        }
        for (kind, limit) in limits {
            let used = kind.get_used_amount(&self.usage, now).saturating_add(stake.signed());
            if limit.get_effective_amount(now).is_some_and(|limit| used > limit.signed()) {
                return Err(kind.get_rejection_reason());
            }
        }
        if self.get_reality_check_time(server_minutes, now).is_some_and(|due| due <= now) {
            return Err(RejectionReason::RealityCheck);
        }
        Ok(())
    }

    fn get_reality_check_minutes(&self, server_minutes: Option<u32>) -> Option<u32> {
        let Restrictions {
            reality_check_minutes: own,
            operator_reality_check_minutes: operator,
            ..
        } = self.protection.restrictions;
        [own, operator, server_minutes].into_iter().flatten().min()
    }

    fn get_reality_check_time(&self, server_minutes: Option<u32>, now: u64) -> Option<u64> {
        let interval_ms = u64::from(self.get_reality_check_minutes(server_minutes)?) * 60_000;
        let checked_at = self.protection.restrictions.reality_checked_at;
        Some(self.usage.get_play_session(now)?.since.max(checked_at) + interval_ms)
    }

    pub fn get_status(&self, server_minutes: Option<u32>, now: u64) -> ProtectionStatus {
        let Protection { restrictions, limits } = &self.protection;
        let running = |until: u64| (now < until).then_some(until);
        let limits = limits.iter().filter_map(|(&kind, limit)| {
            let (amount, used) =
                (limit.get_effective_amount(now)?, kind.get_used_amount(&self.usage, now));
            Some((kind, LimitStatus { amount, used, set: limit.apply_pending(now) }))
        });
        ProtectionStatus {
            blocked: restrictions.blocked,
            time_out_until: running(restrictions.time_out_until),
            excluded_until: running(restrictions.excluded_until),
            reality_check_minutes: self.get_reality_check_minutes(server_minutes),
            reality_check_at: self.get_reality_check_time(server_minutes, now),
            reality_check: RealityCheckIntervals {
                own: restrictions.reality_check_minutes,
                operator: restrictions.operator_reality_check_minutes,
            },
            sitting: self.usage.get_play_session(now),
            limits: limits.collect(),
        }
    }
}

/// A [`ProtectionState`] as its player and the operator see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProtectionStatus {
    pub blocked: bool,
    pub time_out_until: Option<u64>,
    pub excluded_until: Option<u64>,
    pub reality_check_minutes: Option<u32>,
    /// From then on, bets are refused until the player has confirmed the check.
    pub reality_check_at: Option<u64>,
    pub reality_check: RealityCheckIntervals,
    pub sitting: Option<PlaySession>,
    pub limits: BTreeMap<LimitKind, LimitStatus>,
}

/// In minutes, as set for this player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RealityCheckIntervals {
    pub own: Option<u32>,
    pub operator: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LimitStatus {
    /// The limit in force.
    pub amount: Amount,
    pub used: i64,
    #[serde(flatten)]
    pub set: Limit,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ids::AccountId;
    use crate::domain::ledger::{EntryKind, LedgerEntry};
    use crate::domain::money::Currency;

    const MINUTE: u64 = 60_000;
    const DAY: u64 = 1440 * MINUTE;
    /// Monday, 1 January 2024.
    const START: u64 = 1_704_067_200_000;

    fn add_stake(state: &mut ProtectionState, units: i64, now: u64) {
        let (account, currency, kind) = (AccountId(1), Currency::PLAY, EntryKind::Stake);
        let (amount, balance, reference) = (-units, Amount::ZERO, None);
        state
            .usage
            .add_entry(&LedgerEntry { account, currency, kind, amount, balance, reference }, now);
    }

    #[test]
    fn each_limit_starts_afresh_with_its_period() {
        use LimitKind::*;
        let periods = [(StakePerDay, 1), (StakePerWeek, 7), (StakePerMonth, 31)];
        let losses = [(LossPerDay, 1), (LossPerWeek, 7), (LossPerMonth, 31)];
        for (kind, days) in periods.into_iter().chain(losses) {
            let mut state = ProtectionState::default();
            state.protection.limits.entry(kind).or_default().operator = Some(100.into());
            add_stake(&mut state, 60, START);
            let end = START + days * DAY;
            assert_eq!(state.check_stake(40.into(), None, end - 1), Ok(()));
            assert_eq!(
                state.check_stake(41.into(), None, end - 1),
                Err(kind.get_rejection_reason())
            );
            assert_eq!(
                state.check_stake(41.into(), None, START - DAY),
                Err(kind.get_rejection_reason())
            );
            assert_eq!(state.check_stake(100.into(), None, end), Ok(()));
        }
    }

    #[test]
    fn a_reality_check_holds_bets_until_it_is_confirmed_or_the_sitting_ends() {
        let mut state = ProtectionState::default();
        let check_stake = |state: &ProtectionState, minute| {
            state.check_stake(1.into(), Some(20), START + minute * MINUTE)
        };
        add_stake(&mut state, 1, START);
        add_stake(&mut state, 1, START + 19 * MINUTE);
        assert_eq!(check_stake(&state, 19), Ok(()));
        assert_eq!(check_stake(&state, 20), Err(RejectionReason::RealityCheck));
        assert_eq!(check_stake(&state, 49), Ok(()));

        state.protection.restrictions.reality_checked_at = START + 21 * MINUTE;
        assert_eq!(check_stake(&state, 40), Ok(()));
        state.protection.restrictions.reality_check_minutes = Some(5);
        assert_eq!(check_stake(&state, 26), Err(RejectionReason::RealityCheck));
    }
}
