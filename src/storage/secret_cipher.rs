//! Encryption of the secret file's columns, and changing their key.
//!
//! Like a migration, a key change alters how values are stored and not what they are, so it is no mutation.

use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use super::encryption::EncryptionKey;
use super::error::{Result, StorageError};
use super::sql::Queries;
use crate::fair::hash::Hash;

pub(super) struct SecretColumn {
    table: &'static str,
    name: &'static str,
    /// An SQL expression for the bytes that bind a value to its row.
    row_context: &'static str,
}

impl SecretColumn {
    pub const SIGNING_KEY: Self = Self { table: "keys", name: "seed", row_context: "x''" };
    pub const SEED_KEY: Self = Self { table: "seed_key", name: "key", row_context: "x''" };
    pub const CHECKPOINTS: Self =
        Self { table: "checkpoints", name: "hashes", row_context: "chain" };
    const ALL: [Self; 3] = [Self::SIGNING_KEY, Self::SEED_KEY, Self::CHECKPOINTS];

    fn build_context(&self, row_context: &[u8]) -> Vec<u8> {
        [format!("{}.{}:", self.table, self.name).as_bytes(), row_context].concat()
    }
}

/// The key of one file. Without a key, values are stored as they are.
pub(super) struct SecretCipher(Option<EncryptionKey>);

impl SecretCipher {
    /// Fails if the file at `path` has secrets that `key` cannot decrypt.
    pub fn select(db: &Connection, path: &Path, key: Option<&EncryptionKey>) -> Result<Self> {
        match (get_fingerprint(db)?, key) {
            (None, _) => Ok(Self(None)),
            (Some(stored), Some(key)) if stored == key.fingerprint() => Ok(Self(Some(key.clone()))),
            // A first start with a mistaken key must not lock the right one out.
            _ if !has_secrets(db)? => Ok(Self(None)),
            (_, None) => Err(StorageError::KeyMissing(path.into())),
            (_, Some(_)) => Err(StorageError::WrongKey(path.into())),
        }
    }

    /// Equal arguments give equal bytes, so the tables of all nodes are identical.
    pub fn encrypt(&self, column: &SecretColumn, row_context: &[u8], value: &[u8]) -> Vec<u8> {
        match &self.0 {
            Some(key) => key.encrypt_deterministically(&column.build_context(row_context), value),
            None => value.into(),
        }
    }

    /// `None` if `stored` is corrupt.
    pub fn decrypt(
        &self,
        column: &SecretColumn,
        row_context: &[u8],
        stored: Vec<u8>,
    ) -> Option<Vec<u8>> {
        match &self.0 {
            Some(key) => key.decrypt(&column.build_context(row_context), &stored),
            None => Some(stored),
        }
    }

    /// Rewrites every secret under `new_key` in one transaction, unless the file already has that
    /// key. Then erases the old values, also those that an interrupted change left.
    pub fn change_key(
        &mut self,
        db: &mut Connection,
        new_key: Option<&EncryptionKey>,
    ) -> Result<()> {
        let fingerprint = new_key.map(EncryptionKey::fingerprint);
        if get_fingerprint(db)? != fingerprint {
            let new_cipher = Self(new_key.cloned());
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for column in &SecretColumn::ALL {
                self.convert_column(&transaction, column, &new_cipher)?;
            }
            let sql = "UPDATE encryption SET fingerprint = ?, needs_scrub = needs_scrub OR ?";
            transaction.execute(sql, (fingerprint, has_secrets(&transaction)?))?;
            transaction.commit()?;
            *self = new_cipher;
        }
        if db.query_value("SELECT needs_scrub FROM encryption", [])? {
            scrub_file(db)?;
        }
        Ok(())
    }

    fn convert_column(&self, db: &Connection, column: &SecretColumn, to: &Self) -> Result<()> {
        let SecretColumn { table, name, row_context } = column;
        let sql = format!("SELECT rowid, {row_context}, {name} FROM {table} WHERE {name} NOT NULL");
        let rows: Vec<(i64, Vec<u8>, Vec<u8>)> = db.query_all(&sql, [], |row| row.try_into())?;
        for (row_id, row_context, stored) in rows {
            let value = self.decrypt(column, &row_context, stored).ok_or_else(|| {
                StorageError::Inconsistent(format!("{table}.{name} of row {row_id} is corrupt"))
            })?;
            let sql = format!("UPDATE {table} SET {name} = ? WHERE rowid = ?");
            db.execute(&sql, (to.encrypt(column, &row_context, &value), row_id))?;
        }
        Ok(())
    }
}

fn get_fingerprint(db: &Connection) -> Result<Option<Hash>> {
    db.query_value("SELECT fingerprint FROM encryption", [])
}

fn has_secrets(db: &Connection) -> Result<bool> {
    let conditions = SecretColumn::ALL.map(|SecretColumn { table, name, .. }| {
        format!("EXISTS (SELECT 1 FROM {table} WHERE {name} NOT NULL)")
    });
    db.query_value(&format!("SELECT {}", conditions.join(" OR ")), [])
}

/// `VACUUM` rebuilds every page in place, so the file keeps its identity.
fn scrub_file(db: &Connection) -> Result<()> {
    db.execute_batch("PRAGMA temp_store = MEMORY; VACUUM")?;
    let is_blocked: bool = db.query_value("PRAGMA wal_checkpoint(TRUNCATE)", [])?;
    if is_blocked {
        return Err(StorageError::ScrubBlocked);
    }
    db.execute_cached("UPDATE encryption SET needs_scrub = 0", []).map(drop)
}
