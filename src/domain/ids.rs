//! Identifiers.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AccountId(pub u64);

/// The casino that an account belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OperatorId(pub u32);

impl OperatorId {
    /// The operator of `[operator]`, and of guests.
    pub const DEFAULT: Self = Self(0);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WalletCallId(pub u64);

/// Counts the revocations of an account's tokens. A token is valid only in the epoch of its issue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionEpoch(pub i64);

impl SessionEpoch {
    /// Precedes the epoch of every account.
    pub const REVOKED: Self = Self(-1);
}

/// The client's idempotency key for a request: 1 to 64 bytes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Arc<str>")]
pub struct RequestId(Arc<str>);

impl RequestId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<Arc<str>> for RequestId {
    type Error = String;

    fn try_from(id: Arc<str>) -> Result<Self, Self::Error> {
        match id.len() {
            1..=64 => Ok(Self(id)),
            length => Err(format!("an id is 1 to 64 bytes, got {length}")),
        }
    }
}
