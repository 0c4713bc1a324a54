//! All that the report needs from a sequence of outcomes, in constant memory.

use super::distribution::{Distribution, HISTOGRAM_SIZE};
use super::targets::SimulatedBet;

pub const MAX_LAG: usize = 10;

/// What is counted.
pub struct Measurement<'a> {
    pub distribution: Distribution,
    pub bets: &'a [SimulatedBet],
    /// The bet whose cumulative return is plotted, and the rounds between its samples.
    pub sampled_bet: &'a SimulatedBet,
    pub sample_interval: u64,
}

/// Sums over the pairs of ranks that are one lag apart.
#[derive(Clone, Copy, Default)]
pub struct LagSums {
    pub products: f64,
    pub members: f64,
}

pub struct Sums {
    pub round_count: u64,
    pub histogram: Vec<u64>,
    /// By bet.
    pub win_counts: Vec<u64>,
    /// Outcomes at or above the runs threshold, and the changes between high and low.
    pub high_count: u64,
    pub change_count: u64,
    /// By lag, from 0.
    pub lags: [LagSums; MAX_LAG + 1],
    /// A round, and the sampled bet's wins up to it.
    pub samples: Vec<(u64, u64)>,
    pub sampled_win_count: u64,
}

impl Sums {
    pub fn new(bet_count: usize) -> Self {
        Self {
            round_count: 0,
            histogram: vec![0; HISTOGRAM_SIZE],
            win_counts: vec![0; bet_count],
            high_count: 0,
            change_count: 0,
            lags: Default::default(),
            samples: Vec::new(),
            sampled_win_count: 0,
        }
    }

    /// `previous` ends with the outcomes just before `outcomes`, so that pairs and runs span blocks.
    pub fn from_outcomes(
        measurement: &Measurement,
        first_round: u64,
        previous: &[u64],
        outcomes: &[u64],
    ) -> Self {
        let &Measurement { distribution, bets, sampled_bet, sample_interval } = measurement;
        let mut sums = Self::new(bets.len());
        sums.round_count = outcomes.len() as u64;
        for (bet, win_count) in bets.iter().zip(&mut sums.win_counts) {
            *win_count = outcomes.iter().filter(|&&outcome| bet.is_winning(outcome)).count() as u64;
        }
        let (minimum, threshold) = (distribution.get_minimum(), distribution.get_runs_threshold());
        let mut was_high = previous.last().map(|&outcome| outcome >= threshold);
        for (round, &outcome) in (first_round..).zip(outcomes) {
            let index = outcome.saturating_sub(minimum).min(HISTOGRAM_SIZE as u64 - 1);
            sums.histogram[index as usize] += 1;
            let is_high = outcome >= threshold;
            sums.high_count += u64::from(is_high);
            sums.change_count += u64::from(was_high.replace(is_high) == Some(!is_high));
            sums.sampled_win_count += u64::from(sampled_bet.is_winning(outcome));
            if round % sample_interval == 0 {
                sums.samples.push((round, sums.sampled_win_count));
            }
        }
        let previous = &previous[previous.len().saturating_sub(MAX_LAG)..];
        let ranks: Vec<_> = previous
            .iter()
            .chain(outcomes)
            .map(|&outcome| distribution.get_centered_rank(outcome))
            .collect();
        for index in previous.len()..ranks.len() {
            for (lag_sums, earlier) in sums.lags.iter_mut().zip(ranks[..=index].iter().rev()) {
                lag_sums.products += ranks[index] * earlier;
                lag_sums.members += ranks[index] + earlier;
            }
        }
        sums
    }

    /// Adds the sums of the outcomes that follow.
    pub fn append_sums(&mut self, next: &Self) {
        let add_counts = |counts: &mut [u64], added: &[u64]| {
            counts.iter_mut().zip(added).for_each(|(count, added)| *count += added)
        };
        add_counts(&mut self.histogram, &next.histogram);
        add_counts(&mut self.win_counts, &next.win_counts);
        for (lag_sums, added) in self.lags.iter_mut().zip(next.lags) {
            lag_sums.products += added.products;
            lag_sums.members += added.members;
        }
        let earlier_wins = self.sampled_win_count;
        self.samples.extend(next.samples.iter().map(|&(round, wins)| (round, earlier_wins + wins)));
        self.sampled_win_count += next.sampled_win_count;
        self.round_count += next.round_count;
        self.high_count += next.high_count;
        self.change_count += next.change_count;
    }
}
