//! Reports the wallet's balances to the engine. When an account's calls overlap, no response is known
//! to have the latest balance, so the last call to finish fetches it again.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::wallet_client::WalletClient;
use crate::clock;
use crate::domain::ids::AccountId;
use crate::domain::money::Amount;
use crate::engine::input::{Input, WalletEvent};
use crate::protocol::wallet::AccountHolder;
use crate::runtime::pipeline::Pipeline;

pub const MAX_CONCURRENT_BALANCE_CALLS: usize = 64;

#[derive(Default)]
struct CallsInFlight {
    count: u32,
    have_overlapped: bool,
}

pub struct BalanceTracker {
    client: Arc<WalletClient>,
    pipeline: Pipeline,
    permits: Semaphore,
    accounts: Mutex<FxHashMap<AccountId, CallsInFlight>>,
}

impl BalanceTracker {
    pub fn new(client: Arc<WalletClient>, pipeline: Pipeline) -> Self {
        Self {
            client,
            pipeline,
            permits: Semaphore::new(MAX_CONCURRENT_BALANCE_CALLS),
            accounts: Mutex::default(),
        }
    }

    pub async fn fetch_balance(&self, holder: &AccountHolder) -> Option<Amount> {
        let _permit = timeout(self.client.timeout, self.permits.acquire()).await.ok()?;
        self.client.get_balance(holder, clock::unix_ms()).await.balance()
    }

    /// However often a player asks, one call at a time is made.
    pub async fn refresh_balance(&self, account: AccountId, holder: &AccountHolder) {
        let balance =
            if self.begin_call(account) { self.fetch_balance(holder).await } else { None };
        self.end_call(account, holder, balance).await;
    }

    /// Returns whether the account has no other call in flight.
    pub fn begin_call(&self, account: AccountId) -> bool {
        let mut accounts = self.accounts.lock();
        let calls = accounts.entry(account).or_default();
        calls.count += 1;
        calls.have_overlapped |= calls.count > 1;
        calls.count == 1
    }

    pub async fn end_call(
        &self,
        account: AccountId,
        holder: &AccountHolder,
        mut balance: Option<Amount>,
    ) {
        while !self.try_end_call(account, balance) {
            balance = self.fetch_balance(holder).await;
        }
    }

    /// Returns `false` if this is the last call and `balance` may be stale.
    fn try_end_call(&self, account: AccountId, balance: Option<Amount>) -> bool {
        let mut accounts = self.accounts.lock();
        let calls = accounts.entry(account).or_default();
        if calls.count > 1 {
            calls.count -= 1;
            return true;
        }
        if std::mem::take(&mut calls.have_overlapped) {
            return false;
        }
        accounts.remove(&account);
        if let Some(balance) = balance {
            self.pipeline
                .submit_input(Input::Wallet(WalletEvent::BalanceReported(account, balance)));
        }
        true
    }
}
