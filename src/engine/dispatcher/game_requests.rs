//! Game requests. In seamless mode, one that stakes waits for its debit.

use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::ids::RequestId;
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::SeedRequest;
use crate::engine::accounts::cache::DebitState;
use crate::engine::effect::{Effect, QueuedRequest, WalletOperation};
use crate::engine::input::{PreparedBet, Sender};
use crate::engine::pending_debits::GameRequest;
use crate::engine::seed_pair::play::play_bet;

use super::state::Engine;

impl Engine {
    pub(super) fn queue_seed_request(&mut self, sender: Sender, request: SeedRequest) {
        if self.scheduler.is_stopped() {
            // Not `paused`: it may be a repeat, which only the database could tell.
            return self.reject(sender.address, Some(request.id), RejectionReason::Retry);
        }
        let currency = self.accounts.get_account(sender.account).currency;
        if let Some(queued) =
            self.seed_requests.push_request(QueuedRequest { sender, currency, request })
        {
            self.effects.push(Effect::Overloaded { to: sender.address, id: queued.request.id });
        }
    }

    pub(super) fn handle_game_request(&mut self, sender: Sender, request: GameRequest) {
        if let Err(reason) = self.dispatch_request(sender, &request) {
            if let DebitState::Required(debit) = std::mem::take(&mut self.accounts.debit_state)
                && self.pending_debits.has_capacity(sender.account)
            {
                let id = self.pending_debits.insert_debit(sender, request);
                return self.effects.push(Effect::Wallet(WalletOperation::Debit(id, debit)));
            }
            self.reject_game_request(sender, &request, reason);
        }
        self.finish_game_request(&request);
    }

    pub(super) fn dispatch_request(
        &mut self,
        sender: Sender,
        request: &GameRequest,
    ) -> Result<(), RejectionReason> {
        if self.accounts.is_revoked(sender) {
            return Err(RejectionReason::SignedOut);
        }
        match request {
            GameRequest::Crash(request) => {
                if self.scheduler.is_past_round(request.round) {
                    self.effects.push(Effect::LookUpPastRequest(sender, request.clone()));
                    return Ok(());
                }
                if let Some(repeated) = self.scheduler.find_repeated_bet(sender.account, request) {
                    return repeated.map(|(bet, is_round_open)| {
                        self.repeat_response(sender, request.id.clone(), bet, is_round_open)
                    });
                }
                if let Some(result) = self.pending_debits.attach_request(sender, request) {
                    return result;
                }
                self.with_scheduler(|scheduler, now, context| {
                    scheduler.execute_request(sender, request, now, context)
                })?;
                self.seed_requests.count_crash_request(self.now);
            }
            GameRequest::SeedPair(queued, prepared) => self.play_seed_bet(queued, prepared)?,
        }
        self.notify_other_sockets(Some(sender.address), sender.account);
        Ok(())
    }

    pub(super) fn repeat_response(
        &mut self,
        sender: Sender,
        request: RequestId,
        bet: PlayerBet,
        is_round_open: bool,
    ) {
        let has_ended_since = bet.placed.request.as_ref() == Some(&request)
            && (bet.settled.is_some() || !is_round_open);
        self.effects.push(Effect::RepeatResponse {
            to: sender.address,
            request,
            bet,
            is_round_open,
        });
        // The repeated responses have the balances of their own time.
        if has_ended_since && self.accounts.contains_account(sender.account) {
            self.send_snapshot(sender.address, sender.account, None);
        }
    }

    fn play_seed_bet(
        &mut self,
        queued: &QueuedRequest,
        prepared: &PreparedBet,
    ) -> Result<(), RejectionReason> {
        self.scheduler.check_seed_games()?;
        // The player has disconnected since the request was queued.
        if !self.accounts.contains_account(queued.sender.account) {
            return Err(RejectionReason::Retry);
        }
        let id = self.next_seed_bet.max(prepared.next_bet_id);
        self.with_scheduler(|_, _, context| play_bet(queued, prepared, id, context))?;
        self.next_seed_bet = id + 1;
        Ok(())
    }

    pub(super) fn reject_game_request(
        &mut self,
        sender: Sender,
        request: &GameRequest,
        reason: RejectionReason,
    ) {
        if let GameRequest::Crash(request) = request
            && let Some(effect) = self.scheduler.create_stored_rejection(
                sender,
                request,
                reason,
                self.accounts.wall_clock,
            )
        {
            return self.effects.push(effect);
        }
        self.reject(sender.address, Some(request.get_id().clone()), reason);
    }

    pub(super) fn finish_game_request(&mut self, request: &GameRequest) {
        if let GameRequest::SeedPair(queued, _) = request {
            self.seed_requests.finish_request(queued.sender.account);
        }
    }
}
