//! A bet's entry as docs/proofs.md defines it, encoded independently of the engine.

use std::fmt::{self, Write};

use crate::domain::crash::bet::{Bet, EndReason, Settlement};

/// The entry of `bet` in `round`, through `Display`.
pub struct BetEntry<'a> {
    pub round: u64,
    pub bet: &'a Bet,
}

impl BetEntry<'_> {
    /// Replaces the content of `buffer` with the entry. Returns the length of the prefix that was
    /// the entry at take-off.
    pub fn encode_into(&self, buffer: &mut String) -> usize {
        buffer.clear();
        // Writing to a `String` cannot fail.
        let _ = self.write_take_off_fields(buffer);
        let take_off_length = buffer.len();
        let _ = self.write_cash_out_fields(buffer);
        take_off_length
    }

    fn write_take_off_fields(&self, output: &mut impl Write) -> fmt::Result {
        let Self { round, bet: Bet { id, currency, stake, target, settlement, .. } } = self;
        write!(output, "round={round} bet={id} currency={currency} stake={}", stake.get())?;
        match target {
            Some(target) => write!(output, " target={}", target.hundredths())?,
            None => output.write_str(" target=none")?,
        }
        match settlement {
            Some(Settlement::Cancelled(reason)) => {
                write!(output, " cancelled={}", get_reason_name(*reason))
            }
            _ => Ok(()),
        }
    }

    fn write_cash_out_fields(&self, output: &mut impl Write) -> fmt::Result {
        let Some(Settlement::CashedOut(cash_out)) = self.bet.settlement else { return Ok(()) };
        write!(
            output,
            " cashout={} ms={} multiplier={} payout={}",
            get_reason_name(cash_out.by),
            cash_out.elapsed_ms,
            cash_out.multiplier.hundredths(),
            cash_out.payout.get()
        )
    }
}

impl fmt::Display for BetEntry<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_take_off_fields(formatter)?;
        self.write_cash_out_fields(formatter)
    }
}

pub fn get_reason_name(reason: EndReason) -> &'static str {
    match reason {
        EndReason::Player => "player",
        EndReason::Auto => "auto",
        EndReason::Cap => "cap",
        EndReason::Disconnect => "disconnect",
        EndReason::Interruption => "interruption",
    }
}
