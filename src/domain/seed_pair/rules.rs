//! What a seed-pair game defines. Seeds, nonces, funding, idempotency, receipts, storage and
//! reports are shared.

use crate::fair::games::{self, Outcome};

/// Implemented by a game's bet parameters. Their serde form is stored, and gives the members of the
/// game's messages, so deserializing must reject an invalid value. Amounts are minor units.
pub trait SeedPairRules {
    /// The GFS/1.0 calculation that gives the outcome.
    fn get_calculation(&self) -> games::Game;

    /// Of the largest win. It is only displayed: no payout is calculated from it.
    fn get_multiplier(&self) -> f64;

    fn get_max_payout(&self, stake: u64) -> u64;

    fn calculate_payout(&self, stake: u64, outcome: &Outcome) -> u64;

    /// The mean and the variance of the payout, for the reports.
    fn get_payout_moments(&self, stake: u64) -> (f64, f64);

    /// The parameters as `name=value` pairs, for the receipt's entry.
    fn format_parameters(&self) -> String;

    /// The parameters in words, for the operator's console.
    fn format_description(&self) -> String;
}
