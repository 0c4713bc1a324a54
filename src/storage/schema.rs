//! Opening a SQLite file: permissions, durability and numbered migrations.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::error::{Result, StorageError};

/// One kind of file. Its format version is the number of migrations applied to it.
/// A released migration never changes.
pub struct Schema {
    application_id: u32,
    migrations: &'static [&'static str],
    /// Where a read-only command migrates its copy of an older file. "" is a temporary file.
    scratch_path: &'static str,
}

pub const LEDGER: Schema = Schema {
    application_id: u32::from_be_bytes(*b"CRSL"),
    migrations: &[
        include_str!("migrations/ledger/001_initial.sql"),
        include_str!("migrations/ledger/002_operators_settlements_holds.sql"),
    ],
    scratch_path: "",
};

pub const SECRETS: Schema = Schema {
    application_id: u32::from_be_bytes(*b"CRSV"),
    migrations: &[
        include_str!("migrations/secrets/001_initial.sql"),
        include_str!("migrations/secrets/002_seed_key.sql"),
    ],
    scratch_path: ":memory:",
};

pub const COSIGNER: Schema = Schema {
    application_id: u32::from_be_bytes(*b"CRSC"),
    migrations: &[include_str!("migrations/cosigner/001_initial.sql")],
    scratch_path: "",
};

/// Creates an empty file that only its owner can read. SQLite gives its side files the same mode.
pub fn create_private_file(path: &Path) -> std::io::Result<()> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).map(drop)
}

impl Schema {
    /// Creates and migrates the file as needed. The caller must hold the directory's lock, so that
    /// no older server is using it.
    pub fn open_for_writing(&self, path: &Path) -> Result<Connection> {
        match create_private_file(path) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                return Err(StorageError::with_path(path)(cause));
            }
            _ => {}
        }
        name_path_in_error(path, || {
            let mut db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let version = self.read_version(&db, path)?;
            // On macOS only `fullfsync` reaches the disk. The writer schedules checkpoints itself.
            db.execute_batch(
                "PRAGMA journal_mode = WAL;
                 PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON;
                 PRAGMA cache_size = -16384;
                 PRAGMA wal_autocheckpoint = 0;",
            )?;
            self.migrate(&mut db, version)?;
            Ok(db)
        })
    }

    /// The file in the format that it has. `None` if it is missing or has no schema yet.
    pub fn open_unmigrated(&self, path: &Path) -> Result<Option<(Connection, usize)>> {
        if !path.try_exists().map_err(StorageError::with_path(path))? {
            return Ok(None);
        }
        name_path_in_error(path, || {
            let db = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let version = match self.read_version(&db, path) {
                // A kill during the switch to WAL mode leaves a journal that only a writer can undo.
                Err(StorageError::Sqlite(cause))
                    if cause.sqlite_error_code() == Some(ErrorCode::ReadOnly) =>
                {
                    self.read_version(&connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?, path)?
                }
                result => result?,
            };
            Ok((version > 0).then_some((db, version)))
        })
    }

    /// The file in the current format. An older one is migrated in a private copy, and is not changed.
    pub fn open_for_reading(&self, path: &Path) -> Result<Option<Connection>> {
        let Some((db, version)) = self.open_unmigrated(path)? else { return Ok(None) };
        if self.is_current(version) {
            return Ok(Some(db));
        }
        name_path_in_error(path, || {
            let mut copy = Connection::open(self.scratch_path)?;
            // In one step, because a running server's commits would restart a stepwise copy.
            Backup::new(&db, &mut copy)?.run_to_completion(
                i32::MAX,
                Duration::from_millis(50),
                None,
            )?;
            self.migrate(&mut copy, version)?;
            Ok(Some(copy))
        })
    }

    pub fn is_current(&self, version: usize) -> bool {
        version == self.migrations.len()
    }

    fn migrate(&self, db: &mut Connection, version: usize) -> Result<()> {
        if self.is_current(version) {
            return Ok(());
        }
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in &self.migrations[version..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "application_id", self.application_id)?;
        transaction.pragma_update(None, "user_version", self.migrations.len())?;
        Ok(transaction.commit()?)
    }

    fn read_version(&self, db: &Connection, path: &Path) -> Result<usize> {
        let sql =
            "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
        let (id, found): (i64, i64) = db.query_row(sql, [], |row| row.try_into())?;
        let known = self.migrations.len();
        match usize::try_from(found) {
            Ok(0) if id == 0 => Ok(0),
            Ok(found) if id == i64::from(self.application_id) && found <= known => Ok(found),
            Ok(found) if id == i64::from(self.application_id) => {
                Err(StorageError::Newer { path: path.into(), found, known })
            }
            _ => Err(StorageError::Foreign(path.into())),
        }
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(5))?;
    db.set_prepared_statement_cache_capacity(128);
    // Otherwise SQLite compiles a statement with `LIMIT ?` again for each execution.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(db)
}

fn name_path_in_error<T>(path: &Path, open: impl FnOnce() -> Result<T>) -> Result<T> {
    open().map_err(|error| match error {
        StorageError::Sqlite(cause) => StorageError::Open { path: path.into(), cause },
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::sql::Queries;

    #[test]
    fn a_file_with_the_journal_of_a_killed_process_opens() {
        let directory = tempfile::tempdir().unwrap();
        let get_path = |name: &str| directory.path().join(name);
        let db = Connection::open(get_path("original")).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF; VACUUM; BEGIN; CREATE TABLE t (x)").unwrap();
        for suffix in ["", "-journal"] {
            let [from, to] = ["original", "copy"].map(|name| get_path(&format!("{name}{suffix}")));
            std::fs::copy(from, to).unwrap();
        }
        let reader = connect(&get_path("copy"), OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        assert!(LEDGER.read_version(&reader, &get_path("copy")).is_err(), "the journal is not hot");
        assert!(LEDGER.open_unmigrated(&get_path("copy")).unwrap().is_none());
    }

    #[test]
    fn commits_survive_power_loss() {
        let directory = tempfile::tempdir().unwrap();
        let db = SECRETS.open_for_writing(&directory.path().join("file")).unwrap();
        assert_eq!(db.query_value::<u8>("PRAGMA synchronous", []).unwrap(), 2, "2 is FULL");
        assert!(db.query_value::<bool>("PRAGMA fullfsync", []).unwrap());
        assert_eq!(db.query_value::<String>("PRAGMA journal_mode", []).unwrap(), "wal");
        assert!(rusqlite::version_number() >= 3_051_003, "older versions have a WAL race");
    }
}
