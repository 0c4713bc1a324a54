//! Who may bet: sessions, blocks, breaks, limits and holds.
//!
//! A change is binding once its storage event is in the engine's inbox. Between its commit and
//! that moment, the engine may apply the old or the new state.

use std::collections::BTreeMap;

use crash_server::domain::ledger::LedgerEntry;
use crash_server::engine::input::Sender;
use rusqlite::Connection;
use serde_json::Value;

use super::ledger::{Ledger, Usage, is_stake};

#[derive(Debug, Clone, PartialEq)]
struct Protection {
    restrictions: Value,
    limits: Value,
}

impl Protection {
    fn list_limits(&self) -> impl Iterator<Item = (&String, i64)> {
        let limits = self.limits.as_object().into_iter().flatten();
        limits.filter_map(|(kind, limit)| Some((kind, limit["operator"].as_i64()?)))
    }

    /// A run stays within one day, so all periods have the same `usage`.
    fn allows_stake(&self, stake: i64, usage: Usage, unix_ms: u64) -> bool {
        let has_ended =
            |name| self.restrictions[name].as_u64().is_none_or(|until| until <= unix_ms);
        let is_within_limit = |(kind, limit): (&String, i64)| match kind.as_str() {
            "stakePerBet" => stake <= limit,
            kind if kind.starts_with("loss") => usage.lost + stake <= limit,
            _ => usage.staked + stake <= limit,
        };
        self.restrictions["blocked"] != true
            && has_ended("excludedUntil")
            && has_ended("timeOutUntil")
            && self.list_limits().all(is_within_limit)
    }
}

#[derive(Clone, Default)]
struct AccountAccess {
    stored_epoch: i64,
    binding_epoch: i64,
    /// Every version that the engine's next iteration may apply, oldest first.
    versions: Vec<Protection>,
    binding_index: usize,
    /// Including the effects that are not committed yet.
    usage: Usage,
}

#[derive(Clone, Default)]
pub struct Access {
    accounts: BTreeMap<u64, AccountAccess>,
    has_hold: bool,
    /// Whether the hold covers all inputs of the engine's next iteration.
    is_hold_binding: bool,
}

impl Access {
    pub fn read_accounts(&mut self, db: &Connection) {
        let sql = "SELECT id, session_epoch, coalesce(restrictions, '{}'), coalesce(limits, '{}') FROM accounts
                   LEFT JOIN restrictions USING (operator, player_id) LEFT JOIN limits USING (operator, player_id, currency)";
        for row in db.prepare_cached(sql).unwrap().query_map([], |row| row.try_into()).unwrap() {
            let (id, epoch, restrictions, limits) = row.unwrap();
            let (account, protection) =
                (self.accounts.entry(id).or_default(), Protection { restrictions, limits });
            account.stored_epoch = epoch;
            if account.versions.last() != Some(&protection) {
                account.versions.push(protection);
            }
        }
    }

    /// The engine has been sent the events of the last commit, which succeeded.
    pub fn bind_stored_state(&mut self) {
        for account in self.accounts.values_mut() {
            (account.binding_epoch, account.binding_index) =
                (account.stored_epoch, account.versions.len() - 1);
        }
    }

    pub fn reset_usage(&mut self, ledger: &Ledger) {
        self.accounts.iter_mut().for_each(|(&id, account)| account.usage = ledger.get_usage(id));
    }

    pub fn set_hold(&mut self, has_hold: bool) {
        self.has_hold = has_hold;
        self.is_hold_binding &= has_hold;
    }

    pub fn get_stored_epoch(&self, account: u64) -> i64 {
        self.accounts.get(&account).map_or(0, |account| account.stored_epoch)
    }

    pub fn is_revoked(&self, sender: Sender) -> bool {
        sender.session_epoch.unwrap().0 < self.accounts[&sender.account.0].binding_epoch
    }

    /// Whether the account has a block or a limit.
    pub fn is_restricted(&self, account: u64) -> bool {
        let protection = self.accounts[&account].versions.last().unwrap();
        protection.restrictions["blocked"] == true || protection.list_limits().next().is_some()
    }

    /// Checks an entry at the moment that the engine emits it.
    pub fn check_entry(&mut self, entry: &LedgerEntry, unix_ms: u64) {
        let AccountAccess { versions, usage, .. } =
            self.accounts.get_mut(&entry.account.0).unwrap();
        if is_stake(entry.kind as u8) {
            assert!(!self.is_hold_binding, "a bet was accepted during a hold: {entry:?}");
            let is_allowed = versions
                .iter()
                .any(|protection| protection.allows_stake(-entry.amount, *usage, unix_ms));
            assert!(
                is_allowed,
                "a bet was accepted against protection: {entry:?} at {unix_ms} with {usage:?} and {versions:?}"
            );
        }
        usage.add_entry(entry.kind as u8, entry.amount);
    }

    /// The engine has handled its whole inbox.
    pub fn finish_iteration(&mut self) {
        self.is_hold_binding = self.has_hold;
        for account in self.accounts.values_mut() {
            account.versions.drain(..std::mem::take(&mut account.binding_index));
        }
    }
}
