//! Dice payouts. GFS/1.0 fixes the roll, and leaves the bet to the game.
//!
//! ```
//! use crash_server::fair::dice::{Prediction, Roll};
//! use crash_server::fair::seeds::SeedPair;
//!
//! let seeds = SeedPair {
//!     server_seed: "5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d".parse()?,
//!     client_seed: "galabet".parse()?,
//! };
//! let (roll, prediction) = (Roll::from_seeds(&seeds, 42), Prediction { target: 50.0.try_into()?, over: true });
//! assert_eq!((f64::from(roll), prediction.multiplier()), (56.12, 1.9801));
//! assert_eq!(prediction.compute_payout(25, roll), 49);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::seeds::SeedPair;

const WORD_COUNT: u64 = 1 << 32;
const ROLL_COUNT: u64 = 10_001;
/// Multipliers are scaled by this. On that scale a bet returns `SCALED_RETURN` on average.
const MULTIPLIER_SCALE: u64 = 10_000;
const SCALED_RETURN: u64 = 9_900;

/// From 0.00 to 100.00, in hundredths. In JSON it is a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Roll(u16);

/// From 2.00 to 98.00, in hundredths. In JSON it is a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Target(u16);

macro_rules! in_hundredths {
    ($type:ty, $range:expr, $rule:literal) => {
        impl $type {
            pub fn from_hundredths(hundredths: u16) -> Option<Self> {
                RangeInclusive::contains(&$range, &hundredths).then_some(Self(hundredths))
            }

            pub fn hundredths(self) -> u16 {
                self.0
            }
        }

        impl From<$type> for f64 {
            fn from(value: $type) -> f64 {
                f64::from(value.0) / 100.0
            }
        }

        impl TryFrom<f64> for $type {
            type Error = &'static str;

            fn try_from(number: f64) -> Result<Self, Self::Error> {
                let nearest = Self::from_hundredths((number * 100.0).round() as u16);
                nearest.filter(|&nearest| f64::from(nearest) == number).ok_or($rule)
            }
        }
    };
}

in_hundredths!(Roll, 0..=10_000, "a roll is 0.00 to 100.00, with at most two decimals");
in_hundredths!(Target, 200..=9_800, "a target is 2.00 to 98.00, with at most two decimals");

impl Roll {
    pub fn from_seeds(seeds: &SeedPair, nonce: u64) -> Self {
        Self::from_word(seeds.compute_digest(nonce, 0).to_words()[0])
    }

    fn from_word(word: u32) -> Self {
        Self((u64::from(word) * ROLL_COUNT / WORD_COUNT) as u16)
    }
}

/// The player's target and side. A roll that equals the target loses either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Prediction {
    pub target: Target,
    pub over: bool,
}

impl Prediction {
    pub fn is_winning(self, roll: Roll) -> bool {
        if self.over { roll.0 > self.target.0 } else { roll.0 < self.target.0 }
    }

    /// The rolls are not quite equally likely, so the odds count the words behind them.
    fn count_winning_words(self) -> u64 {
        let below = |hundredths: u16| (u64::from(hundredths) * WORD_COUNT).div_ceil(ROLL_COUNT);
        if self.over { WORD_COUNT - below(self.target.0 + 1) } else { below(self.target.0) }
    }

    fn compute_scaled_multiplier(self) -> u64 {
        SCALED_RETURN * WORD_COUNT / self.count_winning_words()
    }

    pub fn win_probability(self) -> f64 {
        self.count_winning_words() as f64 / WORD_COUNT as f64
    }

    /// For display only. No payout is calculated from it.
    pub fn multiplier(self) -> f64 {
        self.compute_scaled_multiplier() as f64 / MULTIPLIER_SCALE as f64
    }

    /// What `stake` pays if it wins. Past 64 bits it saturates, far above any amount.
    pub fn compute_win(self, stake: u64) -> u64 {
        let exact = u128::from(stake) * u128::from(self.compute_scaled_multiplier())
            / u128::from(MULTIPLIER_SCALE);
        exact.try_into().unwrap_or(u64::MAX)
    }

    pub fn compute_payout(self, stake: u64, roll: Roll) -> u64 {
        if self.is_winning(roll) { self.compute_win(stake) } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use proptest::prelude::*;

    use super::*;
    use crate::fair::games::{Game, Outcome};

    fn list_predictions() -> impl Iterator<Item = Prediction> {
        (200..=9_800)
            .flat_map(|at| [true, false].map(|over| Prediction { target: Target(at), over }))
    }

    #[test]
    fn counting_rolls_would_move_70_of_19202_multipliers() {
        let by_rolls = |Prediction { target, over }| {
            let rolls = f64::from(if over { 10_000 - target.0 } else { target.0 });
            ((1.0 - 0.01) / (rolls / 10_001.0) * 10_000.0).floor() as u64
        };
        let gaps: Vec<_> = list_predictions()
            .map(|prediction| by_rolls(prediction).abs_diff(prediction.compute_scaled_multiplier()))
            .collect();
        assert_eq!(gaps.len(), 19_202);
        assert_eq!(gaps.iter().filter(|&&gap| gap > 0).collect::<Vec<_>>(), [&1; 70]);
        let under = Prediction { target: Target(219), over: false };
        assert_eq!((by_rolls(under), under.multiplier()), (452_100, 45.2099));
    }

    #[test]
    fn the_counted_words_are_just_those_that_win() {
        for prediction in list_predictions() {
            let count = prediction.count_winning_words();
            let (inside, outside) = if prediction.over {
                (WORD_COUNT - count, WORD_COUNT - count - 1)
            } else {
                (count - 1, count)
            };
            assert!(prediction.is_winning(Roll::from_word(inside as u32)), "{prediction:?}");
            assert_eq!(Roll::from_word(outside as u32).0, prediction.target.0);
            assert!(!prediction.is_winning(Roll(prediction.target.0)), "{prediction:?}");
            assert!(
                (0.9899..=0.99).contains(&(prediction.win_probability() * prediction.multiplier())),
                "{prediction:?}"
            );
            assert_eq!(Target::try_from(f64::from(prediction.target)), Ok(prediction.target));
        }
    }

    #[test]
    fn targets_off_the_grid_or_out_of_range_are_refused() {
        for number in [1.99, 98.01, 50.005, -50.0, 705.36, 1e300, f64::NAN] {
            assert!(Target::try_from(number).is_err(), "{number}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn wins_equal_big_integer_arithmetic(stake in 1..1u64 << 53, at in 200..=9_800u16, over: bool) {
            let prediction = Prediction { target: Target(at), over };
            let parts = (BigUint::from(9_900u32) << 32) / prediction.count_winning_words();
            prop_assert_eq!(BigUint::from(prediction.compute_win(stake)), parts * stake / 10_000u32);
        }

        #[test]
        fn integers_roll_what_the_floats_do(seed: [u8; 32], nonce: u64) {
            let client_seed = "any".parse().unwrap();
            let seeds = SeedPair { server_seed: crate::fair::hash::Hex(seed), client_seed };
            let roll = Outcome::Number(Roll::from_seeds(&seeds, nonce).into());
            prop_assert_eq!(Game::DICE.play(&seeds, nonce), roll);
        }
    }
}
