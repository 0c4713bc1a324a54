//! The data directory, its files and its lock.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::encryption::EncryptionKey;
use super::error::{Result, StorageError};
use super::schema::LEDGER;
use super::sql::Ledger;

#[derive(Debug, Clone)]
pub struct DataDirectory {
    path: PathBuf,
    key: Option<EncryptionKey>,
}

/// Held by the one process that writes. The kernel releases it however the process ends.
pub struct DirectoryLock(File);

impl Drop for DirectoryLock {
    /// Closing is not enough while a child process that is being started shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl DataDirectory {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), key: None }
    }

    /// Sets the key that encrypts the directory's secrets.
    pub fn with_key(self, key: Option<EncryptionKey>) -> Self {
        Self { key, ..self }
    }

    pub fn key(&self) -> Option<&EncryptionKey> {
        self.key.as_ref()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn get_ledger_path(&self) -> PathBuf {
        self.path.join("ledger.sqlite")
    }

    pub fn get_secrets_path(&self) -> PathBuf {
        self.path.join("secrets.sqlite")
    }

    pub fn get_wal_bytes(&self) -> u64 {
        self.path.join("ledger.sqlite-wal").metadata().map_or(0, |metadata| metadata.len())
    }

    /// Creates the directory if it is missing.
    pub fn acquire_lock(&self) -> Result<DirectoryLock> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.path);
        created.map_err(StorageError::with_path(&self.path))?;
        let path = self.path.join("serve.lock");
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        let file = file.map_err(StorageError::with_path(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(DirectoryLock(file)),
            Err(TryLockError::WouldBlock) => Err(StorageError::InUse(self.path.clone())),
            Err(TryLockError::Error(cause)) => Err(StorageError::Io { path, cause }),
        }
    }

    /// The ledger, read-only. It works beside a running server, also an older one.
    pub fn read_ledger(&self) -> Result<Ledger> {
        let ledger = LEDGER.open_for_reading(&self.get_ledger_path())?;
        ledger.ok_or_else(|| StorageError::NoData(self.path.clone()))
    }

    /// Whether the ledger has the format of this release. It fails if there is no ledger.
    pub fn is_ledger_current(&self) -> Result<bool> {
        let ledger = LEDGER.open_unmigrated(&self.get_ledger_path())?;
        Ok(LEDGER.is_current(ledger.ok_or_else(|| StorageError::NoData(self.path.clone()))?.1))
    }
}

pub(super) fn list_file_names(directory: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(directory)?;
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}
