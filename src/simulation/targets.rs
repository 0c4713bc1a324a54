//! The bets that are placed in every round, and their returns.

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::distribution::{Distribution, compute_normal_p_value};
use crate::audit::returns::Z_SCORE_95_PERCENT;
use crate::domain::crash::bet::Bet;
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::rules::Rules;
use crate::fair::dice::{Prediction, Roll, Target};

/// Above this variance the win count is treated as normal. The exact sum converges slowly there.
const MAX_EXACT_VARIANCE: f64 = 2000.0;

#[derive(Debug, thiserror::Error)]
pub enum BetError {
    #[error("currency {0} is not in the settings")]
    UnknownCurrency(Currency),
    #[error("stake {stake} is outside the limits, {min} to {max}")]
    Stake { stake: Amount, min: Amount, max: Amount },
    #[error("target {target} is invalid: {cause}")]
    Target { target: f64, cause: String },
}

#[derive(Clone, Copy)]
enum WinCondition {
    CrashReaches(Multiplier),
    Dice(Prediction),
}

/// A bet under the engine's rules. It pays `payout` or nothing.
#[derive(Clone, Copy)]
pub struct SimulatedBet {
    target: f64,
    stake: Amount,
    payout: u64,
    condition: WinCondition,
}

impl SimulatedBet {
    /// The bets on `target`: one for Crash, and one on each side for Dice. A bet that the engine
    /// would refuse for its payout is left out.
    pub fn list_for_target(
        distribution: Distribution,
        rules: &Rules,
        (stake, currency): (Amount, Currency),
        target: f64,
    ) -> Result<Vec<Self>, BetError> {
        let limits = rules.currencies.get(&currency).ok_or(BetError::UnknownCurrency(currency))?;
        let (min, max) = (limits.min_stake, limits.max_stake);
        limits.check_stake(stake).map_err(|_| BetError::Stake { stake, min, max })?;
        let reject = |cause: &dyn ToString| BetError::Target { target, cause: cause.to_string() };
        let candidates = match distribution {
            Distribution::Crash(_) => {
                let multiplier = Multiplier::try_from(target).map_err(|cause| reject(&cause))?;
                if multiplier < Multiplier::MIN_CASH_OUT {
                    return Err(reject(&"the lowest target is 1.01"));
                }
                let bet =
                    Bet { id: 0, currency, stake, target: Some(multiplier), settlement: None };
                let (exit, _) = bet.get_exit(rules.get_bet_cap(limits, stake));
                let payout = stake.checked_mul(exit).map_or(0, Amount::get);
                vec![(payout, WinCondition::CrashReaches(exit))]
            }
            Distribution::Dice => {
                let target = Target::try_from(target).map_err(|cause| reject(&cause))?;
                let predictions = [false, true].map(|over| Prediction { target, over });
                predictions.map(|it| (it.compute_win(stake.get()), WinCondition::Dice(it))).into()
            }
        };
        let accepted = candidates
            .into_iter()
            .filter(|&(payout, _)| payout > stake.get() && payout <= limits.max_payout.get());
        Ok(accepted.map(|(payout, condition)| Self { target, stake, payout, condition }).collect())
    }

    pub(super) fn is_winning(&self, outcome: u64) -> bool {
        match self.condition {
            WinCondition::CrashReaches(exit) => exit.hundredths() <= outcome,
            WinCondition::Dice(prediction) => {
                let roll = outcome.try_into().ok().and_then(Roll::from_hundredths);
                roll.is_some_and(|roll| prediction.is_winning(roll))
            }
        }
    }

    pub(super) fn get_win_probability(&self, distribution: Distribution) -> f64 {
        match self.condition {
            WinCondition::CrashReaches(exit) => distribution.get_survival(exit.hundredths()),
            WinCondition::Dice(Prediction { target, over: true }) => {
                distribution.get_survival(u64::from(target.hundredths()) + 1)
            }
            WinCondition::Dice(Prediction { target, over: false }) => {
                1.0 - distribution.get_survival(target.hundredths().into())
            }
        }
    }

    /// The return of one win.
    pub(super) fn get_payout_ratio(&self) -> f64 {
        self.payout as f64 / self.stake.get() as f64
    }

    pub(super) fn format_label(&self) -> String {
        match self.condition {
            WinCondition::CrashReaches(_) => format!("{}x", self.target),
            WinCondition::Dice(Prediction { over: true, .. }) => format!("over {}", self.target),
            WinCondition::Dice(_) => format!("under {}", self.target),
        }
    }

    pub(super) fn summarize_wins(
        &self,
        distribution: Distribution,
        win_count: u64,
        round_count: u64,
    ) -> TargetReturn {
        let (probability, ratio) =
            (self.get_win_probability(distribution), self.get_payout_ratio());
        TargetReturn {
            bet: self.format_label(),
            target: self.target,
            payout: self.payout,
            wins: win_count,
            expected_wins: probability * round_count as f64,
            actual_return: ratio * win_count as f64 / round_count as f64,
            theoretical_return: ratio * probability,
            interval: compute_wilson_interval(win_count, round_count).map(|bound| bound * ratio),
            p_value: compute_binomial_p_value(win_count, round_count, probability),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetReturn {
    pub bet: String,
    pub target: f64,
    /// Of one win, in minor units, after caps and rounding.
    pub payout: u64,
    pub wins: u64,
    pub expected_wins: f64,
    pub actual_return: f64,
    pub theoretical_return: f64,
    /// The 95% confidence interval of the return.
    pub interval: [f64; 2],
    pub p_value: f64,
}

/// Unlike the normal approximation, it stays useful with few wins or none.
fn compute_wilson_interval(win_count: u64, round_count: u64) -> [f64; 2] {
    let (wins, rounds, z) = (win_count as f64, round_count as f64, *Z_SCORE_95_PERCENT);
    let center = wins + z * z / 2.0;
    let margin = z * (wins * (rounds - wins) / rounds + z * z / 4.0).sqrt();
    [center - margin, center + margin].map(|bound| (bound / (rounds + z * z)).clamp(0.0, 1.0))
}

/// Twice the smaller tail.
fn compute_binomial_p_value(win_count: u64, round_count: u64, probability: f64) -> f64 {
    let mean = round_count as f64 * probability;
    let variance = mean * (1.0 - probability);
    match Binomial::new(probability, round_count) {
        Ok(binomial) if variance <= MAX_EXACT_VARIANCE => {
            let upper_tail = win_count.checked_sub(1).map_or(1.0, |fewer| binomial.sf(fewer));
            (2.0 * binomial.cdf(win_count).min(upper_tail)).min(1.0)
        }
        _ => compute_normal_p_value(
            ((win_count as f64 - mean).abs() - 0.5).max(0.0) / variance.sqrt(),
        ),
    }
}
