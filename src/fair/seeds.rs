//! Seed pairs, digests and floats (GFS/1.0 sections 2 and 3).
//!
//! ```
//! use crash_server::fair::seeds::{SeedPair, compute_cursor};
//!
//! let seeds = SeedPair {
//!     server_seed: "5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d".parse()?,
//!     client_seed: "galabet".parse()?,
//! };
//! assert!(seeds.compute_commitment().to_string().starts_with("ab377230"));
//! assert_eq!(seeds.generate_floats(42, 1), [0.5611712262034416]);
//! assert_eq!((compute_cursor(8), compute_cursor(9)), (0, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain;
use super::hash::{Hash, hmac_sha256};

/// A player's seed: 1 to 64 UTF-16 code units, with no colon.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ClientSeed(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ClientSeedError {
    #[error("a client seed is 1 to 64 UTF-16 code units long (most emoji are two), not {0}")]
    Length(usize),
    #[error("a client seed cannot hold a colon, which separates the parts of the hashed message")]
    Colon,
}

impl ClientSeed {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ClientSeed {
    type Error = ClientSeedError;

    fn try_from(text: String) -> Result<Self, ClientSeedError> {
        match text.encode_utf16().count() {
            1..=64 if text.contains(':') => Err(ClientSeedError::Colon),
            1..=64 => Ok(Self(text)),
            units => Err(ClientSeedError::Length(units)),
        }
    }
}

impl FromStr for ClientSeed {
    type Err = ClientSeedError;

    fn from_str(text: &str) -> Result<Self, ClientSeedError> {
        text.to_owned().try_into()
    }
}

/// What an operator publishes before play: SHA-256 of the seed's 64 hex characters.
pub fn compute_commitment(server_seed: &Hash) -> Hash {
    chain::compute_previous_hash(server_seed)
}

/// The two seeds behind a run of bets. It has no `Debug`, as a live server seed is secret.
#[derive(Clone)]
pub struct SeedPair {
    pub server_seed: Hash,
    pub client_seed: ClientSeed,
}

impl SeedPair {
    pub fn compute_commitment(&self) -> Hash {
        compute_commitment(&self.server_seed)
    }

    /// The text that [`compute_digest`](Self::compute_digest) authenticates.
    pub fn format_message(&self, nonce: u64, cursor: u64) -> String {
        format!("{}:{nonce}:{cursor}", self.client_seed.0)
    }

    /// HMAC-SHA256, keyed with the server seed as text.
    pub fn compute_digest(&self, nonce: u64, cursor: u64) -> Hash {
        hmac_sha256(
            self.server_seed.to_hex().as_bytes(),
            self.format_message(nonce, cursor).as_bytes(),
        )
    }

    /// The first `count` floats of a bet, each at least 0 and below 1.
    pub fn generate_floats(&self, nonce: u64, count: usize) -> Vec<f64> {
        generate_floats(count, |cursor| self.compute_digest(nonce, cursor).to_words())
    }
}

pub(super) fn generate_floats(count: usize, get_words: impl Fn(u64) -> [u32; 8]) -> Vec<f64> {
    (0..).flat_map(get_words).take(count).map(|word| f64::from(word) / 4_294_967_296.0).collect()
}

/// The highest digest that `floats` floats consume.
pub fn compute_cursor(floats: usize) -> u64 {
    floats.saturating_sub(1) as u64 / 8
}
