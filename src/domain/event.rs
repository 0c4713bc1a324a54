//! The entries of the event log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Actor {
    Admin,
    Player,
    Server,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub at: u64,
    pub actor: Actor,
    /// In camelCase, such as `playerBlocked`.
    pub kind: String,
    pub detail: Value,
}
