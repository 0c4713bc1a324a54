//! Each entry in the cashier's book has a transfer id or a wallet call.

use rusqlite::Connection;

use super::report::IntegrityReport;
use crate::domain::crash::round::RoundStage;
use crate::domain::ledger::EntryKind::{Adjustment, Transfer, Wallet};
use crate::storage::error::Result;
use crate::storage::sql::Queries;

pub(super) fn check_cashier(db: &Connection, report: &mut IntegrityReport) -> Result<()> {
    report.check_query(
        db,
        "entry",
        "it does not match exactly one transfer's id",
        "SELECT id FROM (SELECT id, kind, 1 AS side FROM ledger WHERE kind IN (?, ?)
                         UNION ALL SELECT entry, kind, -1 FROM transfers)
         GROUP BY id, kind HAVING sum(side) != 0",
        &[&Transfer, &Adjustment],
    )?;
    report.check_query(db,
        "account",
        "its wallet entries differ from its calls to the wallet",
        "SELECT account FROM (
             SELECT account, amount FROM ledger WHERE kind = ?
             UNION ALL SELECT account, iif(kind = 'debit', -amount, amount) FROM wallet_calls WHERE bet IS NOT NULL)
         GROUP BY account HAVING sum(amount) != 0",
        &[&Wallet],
    )?;
    report.check_query(db,
        "wallet call",
        "it plays no open bet, and no credit or rollback follows it",
        "SELECT id FROM wallet_calls AS call
         WHERE kind = 'debit' AND state IN ('done', 'undone')
           AND NOT EXISTS (SELECT 1 FROM wallet_calls WHERE debit = call.id)
           AND NOT (state = 'done' AND EXISTS (SELECT 1 FROM rounds WHERE round = call.round AND stage < ?))",
        &[&RoundStage::Closed],
    )?;
    let sql = "SELECT count(*) FROM wallet_calls WHERE state IN ('queued', 'review')";
    match db.query_value::<u64>(sql, [])? {
        0 => {}
        count => report.notes.push(format!("Calls to the wallet that are not settled: {count}.")),
    }
    Ok(())
}
