//! The bodies of the co-signer's HTTP API, and the entries of its public log.

use serde::{Deserialize, Serialize};

use crate::domain::chain::{ChainId, Commitment};
use crate::domain::record::Started;
use crate::domain::signed::Sealed;
use crate::fair::cosignature::{Cosignature, CosignerPublicKey};
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;

/// `GET /api/identity`
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CosignerIdentity {
    pub public_key: CosignerPublicKey,
    /// Seals the log's entries.
    pub log_key: PublicKey,
}

/// `POST /api/releases`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseRequest {
    pub commitment: Sealed<Commitment>,
    /// The chain's salt.
    pub salt: String,
    pub index: u32,
    pub started: Sealed<Started>,
    /// Stored when the bets are sealed, and never public. `started` is public and can be guessed
    /// ahead, so it alone must not entitle a caller to a repeat.
    pub request_key: Hash,
    /// The preimage of `request_key`, which only the process that sealed the bets has.
    pub owner_key: Option<Hash>,
    /// Of game `index - 1`. This request reveals it, so the caller must already have it.
    pub previous_signature: Option<Cosignature>,
}

/// It has no `Debug`, because the signature is secret until the round is closed.
#[derive(Serialize, Deserialize)]
pub struct ReleaseResponse {
    pub signature: Cosignature,
}

/// `POST /api/heartbeats`
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeartbeatRequest {
    pub owner_key: Hash,
}

/// `POST /api/reveals`
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RevealRequest {
    pub chain_id: ChainId,
    pub index: u32,
    pub game_hash: Hash,
    pub signature: Cosignature,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CosignerErrorCode {
    Unauthorized,
    InvalidRequest,
    /// An earlier game of the chain has not been released.
    OutOfOrder,
    /// The chain is known with another commitment or salt.
    ChainConflict,
    /// The game was released for another request.
    AlreadyReleased,
    /// The request has no owner key, and the process that has it may still be running the round.
    InFlight,
    NotFound,
    Unavailable,
}

#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct CosignerError {
    pub code: CosignerErrorCode,
    pub message: String,
    /// With `already_released`: the round of the chain's newest release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_round: Option<u64>,
}

impl CosignerErrorCode {
    pub fn with_message(self, message: impl ToString) -> CosignerError {
        CosignerError { code: self, message: message.to_string(), last_round: None }
    }
}

/// `GET /api/log`
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogPage {
    pub entries: Vec<Sealed<LogEntry>>,
    /// The `after` of the next page.
    pub next: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "cosignerLog", rename_all = "camelCase")]
pub struct LogEntry {
    /// From 1, with no gaps.
    pub number: u64,
    /// Unix milliseconds, by the co-signer's clock.
    pub at: u64,
    pub chain_id: ChainId,
    pub index: u32,
    #[serde(flatten)]
    pub event: LogEvent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogEvent {
    /// The chain's first request, which fixes both members.
    Chain { commitment: Sealed<Commitment>, salt: String },
    /// The game's signature was given out.
    Release { started: Sealed<Started> },
    /// It was given out again, for the same request.
    Repeat,
    /// Another request for a released game was refused.
    Refusal { started: Sealed<Started> },
    /// The game's hash is known, so its signature is no longer secret.
    Reveal { game_hash: Hash, signature: Cosignature },
}
