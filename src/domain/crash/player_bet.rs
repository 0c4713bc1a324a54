//! A player's requests, and a bet with its private part: the account and the stored responses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bet::Bet;
use crate::domain::funding::FundingSource;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::money::{Amount, Multiplier};
use crate::domain::rejection::RejectionReason;

/// Which of a player's two bets in a round.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
pub struct Slot(u8);

impl Slot {
    pub fn get(self) -> u8 {
        self.0
    }
}

impl TryFrom<u8> for Slot {
    type Error = String;

    fn try_from(slot: u8) -> Result<Self, Self::Error> {
        (slot < 2).then_some(Self(slot)).ok_or_else(|| format!("a slot is 0 or 1, got {slot}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CrashAction {
    Bet { stake: Amount, target: Option<Multiplier> },
    Cancel,
    CashOut,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CrashRequest {
    pub id: RequestId,
    pub round: u64,
    pub slot: Slot,
    pub action: CrashAction,
}

/// What is needed to give a repeated request the same response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredResponse {
    /// `None` if the server made the change.
    pub request: Option<RequestId>,
    pub balance: Amount,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerBet {
    pub bet: Bet,
    pub round: u64,
    pub account: AccountId,
    pub slot: Slot,
    pub funding: FundingSource,
    pub placed: StoredResponse,
    pub settled: Option<StoredResponse>,
}

impl PlayerBet {
    /// `None` unless the id of `request` placed or settled this bet. Otherwise, whether `request`
    /// is an exact repeat of that one.
    pub fn match_repeat(&self, request: &CrashRequest) -> Option<Result<(), RejectionReason>> {
        let has_id = |response: &StoredResponse| response.request.as_ref() == Some(&request.id);
        let action = if has_id(&self.placed) {
            CrashAction::Bet { stake: self.bet.stake, target: self.bet.target }
        } else if !self.settled.as_ref().is_some_and(has_id) {
            return None;
        } else if self.bet.is_cancelled() {
            CrashAction::Cancel
        } else {
            CrashAction::CashOut
        };
        let is_same = action == request.action && self.slot == request.slot;
        Some(is_same.then_some(()).ok_or(RejectionReason::IdReused))
    }

    pub fn get_state_at_placement(&self) -> Self {
        Self { bet: Bet { settlement: None, ..self.bet }, settled: None, ..self.clone() }
    }

    pub fn get_latest_response(&self) -> &StoredResponse {
        self.settled.as_ref().unwrap_or(&self.placed)
    }

    pub fn to_own_bet(&self, is_round_open: bool) -> OwnBet {
        let open = is_round_open && self.bet.settlement.is_none();
        OwnBet { round: self.round, slot: self.slot, open, bet: self.bet }
    }
}

/// A bet as its player sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwnBet {
    pub round: u64,
    pub slot: Slot,
    /// Whether it can still win.
    pub open: bool,
    #[serde(flatten)]
    pub bet: Bet,
}
