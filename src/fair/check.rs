//! One named check of a report. Record and chain reports share it.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::status::Status;

/// In the order in which a report lists its checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub enum CheckName {
    Commitment,
    /// Listed only if two client seeds are stated for one server seed.
    #[serde(rename = "Client seed")]
    ClientSeed,
    #[serde(rename = "Chain link")]
    ChainLink,
    Cursor,
    Signature,
    /// Listed only for a co-signed chain.
    #[serde(rename = "Co-signature")]
    Cosignature,
    /// Listed only for a record with a co-signature.
    Salt,
    /// Listed only for an Aviator round that states its digest.
    Digest,
    Outcome,
    /// Listed only for a record that comes with a wager or a payout.
    Payout,
    /// Listed only where a receipt comes with the data that it signs.
    Receipt,
    Beacon,
    /// Listed only for a seed's list.
    Nonces,
    /// Listed only by `verify-chain`, for a column of evidence that was not read.
    Columns,
}

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Matches,
    NotProvided,
    Unsupported,
    Mismatch,
}

impl State {
    /// The verdict that a required check in this state gives.
    pub fn to_status(self) -> Status {
        match self {
            Self::Matches => Status::Matches,
            Self::NotProvided | Self::Unsupported => Status::Incomplete,
            Self::Mismatch => Status::Mismatch,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Check {
    pub name: CheckName,
    pub state: State,
    pub detail: Cow<'static, str>,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.serialize(&mut *f)?;
        f.write_str(": ")?;
        self.state.serialize(&mut *f)?;
        write!(f, " - {}", self.detail)
    }
}
