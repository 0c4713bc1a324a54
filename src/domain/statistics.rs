//! The actual return to players against the theoretical one.
//!
//! The expected return is the same for every cash-out strategy, so no strategy needs to be known.

use serde::{Deserialize, Serialize};

use super::crash::bet::Bet;
use super::crash::exposure::RoundExposure;
use super::money::{Currency, Multiplier};
use super::seed_pair::bet::SeedBet;
use crate::fair::endpoint::HouseEdge;

/// Sums over bets in one currency. Cancelled bets are not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ReturnStatistics {
    /// Independent outcomes that had a bet on them.
    pub rounds: u64,
    pub bets: u64,
    pub staked: u128,
    pub paid: u128,
    /// The mean of `paid`, allowing for payouts being rounded down.
    pub expected: f64,
    /// Of `paid`.
    pub variance: f64,
}

impl std::ops::AddAssign for ReturnStatistics {
    fn add_assign(&mut self, other: Self) {
        self.rounds += other.rounds;
        self.bets += other.bets;
        self.staked += other.staked;
        self.paid += other.paid;
        self.expected += other.expected;
        self.variance += other.variance;
    }
}

impl ReturnStatistics {
    /// Each currency's part in a closed round whose flight ended at `end_multiplier`.
    pub fn from_round(
        bets: &[Bet],
        end_multiplier: Multiplier,
        edge: HouseEdge,
    ) -> Vec<(Currency, Self)> {
        let mut played: Vec<_> = bets.iter().filter(|bet| !bet.is_cancelled()).collect();
        played
            .sort_unstable_by_key(|bet| (bet.currency, bet.get_cash_out().map(|it| it.multiplier)));
        let summarize = |bets: &[&Bet]| {
            (
                bets[0].currency,
                Self::from_sorted_bets(bets, end_multiplier.into(), 1.0 - edge.get()),
            )
        };
        played.chunk_by(|a, b| a.currency == b.currency).map(summarize).collect()
    }

    pub fn from_seed_bet(bet: &SeedBet) -> Self {
        let (expected, variance) = bet.selection.get_rules().get_payout_moments(bet.stake.get());
        let (staked, paid) = (bet.stake.get().into(), bet.payout.get().into());
        Self { rounds: 1, bets: 1, staked, paid, expected, variance }
    }

    /// `bets` are sorted by the multiplier of their cash-out.
    fn from_sorted_bets(bets: &[&Bet], end_multiplier: f64, share: f64) -> Self {
        let mut exposure = RoundExposure::default();
        bets.iter().for_each(|bet| exposure.add_stake(bet.stake));
        let mut expected = share * exposure.staked as f64;
        // Bets share one crash point, so the variance is the round's and not a sum over bets. From x
        // to x + dx the flight crashes with probability dx / x, and takes `open * x` with it.
        let mut reached = f64::from(Multiplier::MIN_CASH_OUT);
        let survives = share / reached;
        let mut variance = survives * (1.0 - survives) * (exposure.staked as f64 * reached).powi(2);
        let mut integrate_to = |multiplier: f64, open: u128| {
            let to = multiplier.max(reached);
            variance += (open as f64).powi(2) * (to * to - reached * reached) / 2.0;
            reached = to;
        };
        for (bet, cash_out) in bets.iter().filter_map(|bet| Some((bet, bet.get_cash_out()?))) {
            integrate_to(cash_out.multiplier.into(), exposure.open);
            exposure.add_cash_out(bet.stake, cash_out.payout);
            let rounded_off =
                bet.stake.get() % 100 * (cash_out.multiplier.hundredths() % 100) % 100;
            expected -= rounded_off as f64 / 100.0;
        }
        integrate_to(end_multiplier, exposure.open);
        let RoundExposure { staked, paid, .. } = exposure;
        Self { rounds: 1, bets: bets.len() as u64, staked, paid, expected, variance }
    }

    /// The share of the stakes that was paid back.
    pub fn get_actual_return(&self) -> f64 {
        self.divide_by_stakes(self.paid as f64)
    }

    pub fn get_theoretical_return(&self) -> f64 {
        self.divide_by_stakes(self.expected)
    }

    /// The standard deviation of the actual return.
    pub fn get_deviation(&self) -> f64 {
        self.divide_by_stakes(self.variance.sqrt())
    }

    fn divide_by_stakes(&self, amount: f64) -> f64 {
        amount / self.staked.max(1) as f64
    }
}
