//! Where a stake comes from, and the calls to a seamless wallet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::{AccountId, WalletCallId};
use super::ledger::Game;
use super::money::{Amount, Currency};

/// Appended to a debit's transaction id to name the one call that closes it. If a restored ledger
/// closes the debit again, the wallet therefore sees a repeat or a conflict, never a new call.
pub const CLOSING_SUFFIX: &str = "-end";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WalletMode {
    /// The game's ledger has the balances.
    #[default]
    Transfer,
    /// The operator's wallet has them, and each stake and payout is a call to it.
    Seamless,
}

/// What paid a bet's stake. The discriminants are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FundingSource {
    Cash = 0,
    Wallet = 1,
}

/// A stake that the wallet must confirm before its bet is placed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Debit {
    pub account: AccountId,
    pub amount: Amount,
    pub game: Game,
    pub round: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WalletCallKind {
    Debit,
    Credit,
    Rollback,
}

impl std::fmt::Display for WalletCallKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WalletCallState {
    /// A debit in flight.
    Calling,
    /// A debit that funded no bet. A rollback follows it.
    Undone,
    /// A credit or rollback that is being retried.
    Queued,
    /// A credit or rollback that the wallet rejected.
    Review,
    /// Confirmed by the wallet.
    Done,
    /// Ended by an administrator, without the wallet.
    Settled,
}

#[derive(Debug, Clone)]
pub struct WalletCall {
    pub id: WalletCallId,
    pub account: AccountId,
    /// The transaction id of this debit, or of the debit that this call closes.
    pub debit_id: String,
    pub kind: WalletCallKind,
    pub player_id: String,
    pub currency: Currency,
    pub amount: Amount,
    pub game: Game,
    pub round: Option<u64>,
    pub bet: Option<u64>,
    pub state: WalletCallState,
    pub created_at: u64,
    pub attempts: u32,
    pub next_attempt_at: Option<u64>,
    pub last_error: Option<String>,
}

impl WalletCall {
    pub fn get_transaction_id(&self) -> String {
        let suffix = if self.kind == WalletCallKind::Debit { "" } else { CLOSING_SUFFIX };
        format!("{}{suffix}", self.debit_id)
    }
}
