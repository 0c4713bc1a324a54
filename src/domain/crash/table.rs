//! The public summary of a round's bets. Its size does not depend on the number of players.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::money::{Amount, Currency, Multiplier};

pub const TOP_ROWS: usize = 10;
pub const LATEST_ROWS: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TableSummary {
    pub round: u64,
    pub players: usize,
    pub bets: usize,
    pub cashed_out: usize,
    pub totals: Vec<CurrencyTotal>,
    /// The largest stakes of each currency, grouped by currency.
    pub top: Vec<TableRow>,
    /// The last cash-outs, newest first.
    pub latest: Vec<TableRow>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CurrencyTotal {
    pub currency: Currency,
    pub staked: Amount,
    pub paid: Amount,
}

/// It has no bet id, so that a name cannot be looked up in the public list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TableRow {
    pub name: Option<Arc<str>>,
    pub currency: Currency,
    pub stake: Amount,
    pub multiplier: Option<Multiplier>,
    pub payout: Amount,
}
