//! Commands and transfers, which run once their account is cached.

use crate::domain::ids::AccountId;
use crate::domain::rejection::RejectionReason;
use crate::engine::effect::{Effect, WalletOperation};
use crate::engine::input::{PlayerCommand, Sender, TransferKey};
use crate::engine::pending_debits::GameRequest;

use super::state::{AccountTask, Engine};

impl Engine {
    pub(super) fn submit_command(&mut self, sender: Sender, command: PlayerCommand) {
        self.submit_task(sender.account, AccountTask::Command(sender, command));
    }

    /// Executes the task as soon as its account is cached.
    pub(super) fn submit_task(&mut self, account: AccountId, task: AccountTask) {
        let is_disconnect = matches!(task, AccountTask::Command(_, PlayerCommand::Disconnect));
        if let Some(tasks) = self.deferred_tasks.get_mut(&account) {
            tasks.push(task);
        } else if is_disconnect || self.accounts.contains_account(account) {
            self.execute_task(account, task);
        } else if !self.scheduler.is_recovering() {
            self.deferred_tasks.insert(account, vec![task]);
            self.effects.push(Effect::LoadAccount(account));
        } else if let AccountTask::Command(sender, command) = task {
            if matches!(command, PlayerCommand::Connect { .. }) {
                self.unchecked_epochs
                    .extend(sender.session_epoch.map(|epoch| (sender.address, epoch)));
                self.connect_socket(sender);
            }
            self.reject(sender.address, command.get_request_id(), RejectionReason::Retry);
        }
    }

    pub(super) fn execute_task(&mut self, account: AccountId, task: AccountTask) {
        match task {
            AccountTask::Command(sender, command) => self.execute_command(sender, command),
            AccountTask::Transfer(key) => self.execute_transfer(account, &key),
        }
        self.accounts.schedule_eviction(account);
    }

    fn execute_command(&mut self, sender: Sender, command: PlayerCommand) {
        let Sender { address, account, .. } = sender;
        match command {
            PlayerCommand::Disconnect => {
                self.unchecked_epochs.remove(&address);
                if self.accounts.remove_socket(account, address) {
                    self.with_scheduler(|scheduler, now, context| {
                        scheduler.handle_disconnect(account, now, context)
                    });
                }
            }
            _ if self.accounts.is_revoked(sender) => {
                self.reject(address, command.get_request_id(), RejectionReason::SignedOut);
            }
            PlayerCommand::Connect { token } => {
                self.unchecked_epochs.remove(&address);
                self.connect_socket(sender);
                self.send_snapshot(address, account, Some(token));
                if self.accounts.is_seamless() {
                    self.effects.push(Effect::Wallet(WalletOperation::FetchBalance(account)));
                }
            }
            PlayerCommand::Crash(request) => {
                self.handle_game_request(sender, GameRequest::Crash(request))
            }
            PlayerCommand::RepeatPastRequest(id, bet) => {
                self.repeat_response(sender, id, *bet, false)
            }
            PlayerCommand::SeedPair(request) => self.queue_seed_request(sender, request),
            PlayerCommand::GetSnapshot => self.send_snapshot(address, account, None),
            PlayerCommand::Rename(name) => {
                self.accounts.get_cached_mut(account).account.name = name.clone();
                self.effects.push(Effect::Renamed(account, name));
                self.send_changed_account(sender);
            }
            PlayerCommand::Refill { starting_balance } => {
                match self.accounts.refill_account(account, starting_balance, &mut self.effects) {
                    Ok(()) => self.send_changed_account(sender),
                    Err(reason) => self.reject(address, None, reason),
                }
            }
        }
    }

    fn execute_transfer(&mut self, account: AccountId, key: &TransferKey) {
        let Some((request, next_lookup)) = self.transfers.pop_request(key) else { return };
        let transfer = &request.transfer;
        let result = if self.scheduler.hold.is_some() && !transfer.is_reconciliation {
            Err(RejectionReason::OnHold)
        } else {
            self.accounts.apply_transfer(
                account,
                transfer.get_kind(),
                transfer.amount,
                &mut self.effects,
            )
        };
        match result {
            Ok(balance) => {
                self.effects.push(Effect::Transferred {
                    account,
                    request: Box::new(request),
                    balance,
                });
                self.notify_other_sockets(None, account);
            }
            Err(reason) => self.reject(request.address, None, reason),
        }
        self.effects.extend(next_lookup);
    }

    fn connect_socket(&mut self, sender: Sender) {
        if let Some(oldest) = self.accounts.add_socket(sender.account, sender.address) {
            self.reject(oldest, None, RejectionReason::TooManySockets);
        }
        self.scheduler.handle_connect(sender.account);
    }
}
