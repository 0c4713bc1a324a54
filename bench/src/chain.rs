//! An independent implementation of GFS/1.0, used to find secrets whose endpoints suit a scenario.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

pub const SALT: &str = "benchmark";
pub const HOUSE_EDGE: f64 = 0.01;

pub fn to_hundredths(multiplier: f64) -> u64 {
    (multiplier * 100.0).round() as u64
}

pub fn compute_link(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// In hundredths, under [`SALT`].
fn compute_endpoint(game_hash: &str) -> u64 {
    let mac =
        Hmac::<Sha256>::new_from_slice(game_hash.as_bytes()).expect("HMAC accepts any key length");
    let digest = mac.chain_update(SALT).finalize().into_bytes();
    let bits = digest[..7].iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte)) >> 4;
    let raw = ((100_000_000u128 << 52) / (bits + 1)) as f64 / 1e6;
    ((raw * (1.0 - HOUSE_EDGE)) as u64).max(100)
}

/// The terminating hash, then the hash of each game. The last is the secret.
pub struct Chain(pub Vec<String>);

impl Chain {
    pub fn new(seed: u64, length: usize) -> Self {
        let hashes = std::iter::successors(Some(compute_link(&seed.to_string())), |hash| {
            Some(compute_link(hash))
        });
        let mut hashes: Vec<_> = hashes.take(length + 1).collect();
        hashes.reverse();
        Self(hashes)
    }

    /// The first chain of this length that satisfies `predicate`.
    pub fn find(length: usize, predicate: impl Fn(&Self) -> bool) -> Self {
        (0..)
            .map(|seed| Self::new(seed, length))
            .find(predicate)
            .expect("the range of seeds is unbounded")
    }

    pub fn get_endpoint(&self, game: usize) -> u64 {
        compute_endpoint(&self.0[game])
    }

    pub fn length(&self) -> usize {
        self.0.len() - 1
    }

    pub fn secret(&self) -> &str {
        &self.0[self.length()]
    }
}
