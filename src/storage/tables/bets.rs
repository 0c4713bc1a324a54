//! Crash bets with their settlements, and rejected requests.

use std::ops::Range;

use rusqlite::Row;

use crate::domain::crash::bet::{Bet, BetFields};
use crate::domain::crash::player_bet::{PlayerBet, StoredResponse};
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::ids::AccountId;
use crate::domain::money::Amount;
use crate::storage::columns::Name;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries, clamp_id};

macro_rules! select {
    (public $rest:literal) => { select!("", $rest) };
    (private $rest:literal) => {
        select!(", round, account, slot, funding, bets.request, bets.balance, settlements.request, settlements.balance", $rest)
    };
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT id, currency, bets.stake, target, reason, cashout_ms, multiplier, coalesce(payout, 0)", $columns,
            " FROM bets LEFT JOIN settlements ON bet = id AND sequence = 0 ", $rest
        )
    };
}

fn read_bet(row: &Row) -> rusqlite::Result<Bet> {
    let (bet_id, currency, stake, auto_cashout, by, cashout_ms, multiplier, payout) =
        row.try_into()?;
    let cancelled = matches!((by, cashout_ms), (Some(_), None));
    let fields = BetFields {
        bet_id,
        currency,
        stake,
        auto_cashout,
        cancelled,
        by,
        cashout_ms,
        multiplier,
        payout,
    };
    Bet::try_from(fields).map_err(|cause| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Integer, cause.into())
    })
}

fn read_player_bet(row: &Row) -> rusqlite::Result<PlayerBet> {
    let (request, balance): (_, Option<Amount>) = (row.get(14)?, row.get(15)?);
    Ok(PlayerBet {
        bet: read_bet(row)?,
        round: row.get(8)?,
        account: row.get(9)?,
        slot: row.get(10)?,
        funding: row.get(11)?,
        placed: StoredResponse { request: row.get(12)?, balance: row.get(13)? },
        settled: balance.map(|balance| StoredResponse { request, balance }),
    })
}

fn clamp_range(ids: Range<u64>) -> (i64, i64) {
    (clamp_id(ids.start), clamp_id(ids.end))
}

pub fn get_next_bet_id(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT coalesce(max(id), 0) + 1 FROM bets", [])
}

pub fn find_player_bet(db: &Ledger, id: u64) -> Result<Option<PlayerBet>> {
    db.query_first(select!(private "WHERE id = ?"), [clamp_id(id)], read_player_bet)
}

pub fn get_player_bet(db: &Ledger, id: u64) -> Result<PlayerBet> {
    find_player_bet(db, id)?.ok_or_else(|| StorageError::missing(format_args!("bet {id}")))
}

pub fn list_player_bets(db: &Ledger, ids: Range<u64>) -> Result<Vec<PlayerBet>> {
    db.query_all(
        select!(private "WHERE id >= ? AND id < ? ORDER BY id"),
        clamp_range(ids),
        read_player_bet,
    )
}

/// Scans `ids`: bets have no index by account.
pub fn list_account_bets(
    db: &Ledger,
    account: AccountId,
    ids: Range<u64>,
) -> Result<Vec<PlayerBet>> {
    let (start, end) = clamp_range(ids);
    db.query_all(
        select!(private "WHERE id >= ? AND id < ? AND account = ?"),
        (start, end, account),
        read_player_bet,
    )
}

pub fn list_bets(db: &Ledger, ids: Range<u64>) -> Result<Vec<Bet>> {
    db.query_all(select!(public "WHERE id >= ? AND id < ? ORDER BY id"), clamp_range(ids), read_bet)
}

/// When a bet's placement and its settlement were stored, and the groups of their receipts.
pub struct BetMetadata {
    pub placed_at: u64,
    pub placed_receipt_group: Option<u64>,
    pub settled_at: Option<u64>,
    pub settled_receipt_group: Option<u64>,
}

pub fn get_bet_metadata(db: &Ledger, id: u64) -> Result<BetMetadata> {
    let sql = "SELECT placed_at, bets.receipt_group, settled_at, settlements.receipt_group
               FROM bets LEFT JOIN settlements ON bet = id AND sequence = 0 WHERE id = ?";
    let row = db.query_first(sql, [id], |row| row.try_into())?;
    let (placed_at, placed_receipt_group, settled_at, settled_receipt_group) =
        row.ok_or_else(|| StorageError::missing(format_args!("bet {id}")))?;
    Ok(BetMetadata { placed_at, placed_receipt_group, settled_at, settled_receipt_group })
}

/// Oldest first, each with the group of its receipt.
pub fn list_rejected_requests(db: &Ledger, bet: u64) -> Result<Vec<(RejectedRequest, u64)>> {
    let sql = "SELECT action, code, request, at, receipt_group FROM rejected_requests WHERE bet = ? ORDER BY receipt_group, at";
    db.query_all(sql, [bet], |row| {
        let (Name(action), Name(code), request, at, receipt_group) = row.try_into()?;
        Ok((RejectedRequest { action, code, request, at }, receipt_group))
    })
}
