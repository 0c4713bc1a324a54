//! Accounts, their entries, tokens and protection.

use crate::storage::columns::{ExactJson, Json};
use crate::storage::error::Result;
use crate::storage::mutation::{AccountMutation, NewToken};
use crate::storage::sql::{Ledger, Queries};
use crate::storage::write_buffer::WriteBuffer;

pub fn apply_mutation(
    db: &Ledger,
    buffer: &mut WriteBuffer,
    mutation: &AccountMutation,
) -> Result<()> {
    match mutation {
        AccountMutation::Create { player, currency, at } => db.execute_cached(
            "INSERT INTO accounts (operator, player_id, currency, created_at) VALUES (?, ?, ?, ?)",
            (player.operator, &player.id, currency, at),
        ),
        AccountMutation::Rename { account, name } => {
            db.execute_cached("UPDATE accounts SET name = ? WHERE id = ?", (name, account))
        }
        AccountMutation::SetRefillTime { account, at } => {
            db.execute_cached("UPDATE accounts SET refilled_at = ? WHERE id = ?", (at, account))
        }
        AccountMutation::AppendEntry { entry, at } => return buffer.append_entry(db, entry, *at),
        AccountMutation::InsertTransfer { operator, kind, id, account } => {
            let entry = buffer.get_head(*account).get_last_entry(db, *account)?;
            db.execute_cached("INSERT INTO transfers VALUES (?, ?, ?, ?)", (operator, kind, id, entry))
        }
        AccountMutation::SetInsiderEvidence(row) => db.execute_cached(
            "REPLACE INTO insider_evidence VALUES (?, ?, ?, ?)",
            (row.account, row.game, row.flagged_at, ExactJson(&row.evidence)),
        ),
        AccountMutation::InsertToken(token) => {
            let NewToken { hash, account, session_epoch, expires_at, launch } = **token;
            let (first_used_at, salt) = launch.unzip();
            db.execute_cached(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)",
                (hash, account, expires_at, launch.is_some(), session_epoch, first_used_at, salt),
            )
        }
        AccountMutation::RenewToken { hash, expires_at } => {
            db.execute_cached("UPDATE tokens SET expires_at = ? WHERE hash = ?", (expires_at, hash))
        }
        AccountMutation::DeleteTokens(hashes) => {
            hashes.iter().map(|hash| db.execute_cached("DELETE FROM tokens WHERE hash = ?", [hash])).sum()
        }
        AccountMutation::RevokeTokens { player: Some(player), at } => {
            let sql = "UPDATE accounts SET session_epoch = session_epoch + 1 WHERE operator = ? AND player_id = ?";
            db.execute_cached(sql, (player.operator, &player.id))?;
            db.execute_cached("REPLACE INTO revocations VALUES (?, ?, ?)", (player.operator, &player.id, at))
        }
        AccountMutation::RevokeTokens { player: None, at } => {
            db.execute_cached("UPDATE accounts SET session_epoch = session_epoch + 1", [])?;
            db.execute_cached("UPDATE state SET sessions_ended_at = ?", [at])
        }
        AccountMutation::SetRestrictions { player, restrictions } => db.execute_cached(
            "REPLACE INTO restrictions VALUES (?, ?, ?)",
            (player.operator, &player.id, Json(restrictions)),
        ),
        AccountMutation::SetLimits { player, currency, limits } => db.execute_cached(
            "REPLACE INTO limits VALUES (?, ?, ?, ?)",
            (player.operator, &player.id, currency, Json(limits)),
        ),
        AccountMutation::SetDailyCount { player, counter, day, count } => db.execute_cached(
            "REPLACE INTO daily_counters VALUES (?, ?, ?, ?, ?)",
            (player.operator, &player.id, counter, day, count),
        ),
    }
    .map(drop)
}
