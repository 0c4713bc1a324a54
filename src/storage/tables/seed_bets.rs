//! The bets of seed-pair games, and the ids of their requests.

use rusqlite::Row;

use super::seeds::SeedPosition;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::seed_pair::bet::{Draw, SeedBet};
use crate::fair::hash::sha256;
use crate::fair::signing::KeyedSignature;
use crate::storage::columns::Json;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries, clamp_id};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT bet.id, account, currency, funding, request, stake, selection, payout, bet.balance,
                    seed, commitment, client_seed, nonce, outcome, at, signer, signature, receipt_group, previous
             FROM seed_bets AS bet CROSS JOIN seeds ON seeds.id = seed CROSS JOIN accounts ON accounts.id = account ",
            $rest
        )
    };
}

pub struct StoredSeedBet {
    pub bet: SeedBet,
    /// Of its GFS/1.0 record.
    pub seal: KeyedSignature,
    pub receipt_group: Option<u64>,
    /// The id of the seed's previous bet.
    pub previous: Option<u64>,
}

/// What a request id was used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestResult {
    Bet(u64),
    Seed(u64),
}

fn read_bet(row: &Row) -> rusqlite::Result<StoredSeedBet> {
    let (id, account, currency, funding, request, stake, Json(selection), payout, balance) =
        row.try_into()?;
    let draw = Draw {
        seed: row.get(9)?,
        commitment: row.get(10)?,
        client_seed: row.get(11)?,
        nonce: row.get(12)?,
        outcome: row.get::<_, Json<_>>(13)?.0,
        at: row.get(14)?,
    };
    Ok(StoredSeedBet {
        bet: SeedBet {
            id,
            account,
            currency,
            funding,
            request,
            stake,
            selection,
            payout,
            balance,
            draw,
        },
        seal: KeyedSignature { signer: row.get(15)?, signature: row.get(16)? },
        receipt_group: row.get(17)?,
        previous: row.get(18)?,
    })
}

pub fn get_next_bet_id(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT coalesce(max(id), 0) + 1 FROM seed_bets", [])
}

pub fn find_bet(db: &Ledger, id: u64) -> Result<Option<StoredSeedBet>> {
    db.query_first(select!("WHERE bet.id = ?"), [clamp_id(id)], read_bet)
}

pub fn get_bet(db: &Ledger, id: u64) -> Result<StoredSeedBet> {
    find_bet(db, id)?.ok_or_else(|| StorageError::missing(format_args!("seed bet {id}")))
}

/// The ids of a seed's bets, from nonce 0.
pub fn list_bet_ids(db: &Ledger, position: SeedPosition) -> Result<Vec<u64>> {
    let sql = "WITH RECURSIVE list(id) AS (SELECT ? UNION ALL SELECT previous FROM seed_bets JOIN list USING (id) LIMIT ?)
               SELECT id FROM list ORDER BY id";
    db.query_all(sql, (position.last_bet, position.bet_count), |row| row.get(0))
}

/// Visits the bets after `id`, oldest first.
pub(in crate::storage) fn visit_after(
    db: &Ledger,
    id: u64,
    mut visit: impl FnMut(StoredSeedBet) -> Result<()>,
) -> Result<()> {
    let mut statement = db.prepare(select!("WHERE bet.id > ? ORDER BY bet.id"))?;
    statement.query_map([id], read_bet)?.try_for_each(|stored| visit(stored?))
}

/// The last bet that the seeds, the request ids and the statistics include.
pub(in crate::storage) fn get_flushed_through(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT bet FROM seed_bets_flushed_through", [])
}

/// Two ids of one account with the same digest count as one, so the second is rejected.
pub(in crate::storage) fn digest_request(id: &RequestId) -> i64 {
    i64::from_be_bytes(sha256(id.as_str().as_bytes()).0.as_chunks().0[0])
}

pub(in crate::storage) fn find_flushed_request(
    db: &Ledger,
    account: AccountId,
    id: &RequestId,
) -> Result<Option<RequestResult>> {
    let sql = "SELECT bet, seed FROM seed_requests WHERE account = ? AND digest = ?";
    let row: Option<(Option<u64>, Option<u64>)> =
        db.query_first(sql, (account, digest_request(id)), |row| row.try_into())?;
    Ok(row.and_then(|(bet, seed)| bet.map(RequestResult::Bet).or(seed.map(RequestResult::Seed))))
}
