//! A chain's public statements: its commitment and its retirement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::signed::{Document, Sealed};
use crate::fair::beacon::BeaconSignature;
use crate::fair::cosignature::CosignerPublicKey;
use crate::fair::endpoint::HouseEdge;
use crate::fair::hash::{Hash, Hex};
use crate::fair::signing::KeyedSignature;

/// The first eight bytes of the terminating hash.
pub type ChainId = Hex<8>;

pub fn derive_chain_id(terminating_hash: &Hash) -> ChainId {
    Hex(std::array::from_fn(|index| terminating_hash.0[index]))
}

/// Where a chain's salt comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum SaltSource {
    /// Known when the chain was made, so the operator could have tried many.
    OperatorChosen { salt: String, drawn_by_server: bool },
    /// The randomness of a drand quicknet round that was still in the future.
    Drand { round: u64 },
    /// A future public value that the operator described, such as a block's hash.
    External { description: String },
}

impl SaltSource {
    /// Such a salt never plays real money.
    pub fn is_drawn_by_server(&self) -> bool {
        matches!(self, Self::OperatorChosen { drawn_by_server: true, .. })
    }
}

/// The party whose signature gives each round of a chain its salt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChainCosigner {
    pub public_key: CosignerPublicKey,
    /// Where it serves its public log. No trailing slash.
    pub url: String,
}

/// The terms of a chain, fixed before its first round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "chain", rename_all = "camelCase")]
#[schemars(transform = crate::fair::schema::add_type_tag("chain"))]
pub struct Commitment {
    pub chain_id: ChainId,
    pub terminating_hash: Hash,
    pub length: u32,
    pub house_edge: HouseEdge,
    pub salt_source: SaltSource,
    pub committed_at: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cosigner: Option<ChainCosigner>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RetirementReason {
    /// The ledger came from a backup, or lost its secret file.
    Restored,
    /// The ledger is older than what the secret file has used.
    #[serde(rename = "rolled-back")]
    RolledBack,
    /// The data directory is a copy, and the original may still be dealing.
    Copied,
    /// A client knew a hash that was not revealed yet.
    Exposed,
    /// The operator withdrew the chain and published the rest of it.
    Withdrawn,
}

impl std::fmt::Display for RetirementReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Round numbers, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RoundRange {
    pub from: u64,
    pub to: u64,
}

/// Says that a chain ends early, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "retirement", rename_all = "camelCase")]
#[schemars(transform = crate::fair::schema::add_type_tag("retirement"))]
pub struct Retirement {
    pub chain_id: ChainId,
    pub reason: RetirementReason,
    pub retired_at: u64,
    /// How many of the chain's rounds the record holds.
    pub played: u32,
    /// Numbers that the record skips: they were lost, voided, or may have been used elsewhere.
    pub lost_rounds: Option<RoundRange>,
    /// The chain's secret, from which the rest follows. Only for a withdrawn chain.
    pub secret: Option<Hash>,
    /// A co-signed round that was voided after its bets were sealed, for lack of its signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed_round: Option<u64>,
}

/// A commitment and what has become of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chain {
    #[serde(flatten)]
    pub commitment: Document<Commitment>,
    /// Covers the commitment's fields only.
    pub seal: KeyedSignature,
    /// `None` until the source has produced it.
    pub salt: Option<String>,
    pub beacon_signature: Option<BeaconSignature>,
    pub played: u32,
    pub first_round: Option<u64>,
    pub retirement: Option<Sealed<Retirement>>,
}

impl Chain {
    /// How many more rounds the chain can give.
    pub fn count_remaining_links(&self) -> u32 {
        match self.retirement {
            Some(_) => 0,
            None => self.commitment.length.saturating_sub(self.played),
        }
    }
}
