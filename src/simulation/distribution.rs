//! The exact distribution of outcomes, in hundredths. It follows from the specification, and calls
//! none of the code under test.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::fair::endpoint::HouseEdge;

/// One count for each roll, or for each crash point from 1.00x. The last includes all above 101.00x.
pub const HISTOGRAM_SIZE: usize = 10_001;

const WORD_COUNT: u64 = 1 << 32;

#[derive(Clone, Copy)]
pub enum Distribution {
    Crash(HouseEdge),
    Dice,
}

impl Distribution {
    pub fn get_minimum(self) -> u64 {
        match self {
            Self::Crash(_) => 100,
            Self::Dice => 0,
        }
    }

    /// The probability of `outcome` or more.
    pub fn get_survival(self, outcome: u64) -> f64 {
        match self {
            _ if outcome <= self.get_minimum() => 1.0,
            Self::Crash(edge) => 100.0 * (1.0 - edge.get()) / outcome as f64,
            Self::Dice => {
                let lower_word_count = (outcome.min(10_001) * WORD_COUNT).div_ceil(10_001);
                1.0 - lower_word_count as f64 / WORD_COUNT as f64
            }
        }
    }

    /// The mid-rank of `outcome`, from -0.5 to 0.5. Crash points have no finite mean, so
    /// correlations are computed on ranks.
    pub fn get_centered_rank(self, outcome: u64) -> f64 {
        0.5 - (self.get_survival(outcome) + self.get_survival(outcome.saturating_add(1))) / 2.0
    }

    /// The lowest outcome that counts as high in the runs test: the median, or else above the minimum.
    pub fn get_runs_threshold(self) -> u64 {
        match self {
            Self::Crash(edge) => ((200.0 * (1.0 - edge.get())).round() as u64).max(101),
            Self::Dice => 5000,
        }
    }

    /// The probability of the histogram's entries from `index` on.
    pub fn get_histogram_survival(self, index: usize) -> f64 {
        if index < HISTOGRAM_SIZE {
            self.get_survival(self.get_minimum() + index as u64)
        } else {
            0.0
        }
    }
}

/// Two-sided.
pub fn compute_normal_p_value(z_score: f64) -> f64 {
    2.0 * Normal::standard().sf(z_score.abs())
}
