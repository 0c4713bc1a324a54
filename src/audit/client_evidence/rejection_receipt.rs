//! Receipts for rejected cash-outs and cancellations. Their entries are in no round's Merkle tree.

use crate::domain::crash::bet::Bet;
use crate::domain::record::Record;

/// Timestamps come from the wall clock and `flightMs` from a monotonic clock, which drift apart.
const CLOCK_TOLERANCE_MS: u64 = 1_000;

pub struct Rejection {
    pub bet_id: u64,
    is_late_cash_out: bool,
    rejected_at: u64,
}

pub enum RejectionCheck {
    Consistent,
    Contradicted(String),
    /// The server's clock was stepped, so its timestamps cannot be compared.
    Inconclusive,
}

impl Rejection {
    /// Parses the `refused=ACTION code=CODE at=MS` that follows the round and the bet in an entry.
    pub fn parse(bet_id: u64, fields: &str) -> Option<Self> {
        let mut fields = fields.split(' ');
        let mut read_field = |prefix| fields.next()?.strip_prefix(prefix);
        let is_late_cash_out =
            (read_field("refused=")?, read_field("code=")?) == ("cashout", "too_late");
        Some(Self { bet_id, is_late_cash_out, rejected_at: read_field("at=")?.parse().ok()? })
    }

    /// How `listed_bet` ended is no contradiction: another request, its target or a disconnect may
    /// have ended it before or after the rejection. Only the time of a `too_late` can be one.
    pub fn check_against_round(&self, record: &Record, listed_bet: Option<&Bet>) -> RejectionCheck {
        let Record { started_at, closed_at, flight_ms, .. } = *record;
        let ended_at = started_at.saturating_add(flight_ms);
        let is_before_end = |time: u64| time.saturating_add(CLOCK_TOLERANCE_MS) < ended_at;
        if listed_bet.is_none() {
            RejectionCheck::Contradicted("the bet was dropped from the round's list".into())
        } else if !self.is_late_cash_out || !is_before_end(self.rejected_at) {
            RejectionCheck::Consistent
        } else if self.rejected_at < started_at || closed_at < ended_at {
            RejectionCheck::Inconclusive
        } else {
            RejectionCheck::Contradicted(format!(
                "the cash-out was refused as too_late {} ms into a flight of {flight_ms} ms",
                self.rejected_at - started_at
            ))
        }
    }
}
