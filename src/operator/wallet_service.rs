//! Executes the writer's wallet tasks, and reports their results to the engine.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::balance_tracker::{BalanceTracker, MAX_CONCURRENT_BALANCE_CALLS};
use super::outbox_worker::{MAX_CONCURRENT_ATTEMPTS, OutboxWorker};
use super::wallet_client::{MAX_WALLET_CONNECTIONS, WalletClient, WalletResponse};
use crate::clock;
use crate::domain::funding::WalletCall;
use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;
use crate::engine::input::{DebitOutcome, Input, PendingDebitId, WalletEvent};
use crate::protocol::wallet::{AccountHolder, OutboxCall, WalletCode};
use crate::runtime::pipeline::Pipeline;
use crate::runtime::read_pool::ReadPool;
use crate::service::output::WalletTask;

const MAX_CONCURRENT_DEBITS: usize = 256;
const _: () = assert!(
    MAX_CONCURRENT_DEBITS + MAX_CONCURRENT_BALANCE_CALLS + MAX_CONCURRENT_ATTEMPTS
        <= MAX_WALLET_CONNECTIONS
);

pub struct WalletService {
    client: Arc<WalletClient>,
    balances: Arc<BalanceTracker>,
    outbox: Arc<OutboxWorker>,
    pipeline: Pipeline,
    debit_permits: Semaphore,
}

impl WalletService {
    pub fn new(client: WalletClient, pipeline: Pipeline, reads: ReadPool) -> Self {
        let client = Arc::new(client);
        let balances = Arc::new(BalanceTracker::new(client.clone(), pipeline.clone()));
        let outbox =
            Arc::new(OutboxWorker::new(client.clone(), balances.clone(), pipeline.clone(), reads));
        Self {
            client,
            balances,
            outbox,
            pipeline,
            debit_permits: Semaphore::new(MAX_CONCURRENT_DEBITS),
        }
    }

    /// Runs until it is dropped, which cancels the calls in flight.
    pub async fn run_tasks(self: Arc<Self>, mut tasks: UnboundedReceiver<WalletTask>) {
        let mut running = JoinSet::new();
        while let Some(task) = tasks.recv().await {
            while running.try_join_next().is_some() {}
            let service = self.clone();
            match task {
                WalletTask::Debit(pending, call) => {
                    drop(running.spawn(async move { service.send_debit(pending, *call).await }))
                }
                WalletTask::FetchBalance(account, holder) => drop(running.spawn(async move {
                    service.balances.refresh_balance(account, &holder).await
                })),
                WalletTask::Deliver(call, account) => {
                    running.extend(self.outbox.schedule_call(call, account))
                }
            }
        }
    }

    /// `None` if the wallet gives no balance in time.
    pub async fn fetch_balance(&self, holder: &AccountHolder) -> Option<Amount> {
        self.balances.fetch_balance(holder).await
    }

    pub async fn drain_outbox(&self) {
        self.outbox.drain_calls().await;
    }

    async fn send_debit(&self, pending: PendingDebitId, debit: WalletCall) {
        let (call, account, transaction) =
            (debit.id, debit.account, OutboxCall::from(debit).transaction);
        let report_outcome = |outcome| {
            self.pipeline.submit_input(Input::Wallet(WalletEvent::DebitFinished {
                account,
                pending,
                call,
                outcome,
            }))
        };
        let admission = async {
            self.outbox.wait_for_capacity(account).await;
            self.debit_permits.acquire().await
        };
        let Ok(permit) = timeout(self.client.timeout, admission).await else {
            return report_outcome(DebitOutcome::Rejected(RejectionReason::WalletUnavailable));
        };
        self.balances.begin_call(account);
        let response = self.client.transact(&transaction, clock::unix_ms()).await;
        drop(permit);
        if matches!(
            response,
            WalletResponse::Unknown(_) | WalletResponse::Rejected(WalletCode::BadSignature)
        ) {
            tracing::warn!(transaction = transaction.transaction_id, "a debit got {response}");
        }
        report_outcome(classify_debit_response(&response));
        let balance = match response {
            // The player was shown more than there is.
            WalletResponse::Rejected(WalletCode::InsufficientFunds) => {
                self.fetch_balance(&transaction.holder).await
            }
            _ => response.balance(),
        };
        self.balances.end_call(account, &transaction.holder, balance).await;
    }
}

fn classify_debit_response(response: &WalletResponse) -> DebitOutcome {
    match response {
        WalletResponse::Success(_) => DebitOutcome::Confirmed,
        WalletResponse::Unknown(_) => DebitOutcome::Unknown,
        WalletResponse::Rejected(code) => DebitOutcome::Rejected(match code {
            WalletCode::InsufficientFunds => RejectionReason::InsufficientFunds,
            WalletCode::BadSignature => RejectionReason::WalletUnavailable,
            _ => RejectionReason::WalletRefused,
        }),
    }
}
