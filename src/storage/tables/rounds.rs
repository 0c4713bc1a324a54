//! Rounds and their records.

use std::ops::Range;

use rusqlite::Row;
use serde_json::value::RawValue;

use crate::domain::crash::round::{RoundMark, RoundStage, StoredRound};
use crate::domain::crash::table::TableRow;
use crate::domain::money::Currency;
use crate::domain::record::Record;
use crate::domain::signed::Sealed;
use crate::storage::columns::read_json;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries, clamp_id};

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT round, chain, game, stage, first_bet, opened_at, started_at, progress_ms FROM rounds ", $rest)
    };
}

fn read_round(row: &Row) -> rusqlite::Result<StoredRound> {
    let (round, chain, index, stage, first_bet, opened_at, started_at, progress_ms) =
        row.try_into()?;
    Ok(StoredRound { round, chain, index, stage, first_bet, opened_at, started_at, progress_ms })
}

pub fn find_round(db: &Ledger, round: u64) -> Result<Option<StoredRound>> {
    db.query_first(select!("WHERE round = ?"), [clamp_id(round)], read_round)
}

pub fn find_last_round(db: &Ledger) -> Result<Option<StoredRound>> {
    db.query_first(select!("ORDER BY round DESC LIMIT 1"), [], read_round)
}

pub fn find_open_round(db: &Ledger) -> Result<Option<StoredRound>> {
    Ok(find_last_round(db)?.filter(|last| last.stage.is_open()))
}

pub fn find_round_after(db: &Ledger, round: u64) -> Result<Option<StoredRound>> {
    db.query_first(select!("WHERE round > ? ORDER BY round LIMIT 1"), [round], read_round)
}

/// How far the ledger accounts for rounds. Skipped round numbers count as complete.
pub fn get_round_mark(db: &Ledger) -> Result<RoundMark> {
    let round = db.query_value("SELECT next_round - 1 FROM state", [])?;
    let last = find_last_round(db)?.filter(|last| last.round == round);
    Ok(RoundMark { round, stage: last.map_or(RoundStage::Void, |last| last.stage) })
}

/// A round's stage, and the range of its bet ids.
pub fn find_bet_ids(db: &Ledger, round: u64) -> Result<Option<(RoundStage, Range<u64>)>> {
    let sql = "SELECT stage, first_bet,
                      coalesce((SELECT first_bet FROM rounds WHERE round > ?1 ORDER BY round LIMIT 1),
                               (SELECT max(id) + 1 FROM bets), first_bet)
               FROM rounds WHERE round = ?1";
    db.query_first(sql, [clamp_id(round)], |row| Ok((row.get(0)?, row.get(1)?..row.get(2)?)))
}

/// A record as the canonical JSON that was stored.
pub struct RecordText {
    pub round: u64,
    pub json: Box<RawValue>,
}

fn read_record(row: &Row) -> rusqlite::Result<RecordText> {
    Ok(RecordText { round: row.get(0)?, json: read_json(row, 1)? })
}

pub fn find_record(db: &Ledger, round: u64) -> Result<Option<RecordText>> {
    let sql = "SELECT round, record FROM rounds WHERE round = ? AND record NOT NULL";
    db.query_first(sql, [clamp_id(round)], read_record)
}

pub fn find_sealed_record(db: &Ledger, round: u64) -> Result<Option<Sealed<Record>>> {
    let sql = "SELECT record FROM rounds WHERE round = ? AND record NOT NULL";
    db.query_first(sql, [clamp_id(round)], |row| read_json(row, 0))
}

/// The first record after `round`, with the id of its first bet.
pub fn find_closed_round_after(db: &Ledger, round: u64) -> Result<Option<(Record, u64)>> {
    let sql = "SELECT record, first_bet FROM rounds WHERE round > ? AND record NOT NULL ORDER BY round LIMIT 1";
    db.query_first(sql, [round], |row| Ok((read_json(row, 0)?, row.get(1)?)))
}

/// Oldest first.
pub fn list_records_after(db: &Ledger, round: u64, limit: usize) -> Result<Vec<RecordText>> {
    let sql = "SELECT round, record FROM rounds WHERE round > ? AND record NOT NULL ORDER BY round LIMIT ?";
    db.query_all(sql, (clamp_id(round), limit), read_record)
}

/// Newest first.
pub fn list_newest_records(db: &Ledger, limit: usize) -> Result<Vec<RecordText>> {
    let sql = "SELECT round, record FROM rounds WHERE record NOT NULL ORDER BY round DESC LIMIT ?";
    db.query_all(sql, [limit], read_record)
}

/// The best wins of the last `round_count` rounds, each with its round: those in `currency` by
/// payout or, without one, all by multiplier.
pub fn list_top_wins(
    db: &Ledger,
    currency: Option<Currency>,
    round_count: u64,
    limit: usize,
) -> Result<Vec<(u64, TableRow)>> {
    let sql = "WITH top AS (
                   SELECT *, iif(?1 IS NULL, multiplier, payout) AS rank FROM best_wins
                   WHERE round > (SELECT max(round) FROM best_wins) - ?2 AND currency = coalesce(?1, currency)
                   ORDER BY rank DESC, round LIMIT ?3)
               SELECT top.round, name, top.currency, stake, multiplier, payout
               FROM top CROSS JOIN bets ON bets.id = bet CROSS JOIN accounts ON accounts.id = account
               ORDER BY rank DESC, top.round";
    db.query_all(sql, (currency, round_count, limit), |row| {
        let (round, name, currency, stake, multiplier, payout) = row.try_into()?;
        Ok((round, TableRow { name, currency, stake, multiplier, payout }))
    })
}
