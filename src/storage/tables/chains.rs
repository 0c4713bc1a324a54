//! The public entries of the chains.

use rusqlite::Row;

use crate::domain::chain::{Chain, ChainId};
use crate::domain::signed::Sealed;
use crate::fair::hash::Hash;
use crate::storage::columns::{read_json, read_optional_json};
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries};

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT commitment, salt, beacon_signature, played, first_round, retirement FROM chains ", $rest)
    };
}

fn read_chain(row: &Row) -> rusqlite::Result<Chain> {
    let Sealed { body: commitment, seal } = read_json(row, 0)?;
    Ok(Chain {
        commitment,
        seal,
        salt: row.get(1)?,
        beacon_signature: row.get(2)?,
        played: row.get(3)?,
        first_round: row.get(4)?,
        retirement: read_optional_json(row, 5)?,
    })
}

/// In the order of play.
pub fn list_chains(db: &Ledger) -> Result<Vec<Chain>> {
    db.query_all(select!("ORDER BY position"), [], read_chain)
}

/// The chain in play, then those queued behind it.
pub fn list_unfinished_chains(db: &Ledger) -> Result<Vec<Chain>> {
    db.query_all(
        select!("WHERE retirement IS NULL AND played < length ORDER BY position"),
        [],
        read_chain,
    )
}

pub fn has_chain(db: &Ledger, id: ChainId) -> Result<bool> {
    db.query_value("SELECT EXISTS (SELECT 1 FROM chains WHERE id = ?)", [id])
}

pub fn get_chain(db: &Ledger, id: ChainId) -> Result<Chain> {
    let chain = db.query_first(select!("WHERE id = ?"), [id], read_chain)?;
    chain.ok_or_else(|| StorageError::missing(format_args!("chain {id}")))
}

/// The newest public hash of the chain.
pub fn get_last_hash(db: &Ledger, id: ChainId) -> Result<Hash> {
    db.query_value("SELECT last_hash FROM chains WHERE id = ?", [id])
}

/// The secret file under which the chain's retirement has caused a hold.
pub fn get_hold_store_id(db: &Ledger, id: ChainId) -> Result<Option<Hash>> {
    db.query_value("SELECT hold_store_id FROM chains WHERE id = ?", [id])
}
