//! `cosigner.sqlite`: the keys and the log of a co-signer. A game server has no such file.

use std::path::PathBuf;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::columns::{Json, read_json};
use super::data_directory::DataDirectory;
use super::error::{Result, StorageError};
use super::schema::COSIGNER;
use super::sql::{Queries, clamp_id};
use crate::domain::chain::ChainId;
use crate::fair::hash::Hash;

/// A game, and a kind of log entry about it.
#[derive(Clone, Copy)]
pub struct EntryKey {
    pub chain: ChainId,
    pub index: u32,
    pub kind: &'static str,
}

pub struct CosignerStore(Connection);

fn get_path(directory: &DataDirectory) -> PathBuf {
    directory.path().join("cosigner.sqlite")
}

impl CosignerStore {
    /// The caller must hold the directory's lock.
    pub fn open_for_writing(directory: &DataDirectory) -> Result<Self> {
        let db = COSIGNER.open_for_writing(&get_path(directory))?;
        db.pragma_update(None, "wal_autocheckpoint", 1000)?;
        Ok(Self(db))
    }

    pub fn open_for_reading(directory: &DataDirectory) -> Result<Self> {
        let db = COSIGNER.open_for_reading(&get_path(directory))?;
        db.map(Self).ok_or_else(|| StorageError::missing("cosigner.sqlite"))
    }

    /// Returns the seeds of the BLS key and of the log key. The first call stores `new_seeds`.
    pub fn get_or_insert_seeds(&self, new_seeds: (Hash, Hash)) -> Result<(Hash, Hash)> {
        self.0.execute_cached("INSERT OR IGNORE INTO keys VALUES (1, ?, ?)", new_seeds)?;
        Ok(self.0.query_row("SELECT signing_seed, log_seed FROM keys", [], |row| row.try_into())?)
    }

    /// Returns the result of `body` only after its entries are synced.
    pub fn run_transaction<T, E: From<StorageError>>(
        &self,
        body: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let transaction = self.0.unchecked_transaction().map_err(StorageError::from)?;
        let value = body()?;
        transaction.commit().map_err(StorageError::from)?;
        Ok(value)
    }

    pub fn get_next_number(&self) -> Result<u64> {
        self.0.query_value("SELECT coalesce(max(number), 0) + 1 FROM log", [])
    }

    pub fn append_entry(
        &self,
        number: u64,
        EntryKey { chain, index, kind }: EntryKey,
        request_hash: Option<Hash>,
        entry: &impl Serialize,
    ) -> Result<()> {
        let values = (number, chain, index, kind, request_hash, Json(entry));
        self.0.execute_cached("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// An entry, with its request hash.
    pub fn find_entry<T: DeserializeOwned>(
        &self,
        EntryKey { chain, index, kind }: EntryKey,
    ) -> Result<Option<(T, Option<Hash>)>> {
        let sql = "SELECT entry, request_hash FROM log WHERE chain = ? AND kind = ? AND game = ?";
        self.0.query_first(sql, (chain, kind, index), |row| Ok((read_json(row, 0)?, row.get(1)?)))
    }

    pub fn count_entries(&self, EntryKey { chain, index, kind }: EntryKey) -> Result<u32> {
        let sql = "SELECT count(*) FROM log WHERE chain = ? AND kind = ? AND game = ?";
        self.0.query_value(sql, (chain, kind, index))
    }

    /// The highest index that has an entry of `kind`, or 0.
    pub fn get_last_index(&self, chain: ChainId, kind: &str) -> Result<u32> {
        let sql = "SELECT coalesce(max(game), 0) FROM log WHERE chain = ? AND kind = ?";
        self.0.query_value(sql, (chain, kind))
    }

    /// The entries as they were signed, with their numbers, oldest first.
    pub fn list_entries(
        &self,
        chain: Option<ChainId>,
        after: u64,
        limit: usize,
    ) -> Result<Vec<(u64, Box<RawValue>)>> {
        let sql = match chain {
            Some(_) => {
                "SELECT number, entry FROM log INDEXED BY log_by_chain
                 WHERE chain = ?1 AND number > ?2 ORDER BY number LIMIT ?3"
            }
            None => "SELECT number, entry FROM log WHERE number > ?2 ORDER BY number LIMIT ?3",
        };
        self.0.query_all(sql, (chain, clamp_id(after), limit), |row| {
            Ok((row.get(0)?, read_json(row, 1)?))
        })
    }
}
