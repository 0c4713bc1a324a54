//! Copies of both database files, from which a node joins a cluster.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::backup::Backup;
use tempfile::NamedTempFile;

use super::data_directory::{DataDirectory, list_file_names};
use super::error::{Result, StorageError};
use super::log_position::LogPosition;
use super::schema::{LEDGER, SECRETS, Schema};
use super::tables::state;

const PREFIX: &str = ".snapshot-";

/// Temporary files in the data directory, which are deleted when this is dropped.
pub struct SnapshotFiles {
    pub ledger: NamedTempFile,
    pub secrets: NamedTempFile,
}

impl SnapshotFiles {
    pub fn create_empty(directory: &DataDirectory) -> Result<Self> {
        let create_file = || {
            let file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(directory.path());
            file.map_err(StorageError::with_path(directory.path()))
        };
        Ok(Self { ledger: create_file()?, secrets: create_file()? })
    }

    /// Works beside the writer. The secret file is copied last, so it is never behind the ledger.
    pub fn copy_from(directory: &DataDirectory) -> Result<(Self, LogPosition)> {
        let files = Self::create_empty(directory)?;
        let ledger = copy_pages(&LEDGER, &directory.get_ledger_path(), files.ledger.path())?;
        let position = state::get_log_position(&ledger)?;
        copy_pages(&SECRETS, &directory.get_secrets_path(), files.secrets.path())?;
        Ok((files, position))
    }

    /// Replaces the directory's files. The ledger goes first and comes last, so an interrupted
    /// attempt leaves a directory without one. The caller must hold the directory's lock.
    pub fn install_into(self, directory: &DataDirectory) -> Result<()> {
        let (ledger_path, secrets_path) =
            (directory.get_ledger_path(), directory.get_secrets_path());
        let install = || {
            let sync_directory = || File::open(directory.path())?.sync_all();
            remove_files(directory, "ledger.sqlite")?;
            sync_directory()?;
            remove_files(directory, "secrets.sqlite")?;
            for (file, path) in [(self.secrets, secrets_path), (self.ledger, ledger_path)] {
                file.as_file().sync_all()?;
                file.persist(path)?;
                sync_directory()?;
            }
            Ok(())
        };
        install().map_err(StorageError::with_path(directory.path()))
    }

    /// Removes what a killed process has left.
    pub fn remove_leftovers(directory: &DataDirectory) -> Result<()> {
        remove_files(directory, PREFIX).map_err(StorageError::with_path(directory.path()))
    }
}

/// Unlike `VACUUM INTO`, this keeps row ids, so all nodes have identical tables.
fn copy_pages(schema: &Schema, source: &Path, target: &Path) -> Result<Connection> {
    let opened = schema.open_unmigrated(source)?;
    let (source, _) = opened.ok_or_else(|| StorageError::missing(source.display()))?;
    let mut copy = Connection::open(target)?;
    copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    // In one step, because the writer's commits would restart a stepwise copy.
    Backup::new(&source, &mut copy)?.run_to_completion(
        i32::MAX,
        Duration::from_millis(50),
        None,
    )?;
    Ok(copy)
}

/// In sorted order, so that a database never remains without its WAL.
fn remove_files(directory: &DataDirectory, prefix: &str) -> io::Result<()> {
    let mut names = list_file_names(directory.path())?;
    names.retain(|name| name.starts_with(prefix));
    names.sort();
    names.iter().try_for_each(|name| fs::remove_file(directory.path().join(name)))
}
