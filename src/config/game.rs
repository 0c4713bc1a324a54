//! `[round]`, `[dice]`, `[guests]` and `[currencies]`.

use serde::Deserialize;

use crate::domain::crash::multiplier_curve::MultiplierCurve;
use crate::domain::money::{Amount, Multiplier};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Round {
    pub betting_ms: u64,
    pub cooldown_ms: u64,
    pub tick_ms: u64,
    pub growth_per_second: MultiplierCurve,
    pub max_multiplier: Multiplier,
}

impl Default for Round {
    fn default() -> Self {
        Self {
            betting_ms: 6000,
            cooldown_ms: 2000,
            tick_ms: 100,
            growth_per_second: MultiplierCurve::DEFAULT,
            max_multiplier: Multiplier::from_hundredths(1_000_000),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dice {
    pub enabled: bool,
}

impl Default for Dice {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guests {
    pub starting_balance: Amount,
    pub per_ip_per_hour: u32,
}

impl Default for Guests {
    fn default() -> Self {
        Self { starting_balance: 1_000_000.into(), per_ip_per_hour: 60 }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CurrencySettings {
    pub decimals: u8,
    pub min_stake: Amount,
    pub max_stake: Amount,
    pub max_payout: Amount,
    pub max_round_loss: Option<Amount>,
}

impl CurrencySettings {
    /// Rejects a cap under which the minimum stake cannot win. The error starts with the key.
    pub(super) fn validate_caps(&self) -> Result<(), String> {
        let stake = self.min_stake.get();
        let min_cash_out =
            self.min_stake.checked_mul(Multiplier::MIN_CASH_OUT).map_or(u64::MAX, Amount::get);
        let payout = min_cash_out.max(stake + 1);
        let describe_error = |key, value, minimum| {
            format!(
                "{key} is {value}, so not even the minimum stake could win; it must be at least {minimum}"
            )
        };
        match self.max_round_loss {
            _ if self.max_payout.get() < payout => {
                Err(describe_error("max_payout", self.max_payout, payout))
            }
            Some(loss) if loss.get() < payout - stake => {
                Err(describe_error("max_round_loss", loss, payout - stake)
                    + ". For no limit, leave it out")
            }
            _ => Ok(()),
        }
    }
}
