//! The operator's settings that apply to every player and game.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::funding::WalletMode;

/// Play money or real money.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Play,
    Real,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub wallet: WalletMode,
    pub autoplay: bool,
    /// Whether Dice accepts bets.
    pub dice: bool,
    pub reality_check_minutes: Option<u32>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            wallet: WalletMode::Transfer,
            autoplay: true,
            dice: true,
            reality_check_minutes: None,
        }
    }
}

/// An administrator's pause. The open round finishes, and the pause survives a restart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub reason: String,
    pub since: u64,
}
