//! KOCase dice v1. Unlike GFS, it keys its HMAC with the seed's bytes and counts nonces from 1.
//!
//! ```
//! use crash_server::fair::kocase::{Bet, Direction, Roll, compute_digest};
//!
//! let roll = Roll::from_digest(&compute_digest(&"07".repeat(32).parse()?, "lucky", 1)).unwrap();
//! assert!(roll.hundredths < 10_000);
//!
//! let bet = Bet::new(98.71, Direction::Over, 1_000_000)?;
//! assert_eq!(bet.multiplier_millionths(), 74_218_749);
//! assert_eq!((bet.compute_payout(9_871), bet.compute_payout(9_872)), (0, 74_218_749));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use serde::Deserialize;

use super::hash::{Hash, hmac_sha256, sha256};
use super::seeds;

/// A record's `scheme`.
pub const SCHEME: &str = "kocase-dice-v1";

/// Windows from here up are skipped, which leaves all 10,000 rolls equally likely.
pub const WINDOW_LIMIT: u32 = 4_294_960_000;

/// What a seed's published hash was taken over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HashScheme {
    #[default]
    Bytes,
    Hex,
}

impl HashScheme {
    pub fn hash_seed(self, server_seed: &Hash) -> Hash {
        match self {
            Self::Bytes => sha256(&server_seed.0),
            Self::Hex => seeds::compute_commitment(server_seed),
        }
    }
}

pub fn format_message(client_seed: &str, nonce: u64) -> String {
    format!("{client_seed}:{nonce}")
}

pub fn compute_digest(server_seed: &Hash, client_seed: &str, nonce: u64) -> Hash {
    hmac_sha256(&server_seed.0, format_message(client_seed, nonce).as_bytes())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Roll {
    /// From 0 to 9,999.
    pub hundredths: u32,
    /// How many four-byte windows came before the one that was used.
    pub skipped: usize,
}

impl Roll {
    /// `None` if all eight windows are skipped: the server refuses such a bet.
    pub fn from_digest(digest: &Hash) -> Option<Self> {
        let windows = digest.to_words();
        let skipped = windows.iter().position(|&window| window < WINDOW_LIMIT)?;
        Some(Self { hundredths: windows[skipped] % 10_000, skipped })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Over,
    Under,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("must be a multiple of 0.01, from 0.01 to 99.98 over or from 0.02 to 99.99 under")]
pub struct TargetError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bet {
    target_hundredths: u32,
    direction: Direction,
    /// In base units, a millionth of a coin each.
    wager: u64,
}

impl Bet {
    pub fn new(target: f64, direction: Direction, wager: u64) -> Result<Self, TargetError> {
        let bet = Self { target_hundredths: (target * 100.0).round() as u32, direction, wager };
        let range = if direction == Direction::Over { 1..=9_998 } else { 2..=9_999 };
        let valid = bet.target() == target && range.contains(&bet.target_hundredths);
        valid.then_some(bet).ok_or(TargetError)
    }

    fn target(self) -> f64 {
        f64::from(self.target_hundredths) / 100.0
    }

    /// The win chance in percent, with the rounding of the server's doubles.
    pub fn win_percentage(self) -> f64 {
        if self.direction == Direction::Over { 99.99 - self.target() } else { self.target() }
    }

    /// Floored in doubles, as the server does.
    pub fn multiplier_millionths(self) -> u64 {
        (95.0 / self.win_percentage() * 1e6).floor() as u64
    }

    /// What exact arithmetic would give, which is not what the server pays.
    pub(super) fn exact_multiplier_millionths(self) -> u64 {
        9_500_000_000 / (self.win_percentage() * 100.0).round() as u64
    }

    /// A roll equal to the target loses.
    pub fn is_winning(self, roll_hundredths: u32) -> bool {
        match self.direction {
            Direction::Over => roll_hundredths > self.target_hundredths,
            Direction::Under => roll_hundredths < self.target_hundredths,
        }
    }

    pub fn compute_payout(self, roll_hundredths: u32) -> u128 {
        if self.is_winning(roll_hundredths) {
            self.compute_win(self.multiplier_millionths())
        } else {
            0
        }
    }

    pub(super) fn compute_win(self, multiplier_millionths: u64) -> u128 {
        u128::from(self.wager) * u128::from(multiplier_millionths) / 1_000_000
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fair::hash::Hex;

    #[test]
    fn doubles_differ_from_exact_arithmetic_at_two_of_all_bets() {
        let pairs = (0..=10_000).flat_map(|n| [(n, Direction::Over), (n, Direction::Under)]);
        let bets = pairs.filter_map(|(n, side)| Bet::new(f64::from(n) / 100.0, side, 1).ok());
        let lost: Vec<_> = bets
            .map(|bet| bet.exact_multiplier_millionths() - bet.multiplier_millionths())
            .collect();
        assert_eq!(lost.len(), 19_996);
        assert_eq!(lost.into_iter().filter(|&lost| lost > 0).collect::<Vec<_>>(), [1, 1]);
    }

    #[test]
    fn windows_at_the_limit_are_skipped() {
        let mut digest = Hex([0xff; 32]);
        assert_eq!(Roll::from_digest(&digest), None);
        digest.0[..4].copy_from_slice(&WINDOW_LIMIT.to_be_bytes());
        digest.0[28..].copy_from_slice(&(WINDOW_LIMIT - 1).to_be_bytes());
        assert_eq!(Roll::from_digest(&digest), Some(Roll { hundredths: 9_999, skipped: 7 }));
    }
}
