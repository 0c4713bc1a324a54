//! The scheduler's inputs for a round that waits for its co-signature.

use super::scheduler::{Phase, RoundScheduler};
use crate::engine::accounts::stakes::GameContext;
use crate::engine::input::{CrashPoint, SecretCosignature};

impl RoundScheduler {
    pub fn handle_cosignature(
        &mut self,
        number: u64,
        signature: SecretCosignature,
        context: &mut GameContext,
    ) {
        if let (Phase::Cosigning(wait), Some(round)) = (&mut self.phase, &self.round)
            && round.number == number
        {
            wait.handle_signature(signature, context);
        }
    }

    pub fn handle_crash_point(
        &mut self,
        crash_point: CrashPoint,
        now: u64,
        context: &mut GameContext,
    ) {
        let (Phase::Cosigning(wait), Some(round)) = (self.phase, &mut self.round) else { return };
        round.set_crash_point(crash_point);
        match wait.interrupted_ms {
            Some(recorded_ms) => {
                round.finish_recovered_flight(recorded_ms, context);
                self.start_cooldown(now);
            }
            None => {
                self.phase = Phase::TakingOff;
                self.handle_take_off(now);
            }
        }
    }

    /// The game was released for other bets, so its outcome may be known and no signature will come.
    pub fn handle_cosignature_refusal(
        &mut self,
        number: u64,
        reason: String,
        now: u64,
        context: &mut GameContext,
    ) {
        if let (Phase::Cosigning(wait), Some(round)) = (self.phase, &self.round)
            && round.number == number
            && !wait.has_signature
        {
            self.void_open_round(reason, now, context);
        }
    }
}
