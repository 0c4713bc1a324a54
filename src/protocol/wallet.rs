//! The calls to a seamless wallet, and how the admin API lists them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::funding::{WalletCall, WalletCallKind, WalletCallState};
use crate::domain::ledger::Game;
use crate::domain::money::{Amount, Currency};

/// The body of `balance`, and part of every other call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccountHolder {
    pub player_id: String,
    pub currency: Currency,
}

/// The body of a call that moves money. It is the same on every retry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WalletTransaction {
    pub transaction_id: String,
    pub kind: WalletCallKind,
    #[serde(flatten)]
    pub holder: AccountHolder,
    pub amount: Amount,
    pub game: Game,
    pub round: Option<u64>,
    pub bet_id: Option<u64>,
    /// The debit that a credit closes or a rollback undoes.
    pub debit_id: Option<String>,
}

/// A call with its delivery state.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxCall {
    #[serde(flatten)]
    pub transaction: WalletTransaction,
    pub state: WalletCallState,
    pub created_at: u64,
    pub attempts: u32,
    pub next_attempt_at: Option<u64>,
    pub last_error: Option<String>,
}

impl From<WalletCall> for OutboxCall {
    fn from(call: WalletCall) -> Self {
        let transaction = WalletTransaction {
            transaction_id: call.get_transaction_id(),
            kind: call.kind,
            holder: AccountHolder { player_id: call.player_id, currency: call.currency },
            amount: call.amount,
            game: call.game,
            round: call.round,
            bet_id: call.bet,
            debit_id: (call.kind != WalletCallKind::Debit).then_some(call.debit_id),
        };
        let WalletCall { state, created_at, attempts, next_attempt_at, last_error, .. } = call;
        Self { transaction, state, created_at, attempts, next_attempt_at, last_error }
    }
}

/// A definite rejection by the wallet, which has not applied the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WalletCode {
    InsufficientFunds,
    Refused,
    UnknownPlayer,
    IdReused,
    RolledBack,
    NotFound,
    BadSignature,
}

impl std::fmt::Display for WalletCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
