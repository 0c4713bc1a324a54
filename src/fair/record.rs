//! Single-player records, their hashes and their signatures (GFS/1.0 section 6).
//!
//! ```
//! use crash_server::fair::{games::Game, record::Record, seeds::SeedPair, signing::SigningKey};
//!
//! let seeds = SeedPair { server_seed: "07".repeat(32).parse()?, client_seed: "lucky".parse()? };
//! let mut record = Record::play(Game::DICE, &seeds, 0, 1_800_000_000_000);
//! let hash = record.compute_hash();
//! record.sign(&SigningKey::from_seed(&[1; 32]));
//! assert!(record.is_signed() && record.compute_hash() == hash);
//!
//! record.nonce += 1;
//! assert!(!record.is_signed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use serde::Serialize;

use super::canonical;
use super::games::{Game, Outcome, Parameter};
use super::hash::{Hash, sha256};
use super::json::Json;
use super::seeds::{ClientSeed, SeedPair};
use super::signing::{KeyedSignature, SigningKey};

pub const SPEC: &str = "GFS/1.0";
pub const PROFILE: &str = "single-player";

/// The fields that a record's hash and signature leave out.
pub(super) const SIGNATURE_FIELDS: [&str; 2] = ["signature", "signer"];

/// One bet, as it is published before the reveal. The server seed is never part of it: adding the seed
/// would invalidate the signature, so it is sent beside the record.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    spec: &'static str,
    profile: &'static str,
    #[serde(flatten)]
    pub game: Game,
    pub commitment: Hash,
    pub client_seed: ClientSeed,
    pub nonce: u64,
    pub cursor: u64,
    pub result: Outcome,
    /// Unix milliseconds.
    pub at: u64,
    /// Written as the top-level `signer` and `signature`.
    #[serde(flatten)]
    pub seal: Option<KeyedSignature>,
}

impl Record {
    pub fn play(game: Game, seeds: &SeedPair, nonce: u64, at: u64) -> Self {
        Self {
            spec: SPEC,
            profile: PROFILE,
            game,
            commitment: seeds.compute_commitment(),
            client_seed: seeds.client_seed.clone(),
            nonce,
            cursor: game.compute_cursor(),
            result: game.play(seeds, nonce),
            at,
            seal: None,
        }
    }

    pub fn compute_hash(&self) -> Hash {
        sha256(build_payload(self).as_bytes())
    }

    pub fn sign(&mut self, key: &SigningKey) {
        self.seal = Some(key.sign(build_payload(self).as_bytes()));
    }

    /// Whether the record has a signature that covers it as it stands.
    pub fn is_signed(&self) -> bool {
        self.seal.is_some_and(|seal| seal.verify(build_payload(self).as_bytes()))
    }
}

/// What [`build_payload`] gives for a [`Record`] with these members, several times faster. `nonce`
/// and `at` must be below 2^53.
pub fn format_payload(
    game: Game,
    (commitment, client_seed): (Hash, &ClientSeed),
    nonce: u64,
    result: &Outcome,
    at: u64,
) -> String {
    let (name, cursor) = (game.name, game.compute_cursor());
    let params = name.parameter().map_or_default(|Parameter { name, .. }| {
        format!(r#""{name}":{}"#, canonical::to_string(&game.parameter))
    });
    let (client_seed, result) = (canonical::to_string(client_seed), canonical::to_string(result));
    format!(
        r#"{{"at":{at},"clientSeed":{client_seed},"commitment":"{commitment}","cursor":{cursor},"game":"{name}","nonce":{nonce},"params":{{{params}}},"profile":"{PROFILE}","result":{result},"spec":"{SPEC}"}}"#
    )
}

/// What gets hashed and signed of any record: its canonical JSON without `signature` and `signer`.
///
/// # Panics
/// If `record` has no JSON form, or is nested deeper than an inspector allows.
pub fn build_payload(record: &impl Serialize) -> String {
    Json::from_serializable(record).to_canonical_without(&SIGNATURE_FIELDS)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fair::games::Name;
    use crate::fair::hash::Hex;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_formatted_payload_is_the_canonical_one(
            name in prop::sample::select(&[Name::Dice, Name::Limbo, Name::Plinko, Name::Mines, Name::HiLo]),
            seed: [u8; 32],
            client_seed in r#"[\x00-9;-\x7f"\\é\u{2028}🎲]{1,20}"#,
            nonce in 0..1u64 << 53,
            at in 0..1u64 << 53,
        ) {
            let seeds = SeedPair { server_seed: Hex(seed), client_seed: client_seed.parse().unwrap() };
            let record = Record::play(Game::new(name, None).unwrap(), &seeds, nonce, at);
            let pair = (record.commitment, &record.client_seed);
            let formatted = format_payload(record.game, pair, nonce, &record.result, at);
            prop_assert_eq!(formatted, build_payload(&record));
        }
    }
}
