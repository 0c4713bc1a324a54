//! Sends each credit and rollback of the outbox until it has a definite response. Every call has its
//! own task, so a call that keeps failing delays no other.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

use super::balance_tracker::BalanceTracker;
use super::wallet_client::{WalletClient, WalletResponse};
use crate::clock;
use crate::domain::funding::{WalletCall, WalletCallState};
use crate::domain::ids::{AccountId, WalletCallId};
use crate::protocol::error::ApiError;
use crate::protocol::wallet::{OutboxCall, WalletCode};
use crate::runtime::pipeline::Pipeline;
use crate::runtime::read_pool::ReadPool;
use crate::service::wallet_calls::{AttemptResult, RecordAttempt};
use crate::storage::tables::wallet_calls;

pub const MAX_CONCURRENT_ATTEMPTS: usize = 128;
/// Retries that time out must leave connections for first attempts.
const MAX_CONCURRENT_RETRIES: usize = 64;
/// So that one account's calls cannot occupy all connections.
const MAX_CONCURRENT_ATTEMPTS_PER_ACCOUNT: usize = 4;
/// With this many undelivered calls an account's debits wait, so it cannot outrun its credits.
const MAX_BACKLOG_PER_ACCOUNT: usize = 16;
/// The call is still due after a storage error, and must not be repeated in a tight loop.
const STORAGE_RETRY_DELAY: Duration = Duration::from_secs(1);
/// How long a stop waits for the wallet. The rest is sent after the next start.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const DRAIN_POLL_INTERVAL: Duration = Duration::from_millis(50);

struct AccountQueue {
    /// A notification ends the call's backoff.
    calls: FxHashMap<WalletCallId, Arc<Notify>>,
    permits: Arc<Semaphore>,
    call_finished: Arc<Notify>,
}

pub struct OutboxWorker {
    client: Arc<WalletClient>,
    balances: Arc<BalanceTracker>,
    pipeline: Pipeline,
    reads: ReadPool,
    accounts: Mutex<FxHashMap<AccountId, AccountQueue>>,
    attempt_permits: Semaphore,
    retry_permits: Semaphore,
}

impl OutboxWorker {
    pub fn new(
        client: Arc<WalletClient>,
        balances: Arc<BalanceTracker>,
        pipeline: Pipeline,
        reads: ReadPool,
    ) -> Self {
        let (attempt_permits, retry_permits) =
            (Semaphore::new(MAX_CONCURRENT_ATTEMPTS), Semaphore::new(MAX_CONCURRENT_RETRIES));
        Self {
            client,
            balances,
            pipeline,
            reads,
            accounts: Mutex::default(),
            attempt_permits,
            retry_permits,
        }
    }

    /// Returns the call's task, or `None` if it has one, which then skips its backoff.
    pub fn schedule_call(
        self: &Arc<Self>,
        id: WalletCallId,
        account: AccountId,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let mut accounts = self.accounts.lock();
        let queue = accounts.entry(account).or_insert_with(|| AccountQueue {
            calls: FxHashMap::default(),
            permits: Arc::new(Semaphore::new(MAX_CONCURRENT_ATTEMPTS_PER_ACCOUNT)),
            call_finished: Arc::default(),
        });
        if let Some(wake_up) = queue.calls.get(&id) {
            wake_up.notify_one();
            return None;
        }
        let wake_up = queue.calls.entry(id).or_default().clone();
        Some(self.clone().deliver_call(id, account, queue.permits.clone(), wake_up))
    }

    async fn deliver_call(
        self: Arc<Self>,
        id: WalletCallId,
        account: AccountId,
        account_permits: Arc<Semaphore>,
        wake_up: Arc<Notify>,
    ) {
        loop {
            // Boxed, so that a call in its backoff takes little memory.
            match Box::pin(self.attempt_call(id, &account_permits)).await {
                Ok(Some(backoff)) => drop(timeout(backoff, wake_up.notified()).await),
                Ok(None) if self.try_remove_call(id, account, &wake_up) => return,
                Ok(None) => {}
                Err(_) => sleep(STORAGE_RETRY_DELAY).await,
            }
        }
    }

    /// Returns `false` if the call was scheduled again during its last attempt.
    fn try_remove_call(&self, id: WalletCallId, account: AccountId, wake_up: &Notify) -> bool {
        let mut accounts = self.accounts.lock();
        if wake_up.notified().now_or_never().is_some() {
            return false;
        }
        if let Some(queue) = accounts.get_mut(&account) {
            queue.calls.remove(&id);
            queue.call_finished.notify_waiters();
            if queue.calls.is_empty() {
                accounts.remove(&account);
            }
        }
        true
    }

    async fn read_queued_call(&self, id: WalletCallId) -> Result<Option<WalletCall>, ApiError> {
        let call =
            self.reads.read_without_barrier(move |db| Ok(wallet_calls::get_call(db, id)?)).await?;
        Ok((call.state == WalletCallState::Queued).then_some(call))
    }

    /// Returns the backoff, if the call needs another attempt.
    async fn attempt_call(
        &self,
        id: WalletCallId,
        account_permits: &Semaphore,
    ) -> Result<Option<Duration>, ApiError> {
        let account_permit = account_permits.acquire().await;
        let mut permits = (self.attempt_permits.acquire().await, None);
        // Read after each wait, during which an administrator may have settled the call.
        let Some(mut call) = self.read_queued_call(id).await? else { return Ok(None) };
        if call.attempts > 0 {
            drop(permits);
            let retry_permit = self.retry_permits.acquire().await;
            permits = (self.attempt_permits.acquire().await, Some(retry_permit));
            let Some(current) = self.read_queued_call(id).await? else { return Ok(None) };
            call = current;
        }
        let account = call.account;
        let OutboxCall { transaction, attempts, .. } = call.into();
        self.balances.begin_call(account);
        let response = self.client.transact(&transaction, clock::unix_ms()).await;
        drop((permits, account_permit));
        let result = match &response {
            WalletResponse::Success(_) => AttemptResult::Delivered,
            // A wrong key or clock gets fixed, and the call is still owed then.
            WalletResponse::Unknown(_) | WalletResponse::Rejected(WalletCode::BadSignature) => {
                AttemptResult::Unknown(response.to_string())
            }
            WalletResponse::Rejected(_) => AttemptResult::Rejected(response.to_string()),
        };
        if attempts == 0 && !matches!(result, AttemptResult::Delivered) {
            tracing::warn!(
                transaction = transaction.transaction_id,
                "a {} got {response}",
                transaction.kind
            );
        }
        let (balances, balance) = (self.balances.clone(), response.balance());
        tokio::spawn(async move { balances.end_call(account, &transaction.holder, balance).await });
        let backoff_ms =
            self.pipeline.execute_essential_command(RecordAttempt { call: id, result }).await?;
        Ok(backoff_ms.map(Duration::from_millis))
    }

    /// Waits until the account's undelivered calls are below the limit.
    pub async fn wait_for_capacity(&self, account: AccountId) {
        let find_full_queue = || {
            let accounts = self.accounts.lock();
            let queue = accounts
                .get(&account)
                .filter(|queue| queue.calls.len() >= MAX_BACKLOG_PER_ACCOUNT)?;
            Some(queue.call_finished.clone().notified_owned())
        };
        while let Some(call_finished) = find_full_queue() {
            pin!(call_finished).await;
        }
    }

    /// Gives the last round's calls their first attempt before the server stops.
    pub async fn drain_calls(&self) {
        let drain = async {
            while self
                .reads
                .read_without_barrier(|db| Ok(wallet_calls::has_unattempted_calls(db)?))
                .await
                == Ok(true)
            {
                sleep(DRAIN_POLL_INTERVAL).await;
            }
        };
        let _ = timeout(DRAIN_TIMEOUT, drain).await;
    }
}
