//! The curve `m(t)` of docs/proofs.md, implemented independently of the engine.

use crate::domain::money::Multiplier;

/// At the lowest valid growth rate, 0.001 per second, `m(t)` saturates long before this time.
const MAX_FLIGHT_MS: u64 = 1 << 32;

#[derive(Debug, Clone, Copy)]
pub struct MultiplierCurve {
    pub growth_per_second: f64,
}

impl MultiplierCurve {
    /// `m(elapsed_ms)`, saturating at `u64::MAX` hundredths.
    pub fn get_multiplier(self, elapsed_ms: u64) -> Multiplier {
        // Unlike the system's `exp`, libm's returns the same bits on every platform.
        let factor = libm::exp(self.growth_per_second * elapsed_ms as f64 / 1000.0);
        Multiplier::from_hundredths((100.0 * factor).floor() as u64)
    }

    /// Whether `elapsed_ms` is the first `t` with `m(t) >= multiplier`.
    pub fn is_first_time_at(self, elapsed_ms: u64, multiplier: Multiplier) -> bool {
        let is_reached = |time_ms| self.get_multiplier(time_ms) >= multiplier;
        is_reached(elapsed_ms) && !elapsed_ms.checked_sub(1).is_some_and(is_reached)
    }

    /// The first `t` with `m(t) > multiplier`, by binary search.
    pub fn find_first_time_above(self, multiplier: Multiplier) -> u64 {
        let (mut low, mut high) = (0, MAX_FLIGHT_MS);
        while low < high {
            let middle = low.midpoint(high);
            if self.get_multiplier(middle) > multiplier {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn default_curve_has_the_documented_times() {
        let curve = MultiplierCurve { growth_per_second: 0.06 };
        let is_first = |time_ms| curve.is_first_time_at(time_ms, Multiplier::from_hundredths(200));
        assert_eq!([11_552, 11_553, 11_554].map(is_first), [false, true, false]);
        assert_eq!(curve.find_first_time_above(Multiplier::from_hundredths(100)), 166);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn binary_search_finds_the_first_time(
            growth_per_second in prop_oneof![Just(0.001), Just(0.06), 0.001..1000.0],
            hundredths in prop_oneof![100..1_000u64, 100..100_000_000_000_000u64],
        ) {
            let curve = MultiplierCurve { growth_per_second };
            let time_ms = curve.find_first_time_above(Multiplier::from_hundredths(hundredths));
            prop_assert!(curve.is_first_time_at(time_ms, Multiplier::from_hundredths(hundredths + 1)));
        }
    }
}
