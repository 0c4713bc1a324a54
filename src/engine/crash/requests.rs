//! Routes a player's request by its round and the current phase.

use super::round::Round;
use super::scheduler::{Phase, RoundScheduler};
use crate::domain::crash::player_bet::{CrashAction, CrashRequest, PlayerBet};
use crate::domain::crash::rejected_request::{RejectedAction, RejectedRequest};
use crate::domain::ids::AccountId;
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::effect::Effect;
use crate::engine::input::Sender;

impl RoundScheduler {
    fn find_round(&self, number: u64) -> Option<&Round> {
        self.round.iter().chain(&self.previous_round).find(|round| round.number == number)
    }

    /// Whether the round is older than those in memory.
    pub fn is_past_round(&self, number: u64) -> bool {
        self.find_round(number).is_none()
            && self.round.as_ref().is_none_or(|round| number < round.number)
    }

    /// The bet that the request's id has placed or settled, with whether its round is open.
    pub fn find_repeated_bet(
        &self,
        account: AccountId,
        request: &CrashRequest,
    ) -> Option<Result<(PlayerBet, bool), RejectionReason>> {
        let round = self.find_round(request.round)?;
        let mut bets = round.list_indexes(account).map(|index| &round.bets[index].player_bet);
        bets.find_map(|own| Some(own.match_repeat(request)?.map(|()| (own.clone(), round.is_open))))
    }

    /// Executes a new request that was received at `now`.
    pub fn execute_request(
        &mut self,
        sender: Sender,
        request: &CrashRequest,
        now: u64,
        context: &mut GameContext,
    ) -> Result<(), RejectionReason> {
        if self.hold.is_some() && matches!(request.action, CrashAction::Bet { .. }) {
            return Err(RejectionReason::Paused);
        }
        let Some(round) = self.round.as_mut().filter(|round| round.number == request.round) else {
            let is_paused = self.pause_reason.is_some();
            return Err(if is_paused {
                RejectionReason::Paused
            } else {
                RejectionReason::WrongRound
            });
        };
        match (request.action, self.phase) {
            (CrashAction::Bet { stake, target }, Phase::Waiting { .. }) => {
                round.place_bet(sender, request, (stake, target), context)
            }
            (CrashAction::Cancel, Phase::Waiting { .. } | Phase::Suspended) => {
                round.cancel_bet(sender, request, context)
            }
            (CrashAction::Bet { .. } | CrashAction::Cancel, _) => {
                Err(RejectionReason::BettingClosed)
            }
            (CrashAction::CashOut, phase) => {
                let elapsed_ms = match phase {
                    Phase::Flying(flight) => Ok(now - flight.started_at),
                    Phase::Waiting { .. } | Phase::Suspended | Phase::TakingOff => {
                        Err(RejectionReason::TooEarly)
                    }
                    Phase::Cosigning(wait) if wait.interrupted_ms.is_none() => {
                        Err(RejectionReason::TooEarly)
                    }
                    _ => Err(RejectionReason::TooLate),
                };
                round.cash_out_bet(sender, request, elapsed_ms, context)
            }
        }
    }

    /// The rejection as evidence, if `request` tried to cash out or cancel an existing bet.
    pub fn create_stored_rejection(
        &self,
        sender: Sender,
        request: &CrashRequest,
        code: RejectionReason,
        at: u64,
    ) -> Option<Effect> {
        let action = match request.action {
            CrashAction::Bet { .. } => return None,
            CrashAction::Cancel => RejectedAction::Cancel,
            CrashAction::CashOut => RejectedAction::Cashout,
        };
        let round = self.find_round(request.round)?;
        let bet = round.get_bet(round.find_in_slot(sender.account, request.slot)?).id;
        let rejected = RejectedRequest { action, code, request: request.id.clone(), at };
        Some(Effect::RejectBetRequest { to: sender.address, round: round.number, bet, rejected })
    }

    /// Applies the disconnect rule, after the player's last socket has closed.
    pub fn handle_disconnect(&mut self, account: AccountId, now: u64, context: &mut GameContext) {
        let Some(round) = &mut self.round else { return };
        match self.phase {
            Phase::Waiting { .. } => round.disconnect_before_take_off(account, context),
            Phase::TakingOff => round.disconnect_in_flight(account, 0, context),
            Phase::Cosigning(wait) if wait.interrupted_ms.is_none() => {
                round.disconnect_in_flight(account, 0, context)
            }
            Phase::Flying(flight) => {
                round.disconnect_in_flight(account, now - flight.started_at, context)
            }
            _ => {}
        }
    }

    pub fn handle_connect(&mut self, account: AccountId) {
        if let Some(round) = &mut self.round {
            round.reconnect_player(account);
        }
    }
}
