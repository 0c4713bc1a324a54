//! The published settings that a round is played under.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::crash::multiplier_curve::MultiplierCurve;
use super::money::{Amount, Currency, Multiplier};
use super::rejection::RejectionReason;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    pub betting_ms: u64,
    pub cooldown_ms: u64,
    pub tick_ms: u64,
    pub growth_per_second: MultiplierCurve,
    pub max_multiplier: Multiplier,
    pub currencies: BTreeMap<Currency, CurrencyLimits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrencyLimits {
    pub decimals: u8,
    pub min_stake: Amount,
    pub max_stake: Amount,
    pub max_payout: Amount,
    /// The most that the house may lose in one round.
    pub max_round_loss: Option<Amount>,
}

impl CurrencyLimits {
    pub fn check_stake(&self, stake: Amount) -> Result<(), RejectionReason> {
        if stake < self.min_stake {
            return Err(RejectionReason::StakeTooLow);
        }
        if stake > self.max_stake { Err(RejectionReason::StakeTooHigh) } else { Ok(()) }
    }
}

impl Rules {
    /// The highest multiplier that a stake can be paid at.
    pub fn get_bet_cap(&self, limits: &CurrencyLimits, stake: Amount) -> Multiplier {
        Multiplier::find_highest_within(stake.get().into(), limits.max_payout.get().into())
            .min(self.max_multiplier)
    }

    /// The millisecond at which a flight to `crash_point` ends.
    pub fn get_flight_ms(&self, crash_point: Multiplier) -> u64 {
        self.growth_per_second.find_time_exceeding(crash_point.min(self.max_multiplier))
    }
}
