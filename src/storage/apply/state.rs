//! The server's state, the event log and the report sums.

use crate::storage::columns::{Json, Name};
use crate::storage::error::Result;
use crate::storage::mutation::StateMutation;
use crate::storage::sql::{Ledger, Queries};
use crate::storage::tables::statistics;
use crate::storage::write_buffer::WriteBuffer;

pub fn apply_mutation(
    db: &Ledger,
    buffer: &mut WriteBuffer,
    mutation: &StateMutation,
) -> Result<()> {
    match mutation {
        StateMutation::SetMode(mode) => {
            db.execute_cached("UPDATE state SET mode = ?", [Name(mode)])
        }
        StateMutation::SetWalletMode(mode) => {
            db.execute_cached("REPLACE INTO wallet_mode (rowid, mode) VALUES (1, ?)", [Name(mode)])
        }
        StateMutation::SetPause(Some(pause)) => {
            db.execute_cached("REPLACE INTO pause VALUES (1, ?, ?)", (&pause.reason, pause.since))
        }
        StateMutation::SetPause(None) => db.execute_cached("DELETE FROM pause", []),
        StateMutation::SetHold(hold) => {
            db.execute_cached("UPDATE state SET hold = ?", [hold.as_ref().map(Json)])
        }
        StateMutation::SetHeartbeat { at } => {
            db.execute_cached("UPDATE state SET heartbeat_at = ?, confirmed_at = NULL", [at])
        }
        StateMutation::SetLogPosition(position) => {
            db.execute_cached("UPDATE log_position SET position = ?", [Json(position)])
        }
        StateMutation::ConfirmCurrent { at } => {
            db.execute_cached("UPDATE state SET confirmed_at = ?", [at])
        }
        StateMutation::AppendEvent(event) => db.execute_cached(
            "INSERT INTO events (at, actor, kind, detail) VALUES (?, ?, ?, ?)",
            (event.at, Name(event.actor), &event.kind, event.detail.to_string()),
        ),
        StateMutation::AddStatistics { game, currency, at, statistics } => {
            return statistics::add_statistics(db, *game, *currency, *at, **statistics);
        }
        StateMutation::SetCosigner(cosigner) => db.execute_cached(
            "INSERT OR REPLACE INTO cosigner VALUES (1, ?, ?)",
            (&cosigner.url, cosigner.public_key),
        ),
        StateMutation::SetStatisticsRound(round) => {
            db.execute_cached("UPDATE tallied_through SET round = ?", [round])
        }
        StateMutation::SetInsiderCursor(cursor) => db.execute_cached(
            "UPDATE insider_cursor SET round = ?, seed_bet = ?",
            (cursor.round, cursor.seed_bet),
        ),
        StateMutation::FlushWriteBuffer => return buffer.flush_all(db),
    }
    .map(drop)
}
