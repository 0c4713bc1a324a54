//! The calls to a seamless wallet.

use crate::domain::funding::Debit;
use crate::domain::ids::WalletCallId;
use crate::storage::columns::Name;
use crate::storage::error::{Result, StorageError};
use crate::storage::mutation::WalletMutation;
use crate::storage::sql::{Ledger, Queries};

pub fn apply_mutation(db: &Ledger, mutation: &WalletMutation) -> Result<()> {
    match mutation {
        WalletMutation::InsertDebit {
            debit: Debit { account, amount, game, round },
            nonce,
            at,
        } => {
            let sql = "INSERT INTO wallet_calls (nonce, kind, state, account, amount, game, round, created_at)
                       VALUES (?, 'debit', 'calling', ?, ?, ?, ?, ?)";
            db.execute_cached(sql, (nonce.to_string(), account, amount, game, round, at)).map(drop)
        }
        WalletMutation::FinishDebit { debit, bet } => {
            let sql = "UPDATE wallet_calls SET state = iif(?1 IS NULL, 'undone', 'done'), bet = ?1
                       WHERE id = ?2 AND state = 'calling'";
            require_pending_debit(*debit, db.execute_cached(sql, (bet, debit))?)
        }
        WalletMutation::DeleteDebit(debit) => {
            let sql = "DELETE FROM wallet_calls WHERE id = ? AND state = 'calling'";
            require_pending_debit(*debit, db.execute_cached(sql, [debit])?)
        }
        WalletMutation::QueueClosingCall { debit, kind, amount, at } => {
            let sql = "INSERT INTO wallet_calls (kind, state, account, amount, game, round, bet, debit, created_at, next_at)
                       SELECT ?1, 'queued', account, coalesce(?2, amount), game, round, bet, id, ?3, ?3
                       FROM wallet_calls WHERE id = ?4";
            db.execute_cached(sql, (Name(kind), amount, at, debit)).map(drop)
        }
        WalletMutation::UpdateCall { call, state, attempts, next_attempt_at, last_error } => {
            let sql = "UPDATE wallet_calls SET state = ?, attempts = ?, next_at = ?, last_error = ? WHERE id = ?";
            db.execute_cached(sql, (Name(state), attempts, next_attempt_at, last_error, call))
                .map(drop)
        }
    }
}

fn require_pending_debit(WalletCallId(id): WalletCallId, row_count: usize) -> Result<()> {
    let create_error =
        || StorageError::Inconsistent(format!("debit {id} is missing or already finished"));
    (row_count == 1).then_some(()).ok_or_else(create_error)
}
