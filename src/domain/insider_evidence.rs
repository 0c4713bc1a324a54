//! A sequential test of whether an account knows outcomes in advance.
//!
//! Each trial (a Crash round, or one seed-pair bet) gives a few factors whose mean is at most 1 for
//! any honest strategy, whatever happened before. A product of such factors is a supermartingale, and
//! so is a weighted mean of products. By Ville's inequality it *ever* reaches `1 / p` with
//! probability at most `p`, so the result may be read after every trial. See docs/insiders.md.

use std::array;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::crash::bet::{Bet, EndReason};
use super::ids::AccountId;
use super::ledger::Game;
use super::money::Amount;

/// The highest probability that an honest account is ever flagged in one game.
pub const FALSE_ALARM_RATE: f64 = 1e-6;

/// The weights of a trial's return in the three return factors: for large and small advantages.
const RETURN_WEIGHTS: [f64; 3] = [0.8, 0.25, 0.05];
/// Applied per trial, so that one large stake does not hide the smaller ones for ever.
const REFERENCE_STAKE_DECAY: f64 = 0.99;
/// Keeps the products finite. Lowering a product keeps the test valid.
const MAX_PRODUCT: f64 = 1e100;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum InsiderSignal {
    /// The account wins too much, or stakes more when it wins.
    #[default]
    Returns,
    /// Its cash-outs are too close to the crash.
    CashOutTiming,
}

/// All of one account's bets on one outcome. They are not independent, so they count once.
#[derive(Debug, Clone, Copy, Default)]
pub struct Trial {
    bet_count: u64,
    staked: u128,
    paid: u128,
    /// The timing factors of the bets, each weighted by its stake.
    timing_sums: [f64; 3],
}

impl Trial {
    pub fn from_seed_bet(stake: Amount, payout: Amount) -> Self {
        let mut trial = Self::default();
        trial.add_bet(stake, payout, [1.0; 3]);
        trial
    }

    /// `crash_point` is the record's `result`, also for a round that was interrupted or reached the
    /// maximum multiplier. Leaving those out would leave out high crash points.
    pub fn add_crash_bet(&mut self, bet: &Bet, crash_point: f64) {
        if bet.is_cancelled() {
            return;
        }
        let chosen_cash_out = bet.get_cash_out().filter(|cash_out| {
            matches!(cash_out.by, EndReason::Player | EndReason::Auto | EndReason::Disconnect)
        });
        let factors = chosen_cash_out.map_or([1.0; 3], |cash_out| {
            compute_timing_factors(cash_out.multiplier.into(), crash_point)
        });
        self.add_bet(bet.stake, bet.get_payout(), factors);
    }

    fn add_bet(&mut self, stake: Amount, payout: Amount, timing_factors: [f64; 3]) {
        self.bet_count += 1;
        self.staked += u128::from(stake.get());
        self.paid += u128::from(payout.get());
        for (sum, factor) in self.timing_sums.iter_mut().zip(timing_factors) {
            *sum += stake.get() as f64 * factor;
        }
    }
}

/// A flight at `multiplier` ends at `crash_point` or lower with probability `p`. Each factor is a
/// decreasing density of `p` on 0 to 1, so its mean is at most 1.
fn compute_timing_factors(multiplier: f64, crash_point: f64) -> [f64; 3] {
    let p = (1.0 - multiplier / (crash_point.max(multiplier) + 0.01)).max(f64::EPSILON);
    let last_moment = 0.25 / (p.sqrt() * p.sqrt().sqrt());
    let with_margin = 10.0 * (1.0 - p).powi(9);
    // The second is for an insider who cheats in only some rounds.
    [0.1 + 0.9 * last_moment, 0.85 + 0.15 * last_moment, 0.2 + 0.8 * with_margin]
}

/// One account's state in one game. Its JSON form is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct InsiderEvidence {
    /// The round or the seed-pair bet id of the last trial.
    last_index: u64,
    trial_count: u64,
    pub bet_count: u64,
    pub staked: u128,
    pub paid: u128,
    /// The highest recent stake of a trial.
    reference_stake: f64,
    /// For each factor, the weighted sum of its products from every starting trial.
    return_products: [f64; 3],
    timing_products: [f64; 3],
    max_statistic: f64,
    /// What contributed most to `max_statistic`.
    pub signal: InsiderSignal,
}

impl InsiderEvidence {
    /// Ignores a trial whose `index` is not above the last one's, so a rescan counts nothing twice.
    pub fn add_trial(&mut self, index: u64, trial: &Trial) {
        if index <= self.last_index || trial.staked == 0 {
            return;
        }
        // A new product starts at every trial, so that a long honest history hides nothing.
        let remaining_weight = get_remaining_weight(self.trial_count + 1);
        let start_weight = get_remaining_weight(self.trial_count) - remaining_weight;
        let multiply = |products: [f64; 3], factors: [f64; 3]| {
            array::from_fn(|at| ((products[at] + start_weight) * factors[at]).min(MAX_PRODUCT))
        };
        // The stake is fixed before the outcome, so a factor may depend on it. The mean gain is at
        // most 0 with any house edge, cap, rounding or refund.
        let staked = trial.staked as f64;
        self.reference_stake = staked.max(self.reference_stake * REFERENCE_STAKE_DECAY);
        let gain = (trial.paid as f64 - staked) / self.reference_stake;
        self.return_products =
            multiply(self.return_products, RETURN_WEIGHTS.map(|weight| 1.0 + weight * gain));
        self.timing_products =
            multiply(self.timing_products, trial.timing_sums.map(|sum| sum / staked));

        let [returns, timing] = [self.return_products, self.timing_products]
            .map(|products| products.iter().sum::<f64>() / 6.0);
        let statistic = returns + timing + remaining_weight;
        if statistic > self.max_statistic {
            self.max_statistic = statistic;
            self.signal = if timing > returns {
                InsiderSignal::CashOutTiming
            } else {
                InsiderSignal::Returns
            };
        }
        self.last_index = index;
        self.trial_count += 1;
        self.bet_count += trial.bet_count;
        self.staked += trial.staked;
        self.paid += trial.paid;
    }

    /// The highest value that the supermartingale has had.
    pub fn get_max_statistic(&self) -> f64 {
        self.max_statistic
    }

    /// An upper bound on the probability that an honest account ever has evidence this strong.
    pub fn get_p_value(&self) -> f64 {
        1.0 / self.max_statistic.max(1.0)
    }

    pub fn is_flagged(&self) -> bool {
        self.get_p_value() <= FALSE_ALARM_RATE
    }
}

/// The weight of the products that start after `trial_count` trials. It falls from 1, and slowly.
fn get_remaining_weight(trial_count: u64) -> f64 {
    1.0 / libm::log2(trial_count as f64 + 2.0)
}

/// The last round and the last seed-pair bet that a scan has included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScanCursor {
    pub round: u64,
    pub seed_bet: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct EvidenceRow {
    pub account: AccountId,
    pub game: Game,
    pub flagged_at: Option<u64>,
    pub evidence: InsiderEvidence,
}
