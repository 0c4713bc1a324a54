//! Amounts, multipliers and currencies, validated on construction.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Minor units of a currency, at most 2^53 - 1 so that every JSON reader holds it exactly.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "u64")]
pub struct Amount(u64);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self((1 << 53) - 1);

    pub const fn new(units: u64) -> Option<Self> {
        if units <= Self::MAX.0 { Some(Self(units)) } else { None }
    }

    pub const fn get(self) -> u64 {
        self.0
    }

    /// The same number, for sums that may be negative.
    pub const fn signed(self) -> i64 {
        self.0.cast_signed()
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::new(self.0.checked_add(other.0)?)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    /// The payout of this stake: `floor(stake * hundredths / 100)`.
    pub fn checked_mul(self, multiplier: Multiplier) -> Option<Self> {
        let product = u128::from(self.0) * u128::from(multiplier.0);
        Self::new(u64::try_from(product / 100).ok()?)
    }
}

impl From<u32> for Amount {
    fn from(units: u32) -> Self {
        Self(units.into())
    }
}

impl TryFrom<u64> for Amount {
    type Error = String;

    fn try_from(units: u64) -> Result<Self, Self::Error> {
        Self::new(units).ok_or_else(|| format!("an amount is at most {}, got {units}", Self::MAX))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A multiplier in hundredths. In JSON it is a number on the 0.01 grid.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "f64", into = "f64")]
pub struct Multiplier(u64);

impl Multiplier {
    pub const ONE: Self = Self(100);
    /// The lowest target and the lowest cash-out.
    pub const MIN_CASH_OUT: Self = Self(101);

    pub const fn from_hundredths(hundredths: u64) -> Self {
        Self(hundredths)
    }

    pub const fn hundredths(self) -> u64 {
        self.0
    }

    /// The highest multiplier at which `stake` pays no more than `limit`.
    pub fn find_highest_within(stake: u128, limit: u128) -> Self {
        let highest = limit.saturating_mul(100).saturating_add(99).checked_div(stake);
        Self(highest.and_then(|highest| highest.try_into().ok()).unwrap_or(u64::MAX))
    }
}

impl TryFrom<f64> for Multiplier {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let nearest = Self((number * 100.0).round() as u64);
        let on_grid = (1.0..=1e12).contains(&number) && f64::from(nearest) == number;
        on_grid.then_some(nearest).ok_or_else(|| {
            format!("a multiplier is 1.00 to 10^12, with at most two decimals, got {number:?}")
        })
    }
}

impl From<Multiplier> for f64 {
    fn from(multiplier: Multiplier) -> f64 {
        multiplier.0 as f64 / 100.0
    }
}

impl fmt::Display for Multiplier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}x", self.0 / 100, self.0 % 100)
    }
}

/// A currency code of one to eight capital letters or digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Currency([u8; 8]);

impl Currency {
    /// Play money.
    pub const PLAY: Self = Self(*b"PLAY\0\0\0\0");

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl FromStr for Currency {
    type Err = &'static str;

    fn from_str(code: &str) -> Result<Self, Self::Err> {
        let allowed = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
        if !(1..=8).contains(&code.len()) || !code.bytes().all(allowed) {
            return Err("a currency is one to eight capital letters or digits, such as EUR");
        }
        let mut padded = [0; 8];
        padded[..code.len()].copy_from_slice(code.as_bytes());
        Ok(Self(padded))
    }
}

impl TryFrom<String> for Currency {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        code.parse()
    }
}

impl From<Currency> for String {
    fn from(currency: Currency) -> String {
        currency.as_str().to_owned()
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use proptest::prelude::*;

    use super::*;

    fn generate_stakes() -> impl Strategy<Value = u64> {
        prop_oneof![1..10_000u64, 1..=Amount::MAX.0, Just(Amount::MAX.0)]
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn payouts_equal_big_integer_arithmetic(stake in generate_stakes(), hundredths in 100..2_000_000u64) {
            let exact = BigUint::from(stake) * hundredths / 100u32;
            let expected = u64::try_from(exact).ok().and_then(Amount::new);
            prop_assert_eq!(Amount(stake).checked_mul(Multiplier(hundredths)), expected);
        }

        #[test]
        fn a_cap_is_the_last_multiplier_within_the_limit(stake in generate_stakes(), limit in generate_stakes()) {
            let cap = Multiplier::find_highest_within(stake.into(), limit.into()).0;
            prop_assert!(BigUint::from(stake) * cap / 100u32 <= limit.into());
            prop_assert!(BigUint::from(stake) * (cap + 1) / 100u32 > limit.into());
        }

        #[test]
        fn every_hundredth_survives_json(hundredths in 100..100_000_000_000_000u64) {
            let text = serde_json::to_string(&Multiplier(hundredths)).unwrap();
            prop_assert_eq!(serde_json::from_str::<Multiplier>(&text).unwrap().0, hundredths);
        }
    }

    #[test]
    fn a_hundred_at_115_pays_115() {
        assert_eq!(Amount(100).checked_mul(Multiplier::try_from(1.15).unwrap()), Some(Amount(115)));
    }

    #[test]
    fn multipliers_off_the_grid_are_refused() {
        for number in [1.005, 0.99, -2.0, 1e300, f64::NAN] {
            assert!(Multiplier::try_from(number).is_err(), "{number}");
        }
    }
}
