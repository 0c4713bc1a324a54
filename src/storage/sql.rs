//! Helpers for queries on cached statements.

use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use sha2::{Digest, Sha256};

use super::error::{Result, StorageError};
use crate::fair::hash::{Hash, Hex};

/// A connection to `ledger.sqlite`, for the queries in `tables`.
pub type Ledger = Connection;

/// All queries on the result see one state of the database. Do not keep it long: the WAL cannot
/// be checkpointed past it.
pub fn take_snapshot(db: &Ledger) -> Result<impl std::ops::Deref<Target = Ledger>> {
    Ok(db.unchecked_transaction()?)
}

/// SQLite's integers are signed, and a number from a client may not fit.
pub fn clamp_id(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub trait Queries {
    /// Returns the number of changed rows.
    fn execute_cached(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn query_first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;

    fn query_all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>>;

    /// The first column of a query that always has a row.
    fn query_value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        let value = self.query_first(sql, params, |row| row.get(0))?;
        value.ok_or_else(|| StorageError::missing(format_args!("the row of `{sql}`")))
    }
}

impl Queries for Connection {
    fn execute_cached(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn query_first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn query_all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

/// A hash of all the values that the queries return.
pub fn hash_rows(db: &Connection, queries: &[impl AsRef<str>]) -> Result<Hash> {
    let mut hasher = Sha256::new();
    for sql in queries {
        let mut statement = db.prepare(sql.as_ref())?;
        let column_count = statement.column_count();
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for column in 0..column_count {
                let value = row.get_ref(column)?;
                let (number, bytes) = match value {
                    ValueRef::Null => (0, &[][..]),
                    ValueRef::Integer(number) => (number.cast_unsigned(), &[][..]),
                    ValueRef::Real(number) => (number.to_bits(), &[][..]),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => (bytes.len() as u64, bytes),
                };
                hasher.update([value.data_type() as u8]);
                hasher.update(number.to_le_bytes());
                hasher.update(bytes);
            }
        }
    }
    Ok(Hex(hasher.finalize().into()))
}
