//! Resumes the requests that waited for the wallet.

use crate::domain::ids::{AccountId, WalletCallId};
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::cache::DebitState;
use crate::engine::effect::{Effect, WalletOperation};
use crate::engine::input::{DebitOutcome, WalletEvent};
use crate::engine::pending_debits::{GameRequest, PendingDebit};

use super::state::Engine;

impl Engine {
    pub(super) fn handle_wallet_event(&mut self, event: WalletEvent) {
        match event {
            WalletEvent::DebitFinished { account, pending, call, outcome } => {
                // A commit failure has removed it if it is missing, and the recovery rolls it back.
                if let Some(debit) = self.pending_debits.remove_debit(account, pending) {
                    self.resume_request(account, debit, call, outcome);
                }
            }
            WalletEvent::BalanceReported(account, balance) => {
                if self.accounts.contains_account(account) {
                    self.accounts.get_cached_mut(account).wallet_balance = Some(balance);
                    self.notify_other_sockets(None, account);
                }
            }
        }
    }

    fn resume_request(
        &mut self,
        account: AccountId,
        debit: PendingDebit,
        call: WalletCallId,
        outcome: DebitOutcome,
    ) {
        let PendingDebit { request, senders, cancellations, .. } = debit;
        // A disconnected player could not cash out a bet whose acceptance they never received.
        let is_connected = self.accounts.contains_account(account)
            && !self.accounts.get_sockets(account).is_empty();
        let mut result = match outcome {
            DebitOutcome::Confirmed if is_connected => Ok(()),
            DebitOutcome::Rejected(reason) => Err(reason),
            DebitOutcome::Confirmed | DebitOutcome::Unknown => {
                Err(RejectionReason::WalletUnavailable)
            }
        };
        self.accounts.debit_state = DebitState::Confirmed(call);
        for sender in senders {
            result = result.and_then(|()| self.dispatch_request(sender, &request));
            if let Err(reason) = result {
                self.reject_game_request(sender, &request, reason);
            }
        }
        self.finish_game_request(&request);
        if let DebitState::Confirmed(unused) = std::mem::take(&mut self.accounts.debit_state) {
            self.release_unused_debit(account, unused, outcome);
        }
        for (sender, cancellation) in cancellations {
            match result {
                Ok(()) => self.handle_game_request(sender, GameRequest::Crash(cancellation)),
                Err(_) => {
                    self.reject(sender.address, Some(cancellation.id), RejectionReason::NoBet)
                }
            }
        }
    }

    fn release_unused_debit(
        &mut self,
        account: AccountId,
        call: WalletCallId,
        outcome: DebitOutcome,
    ) {
        // An outage of the wallet does not count against the player.
        if !matches!(
            outcome,
            DebitOutcome::Unknown | DebitOutcome::Rejected(RejectionReason::WalletUnavailable)
        ) {
            self.accounts.unused_debit_limiter.count_debit(account, self.accounts.wall_clock);
        }
        self.effects.push(Effect::Wallet(match outcome {
            DebitOutcome::Rejected(_) => WalletOperation::DiscardDebit(call),
            DebitOutcome::Confirmed | DebitOutcome::Unknown => WalletOperation::RollBackDebit(call),
        }));
    }
}
