//! The verdict of every checking tool.

use schemars::JsonSchema;
use serde::Serialize;

/// Ordered from best to worst, so the verdict on many things is their `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Verdict")]
pub enum Status {
    Matches,
    /// Nothing is wrong, but evidence is missing.
    Incomplete,
    Mismatch,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
