//! Receipt groups: the leaves of up to 64 entries, under one signature.

use crate::fair::hash::Hex;
use crate::fair::merkle::{self, Tree};
use crate::fair::receipt::Receipt;
use crate::fair::signing::KeyedSignature;
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::{Ledger, Queries};

pub fn get_next_group_id(db: &Ledger) -> Result<u64> {
    db.query_value("SELECT coalesce(max(id), 0) + 1 FROM receipt_groups", [])
}

/// The receipt that was issued for `entry` in `group`.
pub fn get_receipt(db: &Ledger, group: u64, entry: String) -> Result<Receipt> {
    let create_error =
        || StorageError::missing(format_args!("the receipt in group {group} for `{entry}`"));
    let sql = "SELECT signer, signature, leaves FROM receipt_groups WHERE id = ?";
    let row = db.query_first(sql, [group], |row| row.try_into())?;
    let (signer, signature, bytes): (_, _, Vec<u8>) = row.ok_or_else(create_error)?;
    let leaves: Vec<_> = bytes.as_chunks().0.iter().map(|&leaf| Hex(leaf)).collect();
    let leaf = merkle::hash_leaf(entry.as_bytes());
    let index = leaves.iter().position(|other| *other == leaf).ok_or_else(create_error)?;
    let (count, seal) = (leaves.len(), KeyedSignature { signer, signature });
    Ok(Receipt { entry, index, count, path: Tree::new(leaves).build_path(index), seal })
}
