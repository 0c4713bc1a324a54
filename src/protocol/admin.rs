//! Bodies of the admin routes that move money.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::RequestId;
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerId;

/// `POST /api/transfers` and, with a reason, `POST /api/adjustments`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TransferBody {
    pub id: RequestId,
    pub player_id: PlayerId,
    pub currency: Currency,
    /// Negative to withdraw.
    pub amount: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Balance {
    pub balance: Amount,
}

/// The body of an action whose reason goes into the event log.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReasonBody {
    pub reason: Reason,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Reason(String);

impl Reason {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let valid = (1..=500).contains(&text.trim().chars().count());
        valid.then(|| Self(text.trim().into())).ok_or("a reason is 1 to 500 characters")
    }
}
