//! The signed announcements of rules and keys.

use std::collections::BTreeMap;

use crate::domain::money::Currency;
use crate::domain::record::Notice;
use crate::domain::signed::Sealed;
use crate::storage::columns::read_json;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries};

pub fn list_notices(db: &Ledger) -> Result<Vec<Sealed<Notice>>> {
    db.query_all("SELECT notice FROM notices ORDER BY number", [], |row| read_json(row, 0))
}

/// Of every currency that was ever offered.
pub fn list_decimals(db: &Ledger) -> Result<BTreeMap<Currency, u8>> {
    let notices = list_notices(db)?;
    let currencies = notices.iter().flat_map(|notice| &notice.rules.currencies);
    Ok(currencies.map(|(&currency, limits)| (currency, limits.decimals)).collect())
}

pub fn find_newest_notice(db: &Ledger) -> Result<Option<Notice>> {
    db.query_first("SELECT notice FROM notices ORDER BY number DESC LIMIT 1", [], |row| {
        read_json(row, 0)
    })
}

/// The notice that applies to `round`.
pub fn get_notice(db: &Ledger, round: u64) -> Result<Notice> {
    let sql = "SELECT notice FROM notices WHERE from_round <= ? ORDER BY number DESC LIMIT 1";
    let notice = db.query_first(sql, [round], |row| read_json(row, 0))?;
    notice.ok_or_else(|| StorageError::missing(format_args!("the notice for round {round}")))
}
