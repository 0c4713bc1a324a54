//! The server's co-signer, and the last round that was sealed for it.

use crate::domain::chain::ChainCosigner;
use crate::domain::crash::round::SealedRound;
use crate::storage::columns::read_json;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries};

/// `None` until the co-signer at `url` has reported its key.
pub fn find_cosigner(db: &Ledger, url: &str) -> Result<Option<ChainCosigner>> {
    db.query_first("SELECT public_key, url FROM cosigner WHERE url = ?", [url], |row| {
        Ok(ChainCosigner { public_key: row.get(0)?, url: row.get(1)? })
    })
}

pub fn find_sealed_round(db: &Ledger, round: u64) -> Result<Option<SealedRound>> {
    let sql = "SELECT started, request_key FROM sealed_round WHERE round = ?";
    db.query_first(sql, [round], |row| {
        Ok(SealedRound { started: read_json(row, 0)?, request_key: row.get(1)? })
    })
}
