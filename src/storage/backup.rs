//! Backups contain only the ledger, so they predict no outcome.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::data_directory::{DataDirectory, list_file_names};
use super::error::StorageError;
use super::integrity::{IntegrityReport, check_ledger};
use super::schema::LEDGER;

/// What a directory may contain and still count as empty.
const IGNORED_FILES: [&str; 3] = ["README.md", "lost+found", "serve.lock"];
/// Ends the name of a copy that is not complete yet.
const PARTIAL: &str = ".partial";

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("{0} already exists, and a backup never overwrites")]
    Exists(PathBuf),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("{0} is not empty, as it contains {1}; restore into an empty directory")]
    NotEmpty(PathBuf, String),
    #[error("{0} is not a backup of crash-server")]
    NotABackup(PathBuf),
    #[error("{0} is damaged, so nothing was restored: {1}")]
    Damaged(PathBuf, String),
}

/// Writes a snapshot of the ledger, in the format version that it has. The server may be running.
pub fn write_backup(directory: &DataDirectory, file: &Path) -> Result<(), BackupError> {
    let ledger = LEDGER.open_unmigrated(&directory.get_ledger_path())?;
    let (db, _) = ledger.ok_or_else(|| StorageError::NoData(directory.path().into()))?;
    if file.symlink_metadata().is_ok() {
        return Err(BackupError::Exists(file.into()));
    }
    copy_database(&db, file).map_err(|cause| BackupError::Write(file.into(), cause))
}

/// Makes a backup the ledger of an empty directory, if it passes the check that is returned.
pub fn restore_backup(
    file: &Path,
    directory: &DataDirectory,
) -> Result<IntegrityReport, BackupError> {
    require_empty_directory(directory.path())?;
    let is_file = file.metadata().map_err(StorageError::with_path(file))?.is_file();
    let db = match is_file.then(|| LEDGER.open_for_reading(file)) {
        Some(Ok(Some(db))) => db,
        None | Some(Ok(None) | Err(StorageError::Foreign(_))) => {
            return Err(BackupError::NotABackup(file.into()));
        }
        Some(Err(StorageError::Open { cause, .. }))
            if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::NotADatabase) =>
        {
            return Err(BackupError::NotABackup(file.into()));
        }
        Some(Err(error)) if error.is_corruption() => {
            return Err(BackupError::Damaged(file.into(), error.to_string()));
        }
        Some(Err(error)) => return Err(error.into()),
    };
    let report = check_ledger(&db, file)?;
    if let Some(violation) = report.violations.first() {
        return Err(BackupError::Damaged(file.into(), violation.to_string()));
    }
    let _lock = directory.acquire_lock()?;
    let target = directory.get_ledger_path();
    copy_database(&db, &target).map_err(|cause| BackupError::Write(target, cause))?;
    Ok(report)
}

fn require_empty_directory(path: &Path) -> Result<(), BackupError> {
    let names = match list_file_names(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other.map_err(StorageError::with_path(path))?,
    };
    let is_conflict =
        |name: &String| !IGNORED_FILES.contains(&name.as_str()) && !name.contains(PARTIAL);
    names
        .into_iter()
        .find(is_conflict)
        .map_or(Ok(()), |name| Err(BackupError::NotEmpty(path.into(), name)))
}

/// `target` appears whole and synced, readable by its owner alone, or not at all.
fn copy_database(db: &Connection, target: &Path) -> io::Result<()> {
    let target = std::path::absolute(target)?;
    let (directory, name) =
        target.parent().zip(target.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
    let prefix = format!(".{}{PARTIAL}-", name.display());
    // Left by a killed attempt.
    for stale in list_file_names(directory)?.iter().filter(|name| name.starts_with(&prefix)) {
        fs::remove_file(directory.join(stale))?;
    }
    let partial = tempfile::Builder::new().prefix(&prefix).tempfile_in(directory)?;
    let path = partial.path().to_str().ok_or(io::ErrorKind::InvalidFilename)?;
    db.execute("VACUUM INTO ?", [path]).map_err(io::Error::other)?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(&target)?;
    File::open(directory)?.sync_all()
}
