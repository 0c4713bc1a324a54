//! Bodies of the routes that are about players.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::crash::player_bet::OwnBet;
use crate::domain::crash::table::TableRow;
use crate::domain::money::{Amount, Currency};
use crate::domain::player::Nickname;

/// `POST /api/guests`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Guest {
    pub token: String,
    pub player_id: Arc<str>,
    pub currency: Currency,
    pub balance: Amount,
}

/// `PUT /api/me/name`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewName {
    pub name: Option<Nickname>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastBet {
    #[serde(flatten)]
    pub bet: OwnBet,
    pub placed_at: u64,
}

/// `GET /api/me/bets`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub bets: Vec<PastBet>,
    pub next: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Win {
    pub round: u64,
    #[serde(flatten)]
    pub row: TableRow,
}

/// `GET /api/top-wins`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TopWins {
    pub wins: Vec<Win>,
}
