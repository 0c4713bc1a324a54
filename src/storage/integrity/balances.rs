//! Replays the entries against the balances and the books.

use std::collections::BTreeMap;

use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::report::IntegrityReport;
use crate::domain::ledger::{Book, EntryKind};
use crate::domain::money::Currency;
use crate::storage::error::Result;
use crate::storage::sql::Queries;

/// Bounds memory: each further million accounts take another pass over the entries.
const ACCOUNTS_PER_PASS: usize = 1_000_000;

/// What an entry of some kind must look like.
pub(super) struct EntryRole {
    /// Whether the player gains or pays. `None` for a kind that goes both ways.
    credit: Option<bool>,
    /// Whether `reference` is a row of `bets`.
    pub of_crash_bet: bool,
}

pub(super) fn get_role(kind: EntryKind) -> EntryRole {
    match kind {
        EntryKind::Grant | EntryKind::SeedPayout => {
            EntryRole { credit: Some(true), of_crash_bet: false }
        }
        EntryKind::Transfer | EntryKind::Adjustment | EntryKind::Wallet => {
            EntryRole { credit: None, of_crash_bet: false }
        }
        EntryKind::SeedStake => EntryRole { credit: Some(false), of_crash_bet: false },
        EntryKind::Stake => EntryRole { credit: Some(false), of_crash_bet: true },
        EntryKind::Refund | EntryKind::Payout => {
            EntryRole { credit: Some(true), of_crash_bet: true }
        }
    }
}

/// A balance, and the entry that left it.
type Head = (i64, Option<i64>);

struct ReplayedAccount {
    currency: Currency,
    stored: Head,
    /// As of the last entry that the tables include.
    flushed: Head,
    latest: Head,
}

type Books = BTreeMap<(Currency, Book), i128>;

pub(super) fn check_balances(db: &Connection, report: &mut IntegrityReport) -> Result<()> {
    let flushed_through: i64 = db.query_value("SELECT flushed_through FROM state", [])?;
    let mut books = Books::new();
    let mut after = i64::MIN;
    while let Some(last) = replay_accounts(db, after, flushed_through, &mut books, report)? {
        after = last;
    }
    let count: u64 = db.query_value("SELECT count(*) FROM ledger", [])?;
    let newest: u64 = db.query_value("SELECT coalesce(max(id), 0) FROM ledger", [])?;
    report.check_conditions(
        "table",
        "ledger",
        [
            (count == report.entries, "some entries belong to no account"),
            (count == newest, "the entries' numbers have gaps"),
            (flushed_through <= newest.cast_signed(), "the balances include entries that are gone"),
        ],
    );
    let stored: Vec<(Currency, Book, i64)> =
        db.query_all("SELECT currency, book, balance FROM books", [], |row| row.try_into())?;
    for (currency, book, balance) in stored {
        *books.entry((currency, book)).or_default() -= i128::from(balance);
    }
    for ((currency, book), difference) in
        books.into_iter().filter(|&(_, difference)| difference != 0)
    {
        let reason = format_args!("its balance differs from its entries by {}", -difference);
        report.add_violation(format_args!("book {book:?} of {currency}"), reason);
    }
    Ok(())
}

/// One pass. Returns the last account that it covered.
fn replay_accounts(
    db: &Connection,
    after: i64,
    flushed_through: i64,
    books: &mut Books,
    report: &mut IntegrityReport,
) -> Result<Option<i64>> {
    let sql =
        "SELECT id, currency, balance, last_entry FROM accounts WHERE id > ? ORDER BY id LIMIT ?";
    let mut accounts = db.query_all(sql, (after, ACCOUNTS_PER_PASS), |row| {
        let (id, currency, balance, last_entry): (i64, _, _, _) = row.try_into()?;
        let (stored, empty) = ((balance, last_entry), (0, None));
        Ok((id, ReplayedAccount { currency, stored, flushed: empty, latest: empty }))
    })?;
    let Some(&(last, _)) = accounts.last() else { return Ok(None) };
    let indexes: FxHashMap<i64, usize> = accounts.iter().map(|(id, _)| *id).zip(0..).collect();

    let mut entries = db.prepare(
        "SELECT id, account, kind, book, amount, balance, previous FROM ledger NOT INDEXED
         WHERE account > ? AND account <= ? ORDER BY id",
    )?;
    let mut rows = entries.query((after, last))?;
    while let Some(row) = rows.next()? {
        let (id, owner, kind, book, amount, balance, previous): (
            i64,
            i64,
            EntryKind,
            Book,
            i64,
            i64,
            Option<i64>,
        ) = row.try_into()?;
        let Some(&index) = indexes.get(&owner) else { continue };
        let account = &mut accounts[index].1;
        let (before, last_entry) = account.latest;
        report.check_conditions(
            "entry",
            id,
            [
                (previous == last_entry, "it does not follow the account's previous entry"),
                (
                    before.checked_add(amount) == Some(balance),
                    "its balance is not the previous one plus its amount",
                ),
                (balance >= 0, "its balance is negative"),
                (book == kind.get_book(), "it is in the wrong book for its kind"),
                (
                    amount == 0
                        || get_role(kind).credit.is_none_or(|credit| credit == (amount > 0)),
                    "its amount has the wrong sign for its kind",
                ),
            ],
        );
        account.latest = (balance, Some(id));
        if id <= flushed_through {
            account.flushed = account.latest;
            *books.entry((account.currency, book)).or_default() -= i128::from(amount);
        }
        report.entries += 1;
    }
    for (id, ReplayedAccount { stored, flushed, .. }) in &accounts {
        if stored.0 != flushed.0 {
            let reason =
                format_args!("its balance is {}, but its entries give {}", stored.0, flushed.0);
            report.add_violation(format_args!("account {id}"), reason);
        }
        report.check_conditions(
            "account",
            id,
            [(stored.1 == flushed.1, "it names the wrong last entry")],
        );
    }
    report.accounts += accounts.len() as u64;
    Ok(Some(last))
}
