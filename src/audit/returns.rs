//! The return to players over the audited rounds, and its expected value.
//!
//! No cash-out strategy changes the expected return, so the players' strategies need not be known.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

use super::payout::{MIN_CASH_OUT, RoundTotals, to_units};
use super::text::format_count;
use crate::domain::crash::bet::Bet;
use crate::domain::money::{Currency, Multiplier};
use crate::fair::endpoint::HouseEdge;

const MAX_SAMPLES: usize = 200;
pub static Z_SCORE_95_PERCENT: LazyLock<f64> =
    LazyLock::new(|| Normal::standard().inverse_cdf(0.975));

/// Cumulative payouts up to `round`, as fractions of the cumulative stakes.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct ReturnSample {
    pub round: u64,
    pub actual: f64,
    /// Accounts for payouts being rounded down.
    pub theoretical: f64,
    /// Half the width of the 95% interval around `theoretical`, by the normal approximation.
    pub margin: f64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct CurrencyReturn {
    #[serde(rename = "bets")]
    bet_count: u64,
    staked: u128,
    paid: u128,
    #[serde(flatten)]
    pub latest: ReturnSample,
    /// One sample per `2^downsampling_count` rounds.
    #[serde(skip)]
    pub samples: Vec<ReturnSample>,
    #[serde(skip)]
    downsampling_count: u32,
    #[serde(skip)]
    round_count: u64,
    #[serde(skip)]
    expected_payout: f64,
    #[serde(skip)]
    payout_variance: f64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Returns(pub BTreeMap<Currency, CurrencyReturn>);

impl Returns {
    pub fn add_round(
        &mut self,
        round: u64,
        bets: &[Bet],
        final_multiplier: Multiplier,
        house_edge: HouseEdge,
    ) {
        let mut played: Vec<_> = bets.iter().filter(|bet| !bet.is_cancelled()).collect();
        played.sort_unstable_by_key(|bet| {
            (bet.currency, bet.get_cash_out().map(|cash_out| cash_out.multiplier))
        });
        for bets in played.chunk_by(|left, right| left.currency == right.currency) {
            let currency_return = self.0.entry(bets[0].currency).or_default();
            currency_return.add_bets(bets, final_multiplier.into(), 1.0 - house_edge.get());
            currency_return.add_sample(round);
        }
    }
}

impl CurrencyReturn {
    pub fn format_summary(&self) -> String {
        let ReturnSample { actual, theoretical, margin, .. } = self.latest;
        let [actual, theoretical, low, high] =
            [actual, theoretical, (theoretical - margin).max(0.0), theoretical + margin]
                .map(|fraction| fraction * 100.0);
        format!(
            "{} returned {actual:.2}%, against {theoretical:.2}% in theory (95% interval: \
             {low:.2}% to {high:.2}%).",
            format_count(self.bet_count, "bet")
        )
    }

    /// `bets` are one round's, in ascending order of cash-out multiplier.
    ///
    /// They share one endpoint, so the variance is computed per round. A flight at `x` crashes
    /// within `dx` with probability `dx / x`, and the open stakes then lose `open * x`. The variance
    /// is therefore the integral of `open^2 * x dx`, plus a term for a crash below 1.01x.
    fn add_bets(&mut self, bets: &[&Bet], final_multiplier: f64, return_rate: f64) {
        let mut totals = RoundTotals::new(bets);
        let mut lower = f64::from(MIN_CASH_OUT);
        let survival = return_rate / lower;
        let mut variance = survival * (1.0 - survival) * (totals.staked as f64 * lower).powi(2);
        let mut integrate_to = |multiplier: f64, open: u128| {
            let upper = multiplier.max(lower);
            variance += (open as f64).powi(2) * (upper.powi(2) - lower.powi(2)) / 2.0;
            lower = upper;
        };
        let mut rounding_hundredths = 0;
        for bet in bets {
            let Some(cash_out) = bet.get_cash_out() else { continue };
            integrate_to(cash_out.multiplier.into(), totals.open);
            totals.add_cash_out(bet.stake, cash_out.payout);
            rounding_hundredths +=
                to_units(bet.stake) * u128::from(cash_out.multiplier.hundredths()) % 100;
        }
        integrate_to(final_multiplier, totals.open);
        self.bet_count += bets.len() as u64;
        self.staked += totals.staked;
        self.paid += totals.paid;
        self.expected_payout +=
            return_rate * totals.staked as f64 - rounding_hundredths as f64 / 100.0;
        self.payout_variance += variance;
    }

    fn add_sample(&mut self, round: u64) {
        let staked = self.staked.max(1) as f64;
        self.latest = ReturnSample {
            // `--follow` can replay a round after later ones.
            round: round.max(self.latest.round),
            actual: self.paid as f64 / staked,
            theoretical: self.expected_payout / staked,
            margin: *Z_SCORE_95_PERCENT * self.payout_variance.sqrt() / staked,
        };
        if self.round_count.trailing_zeros() >= self.downsampling_count {
            self.samples.push(self.latest);
        }
        self.round_count += 1;
        if self.samples.len() > MAX_SAMPLES {
            self.samples = self.samples.iter().copied().step_by(2).collect();
            self.downsampling_count += 1;
        }
    }
}
