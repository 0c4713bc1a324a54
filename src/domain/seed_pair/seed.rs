//! Server seeds, and the key that they are derived from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fair::hash::{Hash, hmac_sha256};
use crate::fair::seeds::ClientSeed;

/// The lifetime of one seed key. Ending it loses all unrevealed seeds at once.
/// It has no `Debug`, because the key gives every live seed.
#[derive(Clone, Copy)]
pub struct SeedEpoch {
    pub id: u64,
    pub key: Hash,
}

impl SeedEpoch {
    pub fn derive_server_seed(&self, salt: Hash) -> Hash {
        hmac_sha256(&self.key.0, &salt.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SeedStatus {
    Live,
    Revealed,
    /// It accepts no more bets, and is never revealed.
    Lost,
}

/// A server seed that has been paired with a client seed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairedSeed {
    pub commitment: Hash,
    pub status: SeedStatus,
    pub client_seed: ClientSeed,
    pub published_at: u64,
    pub started_at: u64,
    pub revealed_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_seed: Option<Hash>,
    pub bet_count: u64,
}
