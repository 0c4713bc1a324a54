//! Response bodies of the public record's routes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::chain::Chain;
use crate::domain::crash::bet::Bet;
use crate::domain::record::{Notice, Record};
use crate::domain::signed::Sealed;

/// `GET /api/chains`, in the order of play.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Chains {
    pub chains: Vec<Chain>,
}

/// `GET /api/rounds`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RoundsPage<R = Sealed<Record>> {
    pub rounds: Vec<R>,
    pub next: Option<u64>,
}

/// `GET /api/rounds/ROUND/bets`, and a line of an export.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "bets")]
#[schemars(transform = crate::fair::schema::add_type_tag("bets"))]
pub struct BetsPage {
    pub round: u64,
    pub bets: Vec<Bet>,
    pub next: Option<u64>,
}

/// `GET /api/notices`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Notices {
    pub notices: Vec<Sealed<Notice>>,
}
