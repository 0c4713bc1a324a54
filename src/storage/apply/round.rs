//! The public record: chains, notices and rounds.

use crate::domain::crash::round::{RoundStage, StoredRound};
use crate::storage::columns::Json;
use crate::storage::error::Result;
use crate::storage::mutation::RoundMutation;
use crate::storage::sql::{Ledger, Queries};

pub fn apply_mutation(db: &Ledger, mutation: &RoundMutation) -> Result<()> {
    match mutation {
        RoundMutation::PublishChain { commitment, salt } => db.execute_cached(
            "INSERT INTO chains (id, commitment, length, salt, last_hash) VALUES (?, ?, ?, ?, ?)",
            (commitment.chain_id, Json(commitment), commitment.length, salt, commitment.terminating_hash),
        ),
        RoundMutation::SetSalt { chain, salt, signature } => {
            db.execute_cached("UPDATE chains SET salt = ?, beacon_signature = ? WHERE id = ?", (salt, signature, chain))
        }
        RoundMutation::RetireChain(retirement) => {
            db.execute_cached("UPDATE chains SET retirement = ? WHERE id = ?", (Json(retirement), retirement.chain_id))
        }
        RoundMutation::SetChainHoldStore { chain, store_id } => {
            db.execute_cached("UPDATE chains SET hold_store_id = ? WHERE id = ?", (store_id, chain))
        }
        RoundMutation::InsertNotice(notice) => {
            db.execute_cached("INSERT INTO notices VALUES (?, ?, ?)", (notice.number, notice.from_round, Json(notice)))
        }
        RoundMutation::SetNextRound(round) => db.execute_cached("UPDATE state SET next_round = ?", [round]),
        RoundMutation::Open(StoredRound { round, chain, index, stage, first_bet, opened_at, .. }) => db.execute_cached(
            "INSERT INTO rounds (round, chain, game, stage, first_bet, opened_at) VALUES (?, ?, ?, ?, ?, ?)",
            (round, chain, index, stage, first_bet, opened_at),
        ),
        RoundMutation::TakeOff { round, started_at } => db.execute_cached(
            "UPDATE rounds SET stage = ?, started_at = ? WHERE round = ?",
            (RoundStage::Flying, started_at, round),
        ),
        RoundMutation::Seal(sealed) => db.execute_cached(
            "INSERT OR REPLACE INTO sealed_round VALUES (1, ?, ?, ?)",
            (sealed.started.round, Json(&sealed.started), sealed.request_key),
        ),
        RoundMutation::SetProgress { round, elapsed_ms } => {
            db.execute_cached("UPDATE rounds SET progress_ms = ? WHERE round = ?", (elapsed_ms, round))
        }
        RoundMutation::Void { round } => {
            db.execute_cached("UPDATE rounds SET stage = ? WHERE round = ?", (RoundStage::Void, round))
        }
        RoundMutation::Close(record) => {
            let sql = "UPDATE rounds SET stage = ?, record = ? WHERE round = ?";
            db.execute_cached(sql, (RoundStage::Closed, Json(record), record.round))?;
            db.execute_cached(
                "UPDATE chains SET played = ?, last_hash = ?, first_round = coalesce(first_round, ?) WHERE id = ?",
                (record.index, record.game_hash, record.round, record.chain_id),
            )
        }
        RoundMutation::InsertBestWin { bet } => db.execute_cached(
            "INSERT INTO best_wins SELECT round, currency, id, multiplier, payout
             FROM bets JOIN settlements ON bet = id WHERE id = ?",
            [bet],
        ),
    }
    .map(drop)
}
