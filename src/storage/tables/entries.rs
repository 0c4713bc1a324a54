//! Ledger entries, and the ids of transfers.

use crate::domain::ids::{AccountId, OperatorId};
use crate::domain::ledger::{EntryKind, LedgerEntry, Transfer};
use crate::domain::money::Amount;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries, clamp_id};

pub struct EntryRow {
    pub at: u64,
    pub kind: EntryKind,
    pub amount: i64,
    pub balance: Amount,
    pub reference: Option<u64>,
    /// The id of the account's previous entry.
    pub previous: Option<u64>,
}

/// `None` also if the entry belongs to another account.
pub fn find_entry(db: &Ledger, account: AccountId, id: u64) -> Result<Option<EntryRow>> {
    let sql = "SELECT at, kind, amount, balance, reference, previous FROM ledger WHERE id = ? AND account = ?";
    db.query_first(sql, (clamp_id(id), account), |row| {
        let (at, kind, amount, balance, reference, previous) = row.try_into()?;
        Ok(EntryRow { at, kind, amount, balance, reference, previous })
    })
}

/// The account, amount and resulting balance that are stored under the transfer's id.
pub fn find_transfer(
    db: &Ledger,
    operator: OperatorId,
    transfer: &Transfer,
) -> Result<Option<(AccountId, i64, Amount)>> {
    let sql = "SELECT account, amount, balance FROM transfers JOIN ledger ON ledger.id = entry
               WHERE operator = ? AND transfers.kind = ? AND transfers.id = ?";
    db.query_first(sql, (operator, transfer.get_kind(), &transfer.id), |row| row.try_into())
}

/// Visits the id, the entry and its time, oldest first.
pub(in crate::storage) fn visit_unflushed(
    db: &Ledger,
    mut visit: impl FnMut(u64, LedgerEntry, u64) -> Result<()>,
) -> Result<()> {
    let mut statement = db.prepare(
        "SELECT ledger.id, account, currency, kind, amount, ledger.balance, reference, at
         FROM ledger JOIN accounts ON accounts.id = account
         WHERE ledger.id > (SELECT flushed_through FROM state) ORDER BY ledger.id",
    )?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (id, account, currency, kind, amount, balance, reference, at) = row.try_into()?;
        visit(id, LedgerEntry { account, currency, kind, amount, balance, reference }, at)?;
    }
    Ok(())
}
