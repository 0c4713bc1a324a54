//! The accounts that are in use, and their sockets.

use rustc_hash::FxHashMap;

use super::unused_debit_limiter::UnusedDebitLimiter;
use crate::domain::account::{Account, AccountSnapshot};
use crate::domain::crash::player_bet::OwnBet;
use crate::domain::funding::{Debit, WalletMode};
use crate::domain::ids::{AccountId, WalletCallId};
use crate::domain::ledger::{EntryKind, LedgerEntry};
use crate::domain::money::Amount;
use crate::domain::policy::Policy;
use crate::domain::rejection::RejectionReason;
use crate::engine::effect::Effect;
use crate::engine::input::{ReplyAddress, ReplyAddresses, Sender};

/// Each change is sent to all of a player's sockets, so their number must be bounded.
const MAX_SOCKETS: usize = 32;
const REFILL_INTERVAL_MS: u64 = 3_600_000;

pub struct CachedAccount {
    pub account: Account,
    /// The most that the open bets can pay. It is reserved so that a win always fits the balance.
    pub reserved_payout: Amount,
    /// The balance that a seamless wallet last reported.
    pub wallet_balance: Option<Amount>,
}

/// The seamless-wallet state of the request that is being executed.
#[derive(Default)]
pub enum DebitState {
    #[default]
    None,
    Required(Debit),
    Confirmed(WalletCallId),
}

/// An account is cached only while it has a socket or an open bet.
#[derive(Default)]
pub struct AccountCache {
    pub policy: Policy,
    /// Unix milliseconds, for limits and breaks.
    pub wall_clock: u64,
    pub debit_state: DebitState,
    pub unused_debit_limiter: UnusedDebitLimiter,
    accounts: FxHashMap<AccountId, CachedAccount>,
    sockets: FxHashMap<AccountId, ReplyAddresses>,
    eviction_candidates: Vec<AccountId>,
}

impl AccountCache {
    pub fn insert_account(&mut self, id: AccountId, account: Account) {
        let cached = CachedAccount { account, reserved_payout: Amount::ZERO, wallet_balance: None };
        self.accounts.entry(id).or_insert(cached);
    }

    pub fn is_seamless(&self) -> bool {
        self.policy.wallet == WalletMode::Seamless
    }

    pub fn contains_account(&self, id: AccountId) -> bool {
        self.accounts.contains_key(&id)
    }

    pub fn get_account(&self, id: AccountId) -> &Account {
        &self.accounts.get(&id).expect("an account in use is cached").account
    }

    pub fn get_cached_mut(&mut self, id: AccountId) -> &mut CachedAccount {
        self.accounts.get_mut(&id).expect("an account in use is cached")
    }

    pub fn create_snapshot(&self, id: AccountId, bets: Vec<OwnBet>) -> AccountSnapshot {
        let CachedAccount { account, wallet_balance, .. } = &self.accounts[&id];
        let (minutes, now) = (self.policy.reality_check_minutes, self.wall_clock);
        let protection = account.protection.as_ref();
        AccountSnapshot {
            player_id: account.player_id.clone(),
            name: account.name.clone(),
            currency: account.currency,
            balance: if self.is_seamless() { *wallet_balance } else { Some(account.balance) },
            bets,
            protection: protection.map(|state| Box::new(state.get_status(minutes, now))),
        }
    }

    pub fn is_revoked(&self, sender: Sender) -> bool {
        let cached = self.accounts.get(&sender.account);
        sender
            .session_epoch
            .zip(cached)
            .is_some_and(|(epoch, cached)| epoch < cached.account.session_epoch)
    }

    /// Ends the sessions of one account or of all, and returns the sockets to close.
    pub fn end_sessions(&mut self, account: Option<AccountId>) -> Vec<ReplyAddress> {
        let end_epoch = |cached: &mut CachedAccount| cached.account.session_epoch.0 += 1;
        let Some(id) = account else {
            self.accounts.values_mut().for_each(end_epoch);
            return self.sockets.values().flatten().copied().collect();
        };
        self.accounts.get_mut(&id).map(end_epoch);
        self.get_sockets(id).to_vec()
    }

    fn has_open_bets(&self, id: AccountId) -> bool {
        self.accounts.get(&id).is_some_and(|cached| cached.reserved_payout > Amount::ZERO)
    }

    pub fn schedule_eviction(&mut self, id: AccountId) {
        if !self.sockets.contains_key(&id) {
            self.eviction_candidates.push(id);
        }
    }

    /// Called between commands, so that no account is evicted during one.
    pub fn evict_idle_accounts(&mut self) {
        while let Some(id) = self.eviction_candidates.pop() {
            if !self.sockets.contains_key(&id) && !self.has_open_bets(id) {
                self.accounts.remove(&id);
            }
        }
    }

    /// After a failed commit the cached balances are ahead of the database. The sockets stay.
    pub fn clear_accounts(&mut self) {
        self.accounts.clear();
    }

    /// Moves money between the cashier's book and the account, and returns the new balance.
    pub fn apply_transfer(
        &mut self,
        id: AccountId,
        kind: EntryKind,
        amount: i64,
        effects: &mut Vec<Effect>,
    ) -> Result<Amount, RejectionReason> {
        let now = self.wall_clock;
        let cached = self.get_cached_mut(id);
        let balance = cached.account.balance.signed().saturating_add(amount);
        let balance = u64::try_from(balance).map_err(|_| RejectionReason::InsufficientFunds)?;
        Amount::new(balance)
            .and_then(|balance| balance.checked_add(cached.reserved_payout))
            .ok_or(RejectionReason::BalanceLimit)?;
        Ok(cached.post_entry(id, (kind, amount, None), now, effects))
    }

    /// The hourly claim and the grant are effects of one commit, so neither exists alone.
    pub fn refill_account(
        &mut self,
        id: AccountId,
        starting_balance: Amount,
        effects: &mut Vec<Effect>,
    ) -> Result<(), RejectionReason> {
        let (&Account { balance, refilled_at, .. }, now) = (self.get_account(id), self.wall_clock);
        let is_due = balance.get() < starting_balance.get().div_ceil(100)
            && !self.has_open_bets(id)
            && refilled_at.is_none_or(|at| at.abs_diff(now) >= REFILL_INTERVAL_MS);
        let amount = starting_balance.checked_sub(balance).filter(|_| is_due);
        let amount = amount.ok_or(RejectionReason::RefillRefused)?;
        self.apply_transfer(id, EntryKind::Grant, amount.signed(), effects)?;
        self.get_cached_mut(id).account.refilled_at = Some(now);
        effects.push(Effect::Refilled { account: id, at: now });
        Ok(())
    }

    pub fn get_sockets(&self, id: AccountId) -> &[ReplyAddress] {
        self.sockets.get(&id).map_or(&[], |sockets| sockets)
    }

    pub fn list_sockets(&self) -> Vec<(AccountId, ReplyAddress)> {
        let sockets = self.sockets.iter();
        sockets.flat_map(|(&id, sockets)| sockets.iter().map(move |&socket| (id, socket))).collect()
    }

    /// Returns the oldest socket if the account now has too many.
    pub fn add_socket(&mut self, id: AccountId, socket: ReplyAddress) -> Option<ReplyAddress> {
        let sockets = self.sockets.entry(id).or_default();
        if !sockets.contains(&socket) {
            sockets.push(socket);
        }
        (sockets.len() > MAX_SOCKETS).then(|| sockets.remove(0))
    }

    /// Returns whether the account now has no socket.
    pub fn remove_socket(&mut self, id: AccountId, socket: ReplyAddress) -> bool {
        if let Some(sockets) = self.sockets.get_mut(&id) {
            sockets.retain(|other| *other != socket);
            if !sockets.is_empty() {
                return false;
            }
        }
        self.sockets.remove(&id);
        true
    }
}

impl CachedAccount {
    pub fn reserve_payout(&mut self, max_payout: Amount) {
        self.reserved_payout = self.reserved_payout.checked_add(max_payout).unwrap_or(Amount::MAX);
    }

    pub(super) fn post_entry(
        &mut self,
        account: AccountId,
        (kind, amount, reference): (EntryKind, i64, Option<u64>),
        now: u64,
        effects: &mut Vec<Effect>,
    ) -> Amount {
        let balance = self.account.balance.get().checked_add_signed(amount).and_then(Amount::new);
        let balance = balance.expect("the funds were checked, and each payout was reserved");
        let currency = self.account.currency;
        let entry = LedgerEntry { account, currency, kind, amount, balance, reference };
        self.account.balance = balance;
        if let Some(protection) = &mut self.account.protection {
            protection.usage.add_entry(&entry, now);
        }
        effects.push(Effect::AppendEntry(entry));
        balance
    }
}
