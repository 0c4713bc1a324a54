//! The phases of a round, its ticks, and the pauses between rounds.

use super::round::Round;
use super::signature_wait::SignatureWait;
use crate::domain::crash::player_bet::OwnBet;
use crate::domain::crash::round::Tick;
use crate::domain::hold::HoldCause;
use crate::domain::ids::AccountId;
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::effect::{Effect, RoundEffect};
use crate::engine::input::{OpenedRound, RecoveredRound, RecoveredStage};

/// A flight is interrupted when its recorded progress is further behind the clock than this.
const MAX_LAG_MS: u64 = 1000;
/// Progress is recorded with each tick, and at least this often.
const PROGRESS_INTERVAL_MS: u64 = 250;
const RETRY_INTERVAL_MS: u64 = 500;

/// With `retry_at: None`, the effect is emitted and its result is pending.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    Recovering {
        retry_at: Option<u64>,
    },
    Opening {
        retry_at: Option<u64>,
    },
    Waiting {
        until: u64,
    },
    /// The round is open, but a hold has stopped its betting.
    Suspended,
    /// The bets are sealed, and the crash point is not known yet.
    Cosigning(SignatureWait),
    /// The flight's clock starts once the take-off is committed, so a slow commit costs no time.
    TakingOff,
    Flying(Flight),
    /// The crash is being recorded as an ordinary progress write. The close is much larger, and if
    /// its failure could turn the round into an interruption, a full disk would pay the losers.
    Crashing,
    Cooldown {
        until: u64,
    },
    Stopped,
}

#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub started_at: u64,
    end_ms: u64,
    next_tick_ms: u64,
    next_progress_ms: u64,
    recorded_ms: u64,
}

pub struct RoundScheduler {
    pub(super) phase: Phase,
    pub(super) round: Option<Round>,
    /// Kept so that requests repeated after a short outage need no database lookup.
    pub(super) previous_round: Option<Round>,
    pub(super) pause_reason: Option<String>,
    pub hold: Option<HoldCause>,
    is_stopping: bool,
    pub plays_seed_games_until_stopped: bool,
    pub tick: Option<Tick>,
    next_table_at: u64,
    cosignature_timeout_ms: u64,
}

impl RoundScheduler {
    pub fn new(cosignature_timeout_ms: u64) -> Self {
        Self {
            phase: Phase::Recovering { retry_at: Some(0) },
            round: None,
            previous_round: None,
            pause_reason: None,
            hold: None,
            is_stopping: false,
            plays_seed_games_until_stopped: false,
            tick: None,
            next_table_at: 0,
            cosignature_timeout_ms,
        }
    }

    pub fn list_own_bets(&self, account: AccountId) -> Vec<OwnBet> {
        self.round.as_ref().map(|round| round.list_own_bets(account)).unwrap_or_default()
    }

    /// The size of the round in flight, until its last bet is settled.
    pub fn count_bets_in_flight(&self) -> usize {
        match (&self.phase, &self.round) {
            (Phase::TakingOff | Phase::Flying(_), Some(round)) if round.has_open_bets() => {
                round.bets.len()
            }
            _ => 0,
        }
    }

    pub fn is_recovering(&self) -> bool {
        matches!(self.phase, Phase::Recovering { .. })
    }

    /// Why a seed-pair bet cannot be played now.
    pub fn check_seed_games(&self) -> Result<(), RejectionReason> {
        match (self.hold, self.plays_seed_games_until_stopped) {
            // The next leader takes the repeat.
            (None, true) => (!self.is_stopped()).ok_or(RejectionReason::Retry),
            (hold, _) => (hold.is_none() && !self.is_stopping).ok_or(RejectionReason::Paused),
        }
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Stopped) || (self.is_stopping && self.is_recovering())
    }

    pub fn poll_timeout(&self) -> Option<u64> {
        let round = self.round.as_ref();
        let phase_timeout = match self.phase {
            Phase::Recovering { .. } if self.is_stopping => return None,
            Phase::Recovering { retry_at } | Phase::Opening { retry_at } => return retry_at,
            Phase::Cooldown { until } => return Some(until),
            Phase::Cosigning(wait) => return wait.poll_timeout(),
            Phase::Suspended | Phase::TakingOff | Phase::Crashing | Phase::Stopped => return None,
            Phase::Waiting { until } => until,
            Phase::Flying(flight) => {
                let lag_ms = flight.recorded_ms + MAX_LAG_MS + 1;
                let next_ms = flight.end_ms.min(flight.next_tick_ms).min(flight.next_progress_ms);
                let exit_ms = round.and_then(Round::get_next_exit_ms).unwrap_or(u64::MAX);
                flight.started_at + next_ms.min(lag_ms).min(exit_ms)
            }
        };
        let is_table_stale = round.is_some_and(|round| round.is_table_stale);
        Some(if is_table_stale { phase_timeout.min(self.next_table_at) } else { phase_timeout })
    }

    /// Does all that is due by `now`.
    pub fn handle_timeout(&mut self, now: u64, context: &mut GameContext) {
        match (self.phase, &mut self.round) {
            (Phase::Recovering { retry_at: Some(at) }, _) if now >= at && !self.is_stopping => {
                self.phase = Phase::Recovering { retry_at: None };
                context.effects.push(Effect::Recover);
            }
            (Phase::Opening { retry_at: Some(at) } | Phase::Cooldown { until: at }, _)
                if now >= at =>
            {
                self.phase = Phase::Opening { retry_at: None };
                context.effects.push(Effect::Round(RoundEffect::Open));
            }
            (Phase::Waiting { until }, Some(round)) if now >= until => {
                round.publish_table(context);
                round.take_off(context);
                self.phase = match round.has_crash_point {
                    true => Phase::TakingOff,
                    false => Phase::Cosigning(SignatureWait::new(now, self.cosignature_timeout_ms)),
                };
            }
            (Phase::Cosigning(mut wait), Some(round)) => {
                wait.handle_timeout(round, now, context);
                self.continue_signature_wait(wait, now, context);
            }
            (Phase::Flying(flight), _) => self.advance_flight(flight, now, context),
            _ => {}
        }
        if let (Phase::Waiting { .. } | Phase::Flying(_), Some(round)) =
            (self.phase, &mut self.round)
            && round.is_table_stale
            && now >= self.next_table_at
        {
            // Each table message costs a write to every socket, and a large round has many.
            self.next_table_at = now + if round.bets.len() < 500 { 250 } else { 1000 };
            round.publish_table(context);
        }
    }

    fn advance_flight(&mut self, mut flight: Flight, now: u64, context: &mut GameContext) {
        let Some(round) = &mut self.round else { return };
        let elapsed_ms = now - flight.started_at;
        // The lag is checked first: whether a stall interrupts must not depend on the crash point.
        if elapsed_ms > flight.recorded_ms + MAX_LAG_MS {
            round.interrupt_flight(context);
            return self.start_cooldown(now);
        }
        let multiplier = round.rules.growth_per_second.get_multiplier(elapsed_ms);
        round.pay_exits(multiplier, context);
        if elapsed_ms >= flight.end_ms {
            round.record_progress(flight.end_ms, context);
            self.phase = Phase::Crashing;
            return;
        }
        let is_tick_due = elapsed_ms >= flight.next_tick_ms;
        if is_tick_due {
            self.tick = Some(Tick { round: round.number, elapsed_ms, multiplier });
            flight.next_tick_ms = (elapsed_ms + 1).next_multiple_of(round.rules.tick_ms);
        }
        if is_tick_due || elapsed_ms >= flight.next_progress_ms {
            round.record_progress(elapsed_ms, context);
            flight.next_progress_ms = elapsed_ms + PROGRESS_INTERVAL_MS;
        }
        self.phase = Phase::Flying(flight);
    }

    /// A retirement or a stop ends the wait only after the timeout, when the co-signer has had its
    /// chance. A stop leaves the round open, for the next start.
    fn continue_signature_wait(
        &mut self,
        wait: SignatureWait,
        now: u64,
        context: &mut GameContext,
    ) {
        self.phase = Phase::Cosigning(wait);
        if wait.has_signature || wait.interrupted_ms.is_none() {
            return;
        }
        let number = self.round.as_ref().map_or(0, |round| round.number);
        if wait.has_timed_out() && wait.is_chain_retiring {
            let reason = format!(
                "Round {number} is void: it has no co-signature, and its chain is being retired."
            );
            return self.void_open_round(reason, now, context);
        }
        let reason = format!(
            "Waiting for the co-signer's signature, which settles the open bets of round {number}."
        );
        self.announce_pause(reason, context);
        if wait.has_timed_out() && self.is_stopping {
            self.phase = Phase::Stopped;
        }
    }

    pub(super) fn start_cooldown(&mut self, now: u64) {
        let cooldown_ms = self.round.as_ref().map_or(0, |round| round.rules.cooldown_ms);
        self.schedule_next_round(now + cooldown_ms);
    }

    fn schedule_next_round(&mut self, until: u64) {
        self.phase = if self.is_stopping { Phase::Stopped } else { Phase::Cooldown { until } };
    }

    pub fn handle_round_opened(
        &mut self,
        opened: OpenedRound,
        now: u64,
        context: &mut GameContext,
    ) {
        if matches!(self.phase, Phase::Opening { .. }) {
            self.previous_round = self.round.replace(Round::new(opened));
            self.start_betting(now, context);
        }
    }

    fn start_betting(&mut self, now: u64, context: &mut GameContext) {
        if self.is_stopping {
            self.phase = Phase::Stopped;
        } else if let Some(cause) = self.hold {
            self.phase = Phase::Suspended;
            self.announce_pause(cause.describe(), context);
        } else {
            let starts_in_ms = self.round.as_ref().map_or(0, |round| round.rules.betting_ms);
            (self.phase, self.pause_reason) = (Phase::Waiting { until: now + starts_in_ms }, None);
            context.effects.push(Effect::Round(RoundEffect::StartBetting { starts_in_ms }));
        }
    }

    pub fn handle_round_not_opened(&mut self, reason: String, now: u64, context: &mut GameContext) {
        if matches!(self.phase, Phase::Opening { .. }) {
            self.phase = Phase::Opening { retry_at: Some(now + RETRY_INTERVAL_MS) };
            self.announce_pause(reason, context);
        }
    }

    pub fn handle_round_unplayable(
        &mut self,
        number: u64,
        reason: String,
        now: u64,
        context: &mut GameContext,
    ) {
        match self.phase {
            _ if self.round.as_ref().is_none_or(|round| round.number != number) => {}
            Phase::Waiting { .. } | Phase::Suspended => self.void_open_round(reason, now, context),
            Phase::Cosigning(mut wait) => {
                wait.is_chain_retiring = true;
                self.continue_signature_wait(wait, now, context);
            }
            _ => {}
        }
    }

    pub(super) fn void_open_round(&mut self, reason: String, now: u64, context: &mut GameContext) {
        if let Some(round) = &mut self.round {
            round.void_round(context);
            self.announce_pause(reason, context);
            self.schedule_next_round(now);
        }
    }

    /// A hold interrupts betting, and lets a flight end as usual.
    pub fn set_hold(&mut self, hold: Option<HoldCause>, now: u64, context: &mut GameContext) {
        self.hold = hold;
        match (self.phase, &mut self.round) {
            (Phase::Waiting { .. }, Some(round)) if hold.is_some() => {
                round.interrupt_betting(context)
            }
            (Phase::Suspended, _) => {}
            _ => return,
        }
        self.start_betting(now, context);
    }

    fn announce_pause(&mut self, reason: String, context: &mut GameContext) {
        if self.pause_reason.as_ref() != Some(&reason) {
            self.pause_reason = Some(reason.clone());
            context.effects.push(Effect::Round(RoundEffect::Pause(reason)));
        }
    }

    pub fn handle_take_off(&mut self, now: u64) {
        if let (Phase::TakingOff, Some(round)) = (self.phase, &self.round) {
            self.phase = Phase::Flying(Flight {
                started_at: now,
                end_ms: round.get_end_ms(),
                next_tick_ms: round.rules.tick_ms,
                next_progress_ms: PROGRESS_INTERVAL_MS,
                recorded_ms: 0,
            });
        }
    }

    pub fn handle_progress(
        &mut self,
        number: u64,
        elapsed_ms: u64,
        now: u64,
        context: &mut GameContext,
    ) {
        // Commits succeed, so the next pause is announced even if it has the same reason.
        self.pause_reason = None;
        let Some(round) = self.round.as_mut().filter(|round| round.number == number) else {
            return;
        };
        match &mut self.phase {
            Phase::Flying(flight) => {
                flight.recorded_ms = elapsed_ms;
                round.update_tree();
            }
            Phase::Crashing if elapsed_ms >= round.get_end_ms() => {
                round.close_as_crashed(context);
                self.start_cooldown(now);
            }
            _ => {}
        }
    }

    pub fn handle_commit_failure(&mut self, reason: String, now: u64, context: &mut GameContext) {
        self.phase = Phase::Recovering { retry_at: Some(now + RETRY_INTERVAL_MS) };
        (self.round, self.previous_round, self.tick) = (None, None, None);
        self.announce_pause(reason, context);
    }

    /// Continues from the stored state. Whatever was running counts as interrupted.
    pub fn handle_recovery(
        &mut self,
        recovered: Option<RecoveredRound>,
        now: u64,
        context: &mut GameContext,
    ) {
        self.schedule_next_round(now);
        let Some(RecoveredRound { opened, stage, bets, accounts }) = recovered else { return };
        let round = self.round.insert(Round::new(opened));
        round.is_open = stage != RecoveredStage::Closed;
        accounts.into_iter().for_each(|(id, account)| context.accounts.insert_account(id, account));
        bets.into_iter().for_each(|bet| round.restore_bet(bet, context.accounts));
        match stage {
            RecoveredStage::Closed => {}
            RecoveredStage::Unplayable => round.void_round(context),
            RecoveredStage::Waiting => {
                round.interrupt_betting(context);
                self.start_betting(now, context);
            }
            RecoveredStage::Sealed { recorded_ms, is_chain_retiring } => {
                let mut wait = SignatureWait::new(now, self.cosignature_timeout_ms);
                wait.is_chain_retiring = is_chain_retiring;
                wait.interrupt_round(round, recorded_ms, context);
                self.continue_signature_wait(wait, now, context);
            }
            RecoveredStage::Flying { recorded_ms } => {
                round.finish_recovered_flight(recorded_ms, context);
                self.start_cooldown(now);
            }
        }
    }

    /// A round with open bets is played to its end, unless `is_immediate`. Its link is never skipped.
    pub fn stop_rounds(&mut self, is_immediate: bool, context: &mut GameContext) {
        self.is_stopping = true;
        match (self.phase, &mut self.round) {
            (Phase::Recovering { .. } | Phase::Crashing, _) => return,
            (Phase::Waiting { .. }, Some(round)) if is_immediate || !round.has_open_bets() => {
                round.interrupt_betting(context);
            }
            (Phase::TakingOff | Phase::Flying(_), Some(round)) if is_immediate => {
                round.interrupt_flight(context)
            }
            (Phase::Cosigning(mut wait), Some(round)) => {
                if is_immediate {
                    wait.interrupt_round(round, 0, context);
                }
                if wait.has_signature || !(is_immediate || wait.has_timed_out()) {
                    self.phase = Phase::Cosigning(wait);
                    return;
                }
            }
            (Phase::Waiting { .. } | Phase::TakingOff | Phase::Flying(_), _) => return,
            _ => {}
        }
        self.phase = Phase::Stopped;
    }
}
