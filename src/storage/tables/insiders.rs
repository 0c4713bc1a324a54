//! The evidence of the insider test, and the columns of bets that the test reads.

use std::ops::Range;

use crate::domain::ids::AccountId;
use crate::domain::insider_evidence::{EvidenceRow, ScanCursor};
use crate::domain::ledger::Game;
use crate::domain::money::Amount;
use crate::domain::seed_pair::selection::Selection;
use crate::storage::columns::{Json, read_json};
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries, clamp_id};

pub struct SeedBetResult {
    pub id: u64,
    pub account: AccountId,
    pub game: Game,
    pub stake: Amount,
    pub payout: Amount,
}

fn read_row(row: &rusqlite::Row) -> rusqlite::Result<EvidenceRow> {
    let (account, game, flagged_at) = row.try_into()?;
    Ok(EvidenceRow { account, game, flagged_at, evidence: read_json(row, 3)? })
}

/// Every account's row includes the bets up to here, and may include later ones.
pub fn get_cursor(db: &Ledger) -> Result<ScanCursor> {
    Ok(db.query_row("SELECT round, seed_bet FROM insider_cursor", [], |row| {
        Ok(ScanCursor { round: row.get(0)?, seed_bet: row.get(1)? })
    })?)
}

pub fn find_evidence(db: &Ledger, account: AccountId, game: Game) -> Result<Option<EvidenceRow>> {
    let sql = "SELECT * FROM insider_evidence WHERE account = ? AND game = ?";
    db.query_first(sql, (account, game), read_row)
}

/// Newest first.
pub fn list_flagged(db: &Ledger, limit: usize) -> Result<Vec<EvidenceRow>> {
    let sql =
        "SELECT * FROM insider_evidence WHERE flagged_at NOT NULL ORDER BY flagged_at DESC LIMIT ?";
    db.query_all(sql, [limit], read_row)
}

/// An account that is flagged in two games counts twice.
pub fn count_flagged(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT count(*) FROM insider_evidence WHERE flagged_at NOT NULL", [])
}

/// In the order of the bets' ids.
pub fn list_bet_accounts(db: &Ledger, ids: Range<u64>) -> Result<Vec<AccountId>> {
    let sql = "SELECT account FROM bets WHERE id >= ? AND id < ? ORDER BY id";
    db.query_all(sql, (clamp_id(ids.start), clamp_id(ids.end)), |row| row.get(0))
}

/// The bets after the id `after`, oldest first.
pub fn list_seed_bet_results(db: &Ledger, after: u64, limit: u64) -> Result<Vec<SeedBetResult>> {
    let sql = "SELECT bet.id, account, selection, stake, payout
               FROM seed_bets AS bet CROSS JOIN seeds ON seeds.id = seed WHERE bet.id > ? ORDER BY bet.id LIMIT ?";
    db.query_all(sql, (after, limit), |row| {
        let (id, account, Json::<Selection>(selection), stake, payout) = row.try_into()?;
        Ok(SeedBetResult { id, account, game: selection.get_game(), stake, payout })
    })
}
