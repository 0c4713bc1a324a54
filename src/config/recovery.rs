//! `[recovery]`: when a real-money server suspects stale data.

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recovery {
    /// A longer wall-clock gap since the last commit puts a real-money game on hold.
    pub hold_after_seconds: u32,
}

impl Default for Recovery {
    fn default() -> Self {
        Self { hold_after_seconds: 120 }
    }
}

impl Recovery {
    pub fn hold_after_ms(&self) -> u64 {
        u64::from(self.hold_after_seconds) * 1000
    }
}
