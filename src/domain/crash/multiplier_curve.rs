//! The multiplier as a function of the flight time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::money::Multiplier;

/// `m(t) = floor(100 * e^(growth * t / 1000))` hundredths. In JSON it is the growth per second.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct MultiplierCurve(f64);

impl MultiplierCurve {
    pub const DEFAULT: Self = Self(0.06);

    pub fn get_multiplier(self, elapsed_ms: u64) -> Multiplier {
        // libm gives the same bits on every platform, which the system's `exp` does not.
        let hundredths = 100.0 * libm::exp(self.0 * elapsed_ms as f64 / 1000.0);
        Multiplier::from_hundredths(hundredths as u64)
    }

    /// The first millisecond at which the curve shows `multiplier` or more.
    pub fn find_time_reaching(self, multiplier: Multiplier) -> u64 {
        let estimate = libm::log(f64::from(multiplier)) * 1000.0 / self.0;
        let mut elapsed_ms = (estimate as u64).saturating_sub(1);
        while self.get_multiplier(elapsed_ms) < multiplier {
            elapsed_ms += 1;
        }
        elapsed_ms
    }

    /// The first millisecond at which the curve shows more than `multiplier`.
    pub fn find_time_exceeding(self, multiplier: Multiplier) -> u64 {
        self.find_time_reaching(Multiplier::from_hundredths(
            multiplier.hundredths().saturating_add(1),
        ))
    }
}

impl TryFrom<f64> for MultiplierCurve {
    type Error = &'static str;

    fn try_from(growth: f64) -> Result<Self, Self::Error> {
        (0.001..=1000.0).contains(&growth).then_some(Self(growth)).ok_or("growth is 0.001 to 1000")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_inverse_finds_the_first_millisecond(
            growth in prop_oneof![Just(0.06), 0.001..1000.0],
            hundredths in prop_oneof![101..1_000u64, 101u64..100_000_000],
        ) {
            let (curve, multiplier) = (MultiplierCurve(growth), Multiplier::from_hundredths(hundredths));
            let first = curve.find_time_reaching(multiplier);
            prop_assert!(curve.get_multiplier(first) >= multiplier && curve.get_multiplier(first - 1) < multiplier);
        }
    }

    #[test]
    fn the_default_curve_doubles_in_11553_ms() {
        assert_eq!(
            MultiplierCurve::DEFAULT.find_time_reaching(Multiplier::from_hundredths(200)),
            11_553
        );
        assert_eq!(MultiplierCurve::DEFAULT.find_time_exceeding(Multiplier::ONE), 166);
    }
}
