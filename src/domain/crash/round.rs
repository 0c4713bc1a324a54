//! A round's stored state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::chain::ChainId;
use crate::domain::money::Multiplier;
use crate::domain::record::Started;
use crate::domain::signed::Sealed;
use crate::fair::hash::Hash;

/// The discriminants are stored, and a round's stage only rises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RoundStage {
    Waiting = 0,
    /// Its bets are sealed. A co-signed round may still wait for its signature.
    Flying = 1,
    Closed = 2,
    /// Its stakes were refunded, and it has no record.
    Void = 3,
}

impl RoundStage {
    pub fn is_open(self) -> bool {
        self < Self::Closed
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredRound {
    pub round: u64,
    pub chain: ChainId,
    /// The link's index on the chain, from 1.
    pub index: u32,
    pub stage: RoundStage,
    /// A round's bet ids are consecutive from here.
    pub first_bet: u64,
    pub opened_at: u64,
    pub started_at: Option<u64>,
    /// The flight time of the last progress write.
    pub progress_ms: u64,
}

impl StoredRound {
    pub fn get_mark(&self) -> RoundMark {
        RoundMark { round: self.round, stage: self.stage }
    }
}

/// What a co-signed round's request for its signature is made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct SealedRound {
    pub started: Sealed<Started>,
    pub request_key: Hash,
}

/// A position in the sequence of rounds, for rollback detection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RoundMark {
    pub round: u64,
    pub stage: RoundStage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tick {
    pub round: u64,
    pub elapsed_ms: u64,
    pub multiplier: Multiplier,
}
