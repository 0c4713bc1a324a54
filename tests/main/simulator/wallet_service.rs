//! Executes the writer's wallet tasks as the server does, over a network that loses and delays
//! requests and responses.

use crash_server::domain::funding::WalletCallState;
use crash_server::domain::ids::WalletCallId;
use crash_server::domain::rejection::RejectionReason;
use crash_server::engine::input::{DebitOutcome, Input, WalletEvent};
use crash_server::protocol::wallet::{OutboxCall, WalletTransaction};
use crash_server::service::output::WalletTask;
use crash_server::service::wallet_calls::{AttemptResult, RecordAttempt};
use crash_server::storage::tables::wallet_calls;

use super::random_rules::pick_one;
use super::simulation::{Event, ProcessEvent, Simulation, Stage};

const WALLET_TIMEOUT_MS: u64 = 150;
const RETRY_INTERVAL_MS: u64 = 250;

impl Simulation {
    fn generate_latency_ms(&mut self) -> u64 {
        let max_ms = pick_one(&mut self.rng, &[2, 2, 2, 8, WALLET_TIMEOUT_MS / 2]);
        self.rng.u64(..max_ms)
    }

    fn is_network_fault(&mut self) -> bool {
        self.stage == Stage::Faults && self.rng.u8(..16) == 0
    }

    fn schedule_process_event(&mut self, delay_ms: u64, event: ProcessEvent) {
        self.schedule_event(delay_ms, Event::Process(self.start_count, event));
    }

    pub fn start_wallet_task(&mut self, task: WalletTask) {
        let process = self.process.as_mut().unwrap();
        match task {
            WalletTask::FetchBalance(..) => {}
            WalletTask::Deliver(call, _) => {
                if process.scheduled_calls.insert(call.0) {
                    let delay_ms = self.generate_latency_ms();
                    self.schedule_process_event(delay_ms, ProcessEvent::Attempt(call));
                }
            }
            WalletTask::Debit(pending, call) => {
                process.pending_debit_count += 1;
                let timeout = WalletEvent::DebitFinished {
                    account: call.account,
                    pending,
                    call: call.id,
                    outcome: DebitOutcome::Unknown,
                };
                let transaction = Box::new(OutboxCall::from(*call).transaction);
                if !self.is_network_fault() {
                    let delay_ms = self.generate_latency_ms();
                    return self.schedule_event(
                        delay_ms,
                        Event::DebitArrival(transaction, Some((self.start_count, timeout))),
                    );
                }
                self.schedule_process_event(
                    WALLET_TIMEOUT_MS,
                    ProcessEvent::DebitResponse(timeout),
                );
                if self.rng.u8(..3) == 0 {
                    return self.environment.model.counts.increment("debits lost");
                }
                let delay_ms = WALLET_TIMEOUT_MS + self.rng.u64(..WALLET_TIMEOUT_MS);
                self.schedule_event(delay_ms, Event::DebitArrival(transaction, None));
            }
        }
    }

    /// `reply` has the server's start count, and the event that it gets if the response is lost.
    pub fn apply_debit(&mut self, debit: &WalletTransaction, reply: Option<(u64, WalletEvent)>) {
        let refused = DebitOutcome::Rejected(RejectionReason::WalletRefused);
        let (case, result) = if self.wallet.is_closed(&debit.transaction_id) {
            ("debits after their rollback", refused)
        } else if self.is_network_fault() {
            ("debits refused", refused)
        } else if self.wallet.apply_debit(debit) {
            ("debits applied", DebitOutcome::Confirmed)
        } else {
            ("debits without funds", DebitOutcome::Rejected(RejectionReason::InsufficientFunds))
        };
        self.environment.model.counts.increment(case);
        let Some((start_count, mut event)) = reply else { return };
        let mut delay_ms = WALLET_TIMEOUT_MS;
        if self.is_network_fault() {
            self.environment.model.counts.increment("debit responses lost");
        } else if let WalletEvent::DebitFinished { outcome, .. } = &mut event {
            (*outcome, delay_ms) = (result, self.generate_latency_ms());
        }
        self.schedule_event(
            delay_ms,
            Event::Process(start_count, ProcessEvent::DebitResponse(event)),
        );
    }

    pub fn handle_process_event(&mut self, event: ProcessEvent) {
        let process = self.process.as_mut().unwrap();
        match event {
            ProcessEvent::DebitResponse(event) => {
                process.pending_debit_count -= 1;
                self.submit_input(Input::Wallet(event));
            }
            ProcessEvent::Attempt(call) => self.attempt_call(call),
            ProcessEvent::AttemptResponse(command) => {
                let call = command.call;
                process.server.submit_command(command);
                // The call stays queued if the attempt or its commit fails.
                self.schedule_process_event(RETRY_INTERVAL_MS, ProcessEvent::Attempt(call));
            }
        }
    }

    fn attempt_call(&mut self, id: WalletCallId) {
        let call = wallet_calls::get_call(&self.environment.directory.ledger, id).unwrap();
        if call.state != WalletCallState::Queued {
            self.process.as_mut().unwrap().scheduled_calls.remove(&id.0);
            return;
        }
        let result = if self.is_network_fault() {
            AttemptResult::Unknown("request lost".into())
        } else if self.is_network_fault() {
            self.environment.model.counts.increment("closing calls refused");
            AttemptResult::Rejected("refused".into())
        } else {
            let is_new = self.wallet.close_debit(&OutboxCall::from(call).transaction);
            self.environment.model.counts.increment(if is_new {
                "closing calls"
            } else {
                "closing calls repeated"
            });
            if self.is_network_fault() {
                AttemptResult::Unknown("response lost".into())
            } else {
                AttemptResult::Delivered
            }
        };
        let delay_ms = self.generate_latency_ms();
        self.schedule_process_event(
            delay_ms,
            ProcessEvent::AttemptResponse(RecordAttempt { call: id, result }),
        );
    }
}
