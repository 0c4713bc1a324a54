//! Outcomes from the real calculations. Only the secrets come from the simulation's seed.

use std::fmt::Write;

use rayon::prelude::*;

use super::distribution::Distribution;
use crate::fair::chain::compute_previous_hash;
use crate::fair::cosignature::{self, CosignerKey};
use crate::fair::dice::Roll;
use crate::fair::endpoint::{self, HouseEdge};
use crate::fair::hash::{Hash, hmac_sha256};
use crate::fair::seeds::SeedPair;

/// The rounds of one chain, or of one seed pair. Blocks are independent, so cores share them.
pub const BLOCK_SIZE: u64 = 10_000;

#[derive(Clone, Copy)]
pub enum Generator {
    Crash { house_edge: HouseEdge, is_cosigned: bool },
    Dice,
}

#[derive(Default)]
pub struct Block {
    /// In hundredths, in the order of play.
    pub outcomes: Vec<u64>,
    /// One CSV line for each outcome, if requested.
    pub rows: String,
}

fn derive_secret(seed: &str, label: &str) -> Hash {
    hmac_sha256(seed.as_bytes(), label.as_bytes())
}

impl Generator {
    pub fn get_distribution(self) -> Distribution {
        match self {
            Self::Crash { house_edge, .. } => Distribution::Crash(house_edge),
            Self::Dice => Distribution::Dice,
        }
    }

    /// The columns have the names of GFS/1.0's records, so that `verify` reads a dump.
    pub fn get_csv_header(self) -> &'static str {
        match self {
            Self::Crash { is_cosigned: false, .. } => {
                "round,gameHash,previousHash,salt,houseEdge,result\n"
            }
            Self::Crash { .. } => "round,gameHash,previousHash,salt,houseEdge,result,cosignature\n",
            Self::Dice => "round,game,serverSeed,commitment,clientSeed,nonce,result\n",
        }
    }

    /// The first `round_count` rounds of block `block_index`, which counts from 0.
    pub fn generate_block(
        self,
        seed: &str,
        block_index: u64,
        round_count: usize,
        has_rows: bool,
    ) -> Block {
        let secret = derive_secret(seed, &format!("secret {block_index}"));
        let salt = derive_secret(seed, &format!("salt {block_index}")).to_string();
        let first_round = block_index * BLOCK_SIZE + 1;
        let mut block = Block { outcomes: Vec::with_capacity(round_count), rows: String::new() };
        let mut add_round =
            |outcome: u64, inputs: std::fmt::Arguments, suffix: std::fmt::Arguments| {
                if has_rows {
                    let round = first_round + block.outcomes.len() as u64;
                    let (whole, fraction) = (outcome / 100, outcome % 100);
                    writeln!(block.rows, "{round},{inputs},{whole}.{fraction:02}{suffix}")
                        .expect("writing to a String cannot fail");
                }
                block.outcomes.push(outcome);
            };
        match self {
            Self::Crash { house_edge, is_cosigned } => {
                let (chain, edge) = (build_chain(secret), house_edge.get());
                let games = chain[..=round_count].array_windows();
                if is_cosigned {
                    let key = CosignerKey::from_seed(&derive_secret(seed, "cosigner").0);
                    let sign_game = |index| {
                        key.sign_message(&cosignature::build_message(&chain[0], index, &salt))
                    };
                    let signatures: Vec<_> =
                        (1..=round_count as u32).into_par_iter().map(sign_game).collect();
                    for ([previous, hash], signature) in games.zip(signatures) {
                        let salt = cosignature::derive_round_salt(&signature);
                        let outcome = endpoint::compute_crash_point(hash, &salt, house_edge);
                        add_round(
                            outcome,
                            format_args!("{hash},{previous},{salt},{edge}"),
                            format_args!(",{signature}"),
                        );
                    }
                } else {
                    for [previous, hash] in games {
                        let outcome = endpoint::compute_crash_point(hash, &salt, house_edge);
                        add_round(
                            outcome,
                            format_args!("{hash},{previous},{salt},{edge}"),
                            format_args!(""),
                        );
                    }
                }
            }
            Self::Dice => {
                let client_text = &salt[..16];
                let client_seed =
                    client_text.parse().expect("16 hex characters are a valid client seed");
                let seeds = SeedPair { server_seed: secret, client_seed };
                let commitment = seeds.compute_commitment();
                for nonce in 0..round_count as u64 {
                    let outcome = Roll::from_seeds(&seeds, nonce).hundredths().into();
                    let inputs = format_args!("dice,{secret},{commitment},{client_text},{nonce}");
                    add_round(outcome, inputs, format_args!(""));
                }
            }
        }
        block
    }
}

/// The terminating hash, and then the hash of each game.
fn build_chain(secret: Hash) -> Vec<Hash> {
    let hashes = std::iter::successors(Some(secret), |hash| Some(compute_previous_hash(hash)));
    let mut chain: Vec<_> = hashes.take(BLOCK_SIZE as usize + 1).collect();
    chain.reverse();
    chain
}
