//! A rejected cash-out or cancellation, stored as evidence that the request arrived.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::RequestId;
use crate::domain::rejection::RejectionReason;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RejectedAction {
    Cashout,
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RejectedRequest {
    pub action: RejectedAction,
    pub code: RejectionReason,
    pub request: RequestId,
    /// When the engine handled it, in Unix milliseconds.
    pub at: u64,
}

impl RejectedRequest {
    /// The line that its receipt signs.
    pub fn format_entry(&self, round: u64, bet: u64) -> String {
        let action = std::fmt::from_fn(|formatter| self.action.serialize(formatter));
        let (code, at) = (self.code.get_code(), self.at);
        format!("round={round} bet={bet} refused={action} code={code} at={at}")
    }
}
