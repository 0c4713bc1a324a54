//! The results of commits, including failure and recovery.

use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::SeedAction;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::clock_monitor::ClockMonitor;
use crate::engine::input::{PlayerCommand, RecoveredState, Sender, StorageEvent};
use crate::engine::pending_debits::{GameRequest, PendingDebit};

use super::state::{AccountTask, Engine};

impl Engine {
    pub(super) fn handle_storage_event(&mut self, event: StorageEvent) {
        let (now, scheduler) = (self.now, &mut self.scheduler);
        let context = &mut GameContext { accounts: &mut self.accounts, effects: &mut self.effects };
        match event {
            StorageEvent::Recovered(state) => self.handle_recovery(*state),
            StorageEvent::AccountLoaded(id, account) => {
                self.accounts.insert_account(id, account);
                let tasks = self.deferred_tasks.remove(&id).unwrap_or_default();
                tasks.into_iter().for_each(|task| self.execute_task(id, task));
            }
            StorageEvent::ProtectionChanged(id, protection) => {
                if self.accounts.contains_account(id) {
                    let account = &mut self.accounts.get_cached_mut(id).account;
                    account.protection.get_or_insert_default().protection = *protection;
                    self.notify_other_sockets(None, id);
                }
            }
            StorageEvent::SessionsEnded(account) => {
                for socket in self.accounts.end_sessions(account) {
                    self.reject(socket, None, RejectionReason::SignedOut);
                }
            }
            StorageEvent::SeedRequestResolved(sequence, prepared) => {
                // A commit failure has removed the request if it is missing.
                let Some(queued) = self.seed_requests.take_resolved(sequence) else { return };
                match prepared {
                    Some(bet) => self.handle_game_request(
                        queued.sender,
                        GameRequest::SeedPair(Box::new(queued), bet),
                    ),
                    None => {
                        let Sender { address, account, .. } = queued.sender;
                        self.seed_requests.finish_request(account);
                        // The player's other devices then know to ask for the new seeds.
                        if matches!(queued.request.action, SeedAction::Rotate(_))
                            && self.accounts.contains_account(account)
                        {
                            self.notify_other_sockets(Some(address), account);
                        }
                    }
                }
            }
            StorageEvent::TransferResolved(key, Some(id)) => {
                self.submit_task(id, AccountTask::Transfer(key))
            }
            StorageEvent::TransferResolved(key, None) => {
                self.effects.extend(self.transfers.pop_request(&key).and_then(|(_, next)| next));
            }
            StorageEvent::RoundOpened(opened) => {
                scheduler.handle_round_opened(opened, now, context)
            }
            StorageEvent::RoundNotOpened(reason) => {
                scheduler.handle_round_not_opened(reason, now, context)
            }
            StorageEvent::RoundUnplayable { round, reason } => {
                scheduler.handle_round_unplayable(round, reason, now, context);
            }
            StorageEvent::TookOff => scheduler.handle_take_off(now),
            StorageEvent::CrashPointDerived(crash_point) => {
                scheduler.handle_crash_point(crash_point, now, context)
            }
            StorageEvent::CosignatureRefused { round, reason } => {
                scheduler.handle_cosignature_refusal(round, reason, now, context)
            }
            StorageEvent::ProgressRecorded { round, elapsed_ms } => {
                scheduler.handle_progress(round, elapsed_ms, now, context);
            }
            StorageEvent::HoldChanged(hold) => scheduler.set_hold(hold, now, context),
            StorageEvent::CommitFailed(reason) => self.handle_commit_failure(reason),
        }
    }

    fn handle_recovery(&mut self, RecoveredState { round, hold, checked_at }: RecoveredState) {
        self.scheduler.hold = hold;
        self.clock_monitor =
            self.max_clock_gap_ms.map(|limit| ClockMonitor::new(limit, checked_at));
        self.set_wall_clock(self.accounts.wall_clock);
        self.with_scheduler(|scheduler, now, context| {
            scheduler.handle_recovery(round, now, context)
        });
        for (account, address) in self.accounts.list_sockets() {
            let session_epoch = self.unchecked_epochs.get(&address).copied();
            let sender = Sender { address, account, session_epoch };
            self.submit_command(sender, PlayerCommand::GetSnapshot);
        }
    }

    /// The outcome of every request in progress is unknown, so each sender must repeat it.
    fn handle_commit_failure(&mut self, reason: String) {
        self.accounts.clear_accounts();
        (self.clock_monitor, self.next_seed_bet) = (None, 0);
        let mut requests = Vec::new();
        for PendingDebit { request, senders, cancellations, .. } in
            self.pending_debits.drain_debits()
        {
            requests.extend(
                senders.iter().map(|sender| (sender.address, Some(request.get_id().clone()))),
            );
            requests.extend(
                cancellations
                    .into_iter()
                    .map(|(sender, request)| (sender.address, Some(request.id))),
            );
        }
        let seed_requests = self.seed_requests.drain_requests();
        requests
            .extend(seed_requests.map(|queued| (queued.sender.address, Some(queued.request.id))));
        requests.extend(self.transfers.drain_requests().map(|request| (request.address, None)));
        requests.into_iter().for_each(|(to, id)| self.reject(to, id, RejectionReason::Retry));
        self.with_scheduler(|scheduler, now, context| {
            scheduler.handle_commit_failure(reason, now, context)
        });
        for (account, tasks) in std::mem::take(&mut self.deferred_tasks) {
            tasks.into_iter().for_each(|task| self.submit_task(account, task));
        }
    }
}
