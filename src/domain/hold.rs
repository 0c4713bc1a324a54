//! The hold: a real-money server accepts no bets while its data may be stale.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::RetirementReason;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HoldCause {
    /// The wall clock jumped forward, which is also how a restored snapshot looks.
    ClockGap,
    /// The data is known to be stale, and a chain is retired for this reason.
    #[serde(untagged)]
    StaleData(RetirementReason),
}

impl HoldCause {
    /// The sentence for players, `/readyz` and the log.
    pub fn describe(self) -> String {
        let (cause, condition) = match self {
            Self::ClockGap => ("a long stop", "confirms that its data is current"),
            Self::StaleData(RetirementReason::Restored) => ("a restore", "has reconciled its data"),
            Self::StaleData(RetirementReason::Copied) => ("a copy", "has reconciled its data"),
            Self::StaleData(_) => ("a rollback", "has reconciled its data"),
        };
        format!("The game is on hold after {cause}, until the operator {condition}.")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hold {
    pub cause: HoldCause,
    pub since: u64,
    pub reason: String,
}
