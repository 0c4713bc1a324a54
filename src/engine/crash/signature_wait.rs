//! A co-signed round, from sealing its bets until its crash point is known.
//!
//! The server may already have been given the signature, so no timeout, stop or restart voids the
//! round. Only the retirement of its chain does.

use super::round::Round;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::effect::{Effect, RoundEffect};
use crate::engine::input::SecretCosignature;

/// Players are told of a signature that takes longer than this.
const DELAY_NOTICE_MS: u64 = 500;

#[derive(Clone, Copy)]
pub(super) struct SignatureWait {
    /// `None` once players are told.
    notice_at: Option<u64>,
    /// `None` once it has passed.
    deadline: Option<u64>,
    /// The recorded flight time, if the round will be closed as soon as its crash point is known.
    pub interrupted_ms: Option<u64>,
    /// Whether the signature has arrived, and the service is deriving the crash point.
    pub has_signature: bool,
    pub is_chain_retiring: bool,
}

impl SignatureWait {
    pub fn new(now: u64, timeout_ms: u64) -> Self {
        Self {
            notice_at: (DELAY_NOTICE_MS < timeout_ms).then_some(now + DELAY_NOTICE_MS),
            deadline: Some(now + timeout_ms),
            interrupted_ms: None,
            has_signature: false,
            is_chain_retiring: false,
        }
    }

    pub fn poll_timeout(&self) -> Option<u64> {
        self.notice_at.or(self.deadline).filter(|_| !self.has_signature)
    }

    pub fn has_timed_out(&self) -> bool {
        self.deadline.is_none()
    }

    pub fn handle_timeout(&mut self, round: &mut Round, now: u64, context: &mut GameContext) {
        let Some(deadline) = self.deadline.filter(|_| !self.has_signature) else { return };
        if now >= deadline {
            self.deadline = None;
            context.effects.push(Effect::Round(RoundEffect::LogCosignatureTimeout));
            self.interrupt_round(round, 0, context);
        } else if self.notice_at.take_if(|at| now >= *at).is_some() {
            let timeout_in_ms = deadline - now;
            context.effects.push(Effect::Round(RoundEffect::AnnounceDelay { timeout_in_ms }));
        }
    }

    /// Rules out a flight. Only the first call has an effect.
    pub fn interrupt_round(
        &mut self,
        round: &mut Round,
        recorded_ms: u64,
        context: &mut GameContext,
    ) {
        self.notice_at = None;
        if self.interrupted_ms.is_some() {
            return;
        }
        self.interrupted_ms = Some(recorded_ms);
        // A later time may be that of the crash, which only the signature can show.
        if recorded_ms.max(round.progress_ms) == 0 {
            round.return_manual_bets(context);
        }
    }

    pub fn handle_signature(&mut self, signature: SecretCosignature, context: &mut GameContext) {
        if !std::mem::replace(&mut self.has_signature, true) {
            let starts_flight = self.interrupted_ms.is_none();
            let effect = RoundEffect::ApplyCosignature { signature, starts_flight };
            context.effects.push(Effect::Round(effect));
        }
    }
}
