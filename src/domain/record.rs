//! The public record of rounds and of the rules that they were played under.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::ChainId;
use super::rules::Rules;
use super::signed::Document;
use crate::fair::cosignature::Cosignature;
use crate::fair::endpoint::HouseEdge;
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoundStatus {
    Crashed,
    Interrupted,
}

/// A closed round. It is also a valid GFS/1.0 Crash record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub round: u64,
    pub chain_id: ChainId,
    /// The game's number on its chain, from 1.
    pub index: u32,
    pub status: RoundStatus,
    pub game_hash: Hash,
    pub previous_hash: Hash,
    pub salt: String,
    pub house_edge: HouseEdge,
    pub result: f64,
    pub opened_at: u64,
    pub started_at: u64,
    pub closed_at: u64,
    /// When the flight ended or, if interrupted, how far it was recorded.
    pub flight_ms: u64,
    pub rules_hash: Hash,
    /// SHA-256 of the canonical JSON of the record before, seal included.
    pub previous_record: Option<Hash>,
    /// The terminating hash of the chain that follows this one, once there is one.
    pub next_chain: Option<Hash>,
    pub bet_count: u64,
    pub accepted_root: Hash,
    pub bets_root: Hash,
    /// On a co-signed chain. `salt` is then derived from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cosignature: Option<Cosignature>,
}

/// The bets that take part in a flight, fixed at take-off.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "started", rename_all = "camelCase")]
#[schemars(transform = crate::fair::schema::add_type_tag("started"))]
pub struct Started {
    pub round: u64,
    pub previous_hash: Hash,
    pub bet_count: u64,
    pub accepted_root: Hash,
}

/// Announces the rules and the key that hold from a round on. The key before seals it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "notice", rename_all = "camelCase")]
#[schemars(transform = crate::fair::schema::add_type_tag("notice"))]
pub struct Notice {
    pub number: u64,
    pub from_round: u64,
    pub announced_at: u64,
    pub key: PublicKey,
    pub rules: Document<Rules>,
}
