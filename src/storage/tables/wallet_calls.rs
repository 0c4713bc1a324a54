//! The calls to a seamless wallet. The queued ones and those in review are the outbox.

use rusqlite::Row;

use crate::domain::funding::{CLOSING_SUFFIX, WalletCall, WalletCallState};
use crate::domain::ids::{AccountId, WalletCallId};
use crate::domain::ledger::Game;
use crate::domain::money::Currency;
use crate::storage::columns::Name;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries, clamp_id};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT call.id, account,
                    (SELECT id || '-' || nonce FROM wallet_calls WHERE id = coalesce(call.debit, call.id)),
                    kind, player_id, currency, amount, game, round, bet, state, call.created_at, attempts,
                    next_at, last_error
             FROM wallet_calls AS call CROSS JOIN accounts ON accounts.id = account ",
            $rest
        )
    };
}

fn read_call(row: &Row) -> rusqlite::Result<WalletCall> {
    let (
        id,
        account,
        debit_id,
        Name(kind),
        player_id,
        currency,
        amount,
        game,
        round,
        bet,
        Name(state),
        created_at,
        attempts,
        next_attempt_at,
        last_error,
    ) = row.try_into()?;
    Ok(WalletCall {
        id,
        account,
        debit_id,
        kind,
        player_id,
        currency,
        amount,
        game,
        round,
        bet,
        state,
        created_at,
        attempts,
        next_attempt_at,
        last_error,
    })
}

pub fn get_call(db: &Ledger, id: WalletCallId) -> Result<WalletCall> {
    let call = db.query_first(select!("WHERE call.id = ?"), [id], read_call)?;
    call.ok_or_else(|| StorageError::missing(format_args!("wallet call {}", id.0)))
}

pub fn get_call_account(db: &Ledger, id: WalletCallId) -> Result<AccountId> {
    db.query_value("SELECT account FROM wallet_calls WHERE id = ?", [id])
}

pub fn find_call(db: &Ledger, transaction_id: &str) -> Result<Option<WalletCall>> {
    let debit_id = transaction_id.strip_suffix(CLOSING_SUFFIX);
    let sql = match debit_id {
        Some(_) => {
            select!("WHERE debit = (SELECT id FROM wallet_calls WHERE id = ? AND nonce = ?)")
        }
        None => select!("WHERE call.id = ? AND nonce = ?"),
    };
    db.query_first(
        sql,
        debit_id.unwrap_or(transaction_id).split_once('-').unwrap_or_default(),
        read_call,
    )
}

pub fn find_debit_id(db: &Ledger, game: Game, bet: u64) -> Result<Option<WalletCallId>> {
    let sql = "SELECT id FROM wallet_calls WHERE kind = 'debit' AND game = ? AND bet = ?";
    db.query_first(sql, (game, bet), |row| row.get(0))
}

/// The bet's debit, and the call that closes it.
pub fn list_bet_calls(db: &Ledger, game: Game, bet: u64) -> Result<Vec<WalletCall>> {
    let Some(debit) = find_debit_id(db, game, bet)? else { return Ok(Vec::new()) };
    db.query_all(select!("WHERE call.id = ?1 OR debit = ?1 ORDER BY call.id"), [debit], read_call)
}

pub fn list_pending_debits(db: &Ledger) -> Result<Vec<WalletCallId>> {
    db.query_all("SELECT id FROM wallet_calls WHERE state = 'calling'", [], |row| row.get(0))
}

pub fn list_queued_calls(db: &Ledger) -> Result<Vec<(WalletCallId, AccountId)>> {
    let sql = "SELECT id, account FROM wallet_calls WHERE state IN ('queued', 'review') AND +state = 'queued' ORDER BY id";
    db.query_all(sql, [], |row| row.try_into())
}

/// Oldest first. Each filter applies if it is given.
pub fn list_unsettled_calls(
    db: &Ledger,
    (player_id, currency): (Option<&str>, Option<Currency>),
    after: u64,
    limit: usize,
) -> Result<Vec<WalletCall>> {
    let sql = select!(
        "WHERE state IN ('queued', 'review') AND call.id > ? AND player_id = coalesce(?, player_id)
           AND currency = coalesce(?, currency) ORDER BY call.id LIMIT ?"
    );
    db.query_all(sql, (clamp_id(after), player_id, currency, limit), read_call)
}

/// `state` is `Queued` or `Review`.
pub fn count_unsettled_calls(db: &Ledger, state: WalletCallState) -> Result<u64> {
    let sql =
        "SELECT count(*) FROM wallet_calls WHERE state IN ('queued', 'review') AND +state = ?";
    db.query_value(sql, [Name(state)])
}

/// Whether a debit is in flight, or a queued call has had no attempt.
pub fn has_unattempted_calls(db: &Ledger) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM wallet_calls WHERE state = 'calling')
                   OR EXISTS (SELECT 1 FROM wallet_calls WHERE state = 'queued' AND attempts = 0)";
    db.query_value(sql, [])
}
