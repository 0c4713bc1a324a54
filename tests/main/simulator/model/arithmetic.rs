//! The published formulas, written again and plainly: each "highest" or "first" is a search.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::{Digest, Sha256};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    pub betting_ms: u64,
    pub growth_per_second: f64,
    max_multiplier: f64,
    pub currencies: BTreeMap<String, Limits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub min_stake: u64,
    pub max_stake: u64,
    max_payout: u64,
    pub max_round_loss: Option<u64>,
}

/// The lowest number that satisfies `predicate`, which must be monotonic.
pub fn find_lowest(predicate: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, 1);
    while !predicate(high) {
        (low, high) = (high + 1, high * 2);
    }
    while low < high {
        let middle = low.midpoint(high);
        if predicate(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

pub fn calculate_payout(stake: u64, hundredths: u64) -> u128 {
    u128::from(stake) * u128::from(hundredths) / 100
}

impl Rules {
    pub fn get_max_multiplier(&self) -> u64 {
        (self.max_multiplier * 100.0).round() as u64
    }

    pub fn get_multiplier(&self, ms: u64) -> u64 {
        (100.0 * libm::exp(self.growth_per_second * ms as f64 / 1000.0)).floor() as u64
    }

    pub fn find_time_reaching(&self, hundredths: u64) -> u64 {
        find_lowest(|ms| self.get_multiplier(ms) >= hundredths)
    }

    pub fn get_bet_cap(&self, currency: &str, stake: u64) -> u64 {
        let limit = self.currencies[currency].max_payout.into();
        find_lowest(|above| {
            above > self.get_max_multiplier() || calculate_payout(stake, above) > limit
        }) - 1
    }
}

/// The terminating hash, then each game's, in hex.
pub fn compute_chain(secret: [u8; 32], length: u32) -> Vec<String> {
    let link = |hash: &String| Some(hex::encode(Sha256::digest(hash)));
    let links = std::iter::successors(Some(hex::encode(secret)), link);
    let mut hashes: Vec<_> = links.take(length as usize + 1).collect();
    hashes.reverse();
    hashes
}

pub fn calculate_crash_point(hash: &str, salt: &str, edge: f64) -> u64 {
    let mac = Hmac::<Sha256>::new_from_slice(hash.as_bytes()).unwrap().chain_update(salt);
    let bits = u128::from_str_radix(&hex::encode(mac.finalize().into_bytes())[..13], 16).unwrap();
    let raw = ((100_000_000 << 52) / (bits + 1)) as f64 / 1e6;
    (raw * (1.0 - edge)).floor().max(100.0) as u64
}
