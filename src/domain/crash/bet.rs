//! A bet as the public record shows it, and the line of text that gets hashed for it.

use std::fmt::{self, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::money::{Amount, Currency, Multiplier};
use crate::fair::hash::Hash;
use crate::fair::merkle;

/// Why a bet was settled before the crash.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum EndReason {
    Player,
    Auto,
    Cap,
    Disconnect,
    Interruption,
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CashOut {
    pub by: EndReason,
    pub elapsed_ms: u64,
    pub multiplier: Multiplier,
    pub payout: Amount,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Settlement {
    Cancelled(EndReason),
    CashedOut(CashOut),
}

/// Contains no player identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BetFields", into = "BetFields")]
pub struct Bet {
    pub id: u64,
    pub currency: Currency,
    pub stake: Amount,
    pub target: Option<Multiplier>,
    /// `None` while the bet is open, and permanently if it loses.
    pub settlement: Option<Settlement>,
}

impl Bet {
    /// The refund or payout; zero for an open or lost bet.
    pub fn get_payout(&self) -> Amount {
        match self.settlement {
            None => Amount::ZERO,
            Some(Settlement::Cancelled(_)) => self.stake,
            Some(Settlement::CashedOut(cash_out)) => cash_out.payout,
        }
    }

    pub fn get_cash_out(&self) -> Option<CashOut> {
        match self.settlement {
            Some(Settlement::CashedOut(cash_out)) => Some(cash_out),
            _ => None,
        }
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.settlement, Some(Settlement::Cancelled(_)))
    }

    /// The bet as it stood at take-off.
    pub fn get_state_at_take_off(self) -> Self {
        Self { settlement: self.settlement.filter(|_| self.is_cancelled()), ..self }
    }

    /// Where the server cashes this bet out: the lower of its target and its cap.
    pub fn get_exit(&self, cap: Multiplier) -> (Multiplier, EndReason) {
        self.target
            .filter(|&target| target <= cap)
            .map_or((cap, EndReason::Cap), |target| (target, EndReason::Auto))
    }

    /// The line that receipts carry and Merkle trees hash.
    pub fn format_entry(&self, round: u64) -> String {
        let mut line = String::with_capacity(128);
        self.write_entry(round, &mut line).expect("writing to a String cannot fail");
        line
    }

    pub fn hash_entry(&self, round: u64) -> Hash {
        merkle::hash_leaf(self.format_entry(round).as_bytes())
    }

    fn write_entry(&self, round: u64, line: &mut String) -> fmt::Result {
        let Self { id, currency, stake, .. } = self;
        write!(line, "round={round} bet={id} currency={currency} stake={stake} target=")?;
        match self.target {
            Some(target) => write!(line, "{}", target.hundredths())?,
            None => line.push_str("none"),
        }
        match self.settlement {
            None => Ok(()),
            Some(Settlement::Cancelled(by)) => write!(line, " cancelled={by}"),
            Some(Settlement::CashedOut(CashOut { by, elapsed_ms, multiplier, payout })) => {
                let multiplier = multiplier.hundredths();
                write!(
                    line,
                    " cashout={by} ms={elapsed_ms} multiplier={multiplier} payout={payout}"
                )
            }
        }
    }
}

/// Shows that one bet is under a record's `betsRoot`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BetProof {
    pub bet: Bet,
    pub index: usize,
    pub count: usize,
    pub path: Vec<Hash>,
}

/// The flat form of a [`Bet`] in JSON and in SQL.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BetFields {
    pub bet_id: u64,
    pub currency: Currency,
    pub stake: Amount,
    pub auto_cashout: Option<Multiplier>,
    pub cancelled: bool,
    pub by: Option<EndReason>,
    pub cashout_ms: Option<u64>,
    pub multiplier: Option<Multiplier>,
    pub payout: Amount,
}

impl From<Bet> for BetFields {
    fn from(bet: Bet) -> Self {
        Self {
            bet_id: bet.id,
            currency: bet.currency,
            stake: bet.stake,
            auto_cashout: bet.target,
            cancelled: bet.is_cancelled(),
            by: bet.settlement.map(|settlement| match settlement {
                Settlement::Cancelled(by) | Settlement::CashedOut(CashOut { by, .. }) => by,
            }),
            cashout_ms: bet.get_cash_out().map(|cash_out| cash_out.elapsed_ms),
            multiplier: bet.get_cash_out().map(|cash_out| cash_out.multiplier),
            payout: bet.get_payout(),
        }
    }
}

impl TryFrom<BetFields> for Bet {
    type Error = String;

    fn try_from(fields: BetFields) -> Result<Self, Self::Error> {
        let BetFields { bet_id, currency, stake, auto_cashout, payout, .. } = fields;
        let settlement = match (fields.cancelled, fields.by, fields.cashout_ms, fields.multiplier) {
            (false, None, None, None) if payout == Amount::ZERO => None,
            (true, Some(by), None, None) if payout == stake => Some(Settlement::Cancelled(by)),
            (false, Some(by), Some(elapsed_ms), Some(multiplier)) => {
                Some(Settlement::CashedOut(CashOut { by, elapsed_ms, multiplier, payout }))
            }
            _ => {
                return Err(format!(
                    "bet {bet_id} is neither open, nor cancelled in full, nor cashed out"
                ));
            }
        };
        Ok(Self { id: bet_id, currency, stake, target: auto_cashout, settlement })
    }
}
