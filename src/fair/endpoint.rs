//! A game's crash point (its "endpoint"), by GFS/1.0 section 5.2.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hash::{Hash, hmac_sha256};

/// The share that the house keeps, from 0 to 0.999999.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct HouseEdge(f64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the house edge must be a fraction from 0 to 0.999999, such as 0.01 for 1%")]
pub struct HouseEdgeError;

impl HouseEdge {
    pub const DEFAULT: Self = Self(0.01);

    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for HouseEdge {
    type Error = HouseEdgeError;

    fn try_from(edge: f64) -> Result<Self, HouseEdgeError> {
        // `abs` turns -0 into 0.
        (0.0..=0.999_999).contains(&edge).then_some(Self(edge.abs())).ok_or(HouseEdgeError)
    }
}

/// The longest salt that a GFS inspector accepts, in UTF-16 code units.
pub const MAX_SALT_UNITS: usize = 1024;

pub fn is_valid_salt(salt: &str) -> bool {
    (1..=MAX_SALT_UNITS).contains(&salt.encode_utf16().count())
}

/// The crash point in hundredths, at least 100.
pub fn compute_crash_point(game_hash: &Hash, salt: &str, edge: HouseEdge) -> u64 {
    compute_crash_point_from_bits(get_top_52_bits(&compute_digest(game_hash, salt)), edge)
}

/// HMAC-SHA256 of the salt, keyed with the game's hash as text.
pub fn compute_digest(game_hash: &Hash, salt: &str) -> Hash {
    hmac_sha256(game_hash.to_hex().as_bytes(), salt.as_bytes())
}

/// The `result` of a record: hundredths as a JSON number.
pub fn to_multiplier(hundredths: u64) -> f64 {
    hundredths as f64 / 100.0
}

pub fn get_top_52_bits(digest: &Hash) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = digest.0;
    u64::from_be_bytes([a, b, c, d, e, f, g, h]) >> 12
}

/// The staged arithmetic. Each stage rounds, so a shorter formula gives other results.
pub fn compute_crash_point_from_bits(bits: u64, edge: HouseEdge) -> u64 {
    ((compute_raw_hundredths(bits) * (1.0 - edge.0)).floor() as u64).max(100)
}

/// The stage before the edge is taken.
pub(super) fn compute_raw_hundredths(bits: u64) -> f64 {
    const SCALED: u128 = 100 * (1 << 52) * 1_000_000;
    let quotient = SCALED / (u128::from(bits) + 1);
    quotient as f64 / 1_000_000.0
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn agrees_with_big_integers(bits in 0u64..1 << 52, shift in 0u32..52, edge in 0.0..0.999f64) {
            let bits = bits >> shift;
            let quotient = (BigUint::from(100_000_000u32) << 52u32) / (bits + 1);
            let raw = quotient.to_string().parse::<f64>().unwrap() / 1e6;
            let expected = (raw * (1.0 - edge)).floor().max(100.0);
            prop_assert_eq!(compute_crash_point_from_bits(bits, HouseEdge(edge)), expected as u64);
        }
    }

    #[test]
    fn impossible_edges_are_refused() {
        for edge in [-0.01, 1.0, f64::NAN, f64::INFINITY] {
            assert_eq!(HouseEdge::try_from(edge), Err(HouseEdgeError));
        }
    }
}
