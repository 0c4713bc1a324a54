//! Accounts. Their balances and usage are as of the last flush; see `write_buffer`.

use std::sync::Arc;

use rusqlite::Row;

use crate::domain::ids::{AccountId, SessionEpoch};
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerKey;
use crate::domain::protection::usage::Usage;
use crate::storage::columns::read_json;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries};

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT id, operator, player_id, currency, name, created_at, refilled_at, session_epoch FROM accounts ", $rest)
    };
}

#[derive(Clone)]
pub struct AccountRow {
    pub id: AccountId,
    pub player: PlayerKey,
    pub currency: Currency,
    pub name: Option<Arc<str>>,
    pub created_at: u64,
    pub refilled_at: Option<u64>,
    pub session_epoch: SessionEpoch,
}

fn read_account(row: &Row) -> rusqlite::Result<AccountRow> {
    let (id, operator, player_id, currency, name, created_at, refilled_at, session_epoch) =
        row.try_into()?;
    let player = PlayerKey { operator, id: player_id };
    Ok(AccountRow { id, player, currency, name, created_at, refilled_at, session_epoch })
}

pub fn get_account(db: &Ledger, id: AccountId) -> Result<AccountRow> {
    let account = db.query_first(select!("WHERE id = ?"), [id], read_account)?;
    account.ok_or_else(|| StorageError::missing(format_args!("account {}", id.0)))
}

pub fn find_account(
    db: &Ledger,
    player: &PlayerKey,
    currency: Currency,
) -> Result<Option<AccountRow>> {
    let sql = select!("WHERE operator = ? AND player_id = ? AND currency = ?");
    db.query_first(sql, (player.operator, &player.id, currency), read_account)
}

pub fn list_player_accounts(db: &Ledger, player: &PlayerKey) -> Result<Vec<AccountRow>> {
    db.query_all(
        select!("WHERE operator = ? AND player_id = ?"),
        (player.operator, &player.id),
        read_account,
    )
}

pub fn list_newest_accounts(db: &Ledger, limit: usize) -> Result<Vec<AccountRow>> {
    db.query_all(select!("ORDER BY id DESC LIMIT ?"), [limit], read_account)
}

/// Up to `limit` accounts whose player id starts with `prefix`, then as many by name. The case of
/// ASCII letters is ignored.
pub fn search_accounts(db: &Ledger, prefix: &str, limit: usize) -> Result<Vec<AccountRow>> {
    let by_id = select!(
        "WHERE player_id COLLATE NOCASE BETWEEN ?1 AND ?1 || char(0x10ffff) ORDER BY player_id COLLATE NOCASE LIMIT ?2"
    );
    let by_name = select!(
        "WHERE name COLLATE NOCASE BETWEEN ?1 AND ?1 || char(0x10ffff) AND name IS NOT NULL ORDER BY name COLLATE NOCASE LIMIT ?2"
    );
    let mut accounts = db.query_all(by_id, (prefix, limit), read_account)?;
    accounts.extend(db.query_all(by_name, (prefix, limit), read_account)?);
    Ok(accounts)
}

/// Whether any amount or limit is stored in `currency`.
pub fn is_currency_in_use(db: &Ledger, currency: Currency) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM ledger JOIN accounts ON accounts.id = account WHERE currency = ?1)
                   OR EXISTS (SELECT 1 FROM wallet_calls JOIN accounts ON accounts.id = account WHERE currency = ?1)
                   OR EXISTS (SELECT 1 FROM limits WHERE currency = ?1)";
    db.query_value(sql, [currency])
}

pub(in crate::storage) fn get_flushed_balance(db: &Ledger, account: AccountId) -> Result<Amount> {
    db.query_value("SELECT balance FROM accounts WHERE id = ?", [account])
}

pub(in crate::storage) fn get_flushed_last_entry(
    db: &Ledger,
    account: AccountId,
) -> Result<Option<u64>> {
    db.query_value("SELECT last_entry FROM accounts WHERE id = ?", [account])
}

pub(in crate::storage) fn get_flushed_usage(db: &Ledger, account: AccountId) -> Result<Usage> {
    let sql = "SELECT usage FROM usage WHERE account = ?";
    Ok(db.query_first(sql, [account], |row| read_json(row, 0))?.unwrap_or_default())
}
