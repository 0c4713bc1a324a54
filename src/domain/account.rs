//! One player's money in one currency.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::crash::player_bet::OwnBet;
use super::ids::SessionEpoch;
use super::money::{Amount, Currency};
use super::protection::state::{ProtectionState, ProtectionStatus};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub player_id: Arc<str>,
    pub name: Option<Arc<str>>,
    pub currency: Currency,
    pub balance: Amount,
    pub refilled_at: Option<u64>,
    pub session_epoch: SessionEpoch,
    /// Always present for real money. A guest has it only once something was set.
    pub protection: Option<Box<ProtectionState>>,
}

/// An account with its bets in the latest round, as its player sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccountSnapshot {
    pub player_id: Arc<str>,
    pub name: Option<Arc<str>>,
    pub currency: Currency,
    /// `None` until a seamless wallet has reported it.
    pub balance: Option<Amount>,
    pub bets: Vec<OwnBet>,
    pub protection: Option<Box<ProtectionStatus>>,
}
