//! Each operator's mapping from a game's hash and a salt to a multiplier.

use crate::fair::endpoint::{self, HouseEdge};
use crate::fair::hash::{Hash, hmac_sha256};

/// 2^52.
const RANGE: u64 = 1 << 52;

/// The instant-crash divisors that Roobet has also used, at unknown game numbers.
const OTHER_ROOBET_DIVISORS: [u32; 2] = [33, 20];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Formula {
    Gfs(HouseEdge),
    Bustabit2015,
    Bustabit2018,
    BcGame,
    Roobet,
    Stake,
}

impl Formula {
    fn is_keyed_by_salt(self) -> bool {
        matches!(self, Self::Bustabit2018 | Self::BcGame)
    }

    pub fn compute_digest(self, salt: &str, hash: &Hash) -> Hash {
        if self.is_keyed_by_salt() {
            hmac_sha256(salt.as_bytes(), &hash.0)
        } else {
            endpoint::compute_digest(hash, salt)
        }
    }

    /// The multiplier, or `None` where the formula divides by zero.
    pub fn compute_result(self, digest: &Hash) -> Option<f64> {
        let bits = endpoint::get_top_52_bits(digest);
        let fraction = bits as f64 / RANGE as f64;
        let from_fraction = |fraction: f64| (99.0 / (1.0 - fraction)).floor().max(100.0) / 100.0;
        let result = match self {
            Self::Gfs(edge) => {
                endpoint::to_multiplier(endpoint::compute_crash_point_from_bits(bits, edge))
            }
            Self::Bustabit2015 if is_divisible(digest, 101) => 0.0,
            Self::Roobet if is_divisible(digest, 25) => 1.0,
            Self::Bustabit2015 | Self::Roobet => compute_ratio(digest),
            Self::Bustabit2018 => from_fraction(fraction),
            // Nine significant digits, which can round to 1.
            Self::BcGame => from_fraction(format!("{fraction:.8e}").parse().ok()?),
            Self::Stake => {
                (4_294_967_296.0 / (f64::from(digest.to_words()[0]) + 1.0) * 0.99).max(1.0)
            }
        };
        result.is_finite().then_some(result)
    }

    /// Whether `published` is a way in which the site or a spreadsheet writes `result`.
    pub fn is_displayed_as(self, result: f64, published: f64) -> bool {
        // A spreadsheet keeps ten digits, and a script can add floating-point noise.
        let is_close = published == result || (published - result).abs() < result * 1e-9;
        // Stake's results have unlimited decimals, and its site truncates them to two.
        is_close || self == Self::Stake && published == (result * 100.0).floor() / 100.0
    }

    /// Why a `published` value that differs from `result` is still no evidence of a wrong result.
    pub fn explain_difference(
        self,
        digest: &Hash,
        result: f64,
        published: f64,
    ) -> Option<&'static str> {
        match self {
            Self::Roobet => {
                let ratio = compute_ratio(digest);
                let mut alternatives = OTHER_ROOBET_DIVISORS
                    .into_iter()
                    .map(|divisor| if is_divisible(digest, divisor) { 1.0 } else { ratio });
                let reason = "fits only with the divisor 33 or 20, whose game ranges are unknown";
                alternatives.any(|other| self.is_displayed_as(other, published)).then_some(reason)
            }
            Self::Stake => {
                let mut scales = (2..9).map(|decimals| 10f64.powi(decimals));
                let is_shortened = scales.any(|scale| {
                    [(result * scale).round(), (result * scale).floor()]
                        .contains(&(published * scale).round())
                        && (published * scale).round() / scale == published
                });
                is_shortened
                    .then_some("equals the result only after rounding, which the site does not do")
            }
            _ => None,
        }
    }

    /// The digest's and the result's formulas as text.
    pub fn describe(self) -> (&'static str, &'static str) {
        let digest = if self.is_keyed_by_salt() {
            "D = HMAC-SHA256(key: salt, message: game hash as bytes), and r its first 13 hex digits"
        } else {
            "D = HMAC-SHA256(key: game hash as text, message: salt), and r its first 13 hex digits"
        };
        let result = match self {
            Self::Gfs(_) => "The staged arithmetic of GFS/1.0",
            Self::Bustabit2015 => {
                "0 if 101 divides D, else floor((100 * 2^52 - r) / (2^52 - r)) / 100"
            }
            Self::Roobet => "1 if 25 divides D, else floor((100 * 2^52 - r) / (2^52 - r)) / 100",
            Self::Bustabit2018 => "max(100, floor(99 / (1 - r / 2^52))) / 100",
            Self::BcGame => "max(100, floor(99 / (1 - x))) / 100, x = r / 2^52 to 9 digits",
            Self::Stake => "max(1, 2^32 / (u + 1) * 0.99), u = the first 8 hex digits of D",
        };
        (digest, result)
    }
}

fn compute_ratio(digest: &Hash) -> f64 {
    let bits = endpoint::get_top_52_bits(digest);
    endpoint::to_multiplier((100 * RANGE - bits) / (RANGE - bits))
}

fn is_divisible(digest: &Hash, divisor: u32) -> bool {
    digest.0.iter().fold(0, |remainder, &byte| (remainder * 256 + u32::from(byte)) % divisor) == 0
}
