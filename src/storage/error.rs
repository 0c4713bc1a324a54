use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

use super::commit_log::LogError;

pub type Result<T, E = StorageError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("database error: {0}")]
    Sqlite(rusqlite::Error),
    #[error("cannot open {path}: {cause}")]
    Open { path: PathBuf, cause: rusqlite::Error },
    #[error("{path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "no ledger.sqlite in data directory {0}; name the directory with --data, or run `crash-server init-chain`"
    )]
    NoData(PathBuf),
    #[error("{0} belongs to another program")]
    Foreign(PathBuf),
    #[error(
        "{path} has format version {found}, from a newer release; this one reads up to {known}"
    )]
    Newer { path: PathBuf, found: usize, known: usize },
    #[error(
        "{0} is encrypted; pass --config with settings whose secrets.key_file names its key. Nothing was changed"
    )]
    KeyMissing(PathBuf),
    #[error(
        "{0} is encrypted under another key than that of secrets.key_file. Nothing was changed"
    )]
    WrongKey(PathBuf),
    #[error(
        "secrets.sqlite has its new key, but another process is reading it, so the old values are not erased yet; stop that process and start again"
    )]
    ScrubBlocked,
    #[error("another crash-server is already serving {0}")]
    InUse(PathBuf),
    #[error(
        "{0} is missing or empty, but this directory has played rounds; restore a backup into an empty directory"
    )]
    LedgerLost(PathBuf),
    #[error("this directory was released by `move release`, and its game now belongs to the copy")]
    Released,
    #[error(
        "this copy waits for `crash-server move accept`; to serve it on a new chain, run `crash-server move cancel`"
    )]
    HandoverPending,
    #[error(
        "{0} belongs to a cluster. Serve it with [cluster], run commands beside the leader, or run `crash-server leave-cluster`"
    )]
    ClusterMember(PathBuf),
    #[error("{0} does not belong to a cluster")]
    NotAMember(PathBuf),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("the stored data is inconsistent: {0}")]
    Inconsistent(String),
}

impl From<rusqlite::Error> for StorageError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl StorageError {
    pub fn with_path(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// `row` names what was expected, such as `bet 17`.
    pub fn missing(row: impl std::fmt::Display) -> Self {
        Self::Inconsistent(format!("{row} is missing"))
    }

    /// Whether the stored data is the cause, and not the machine or the request.
    pub fn is_corruption(&self) -> bool {
        match self {
            Self::Sqlite(cause) | Self::Open { cause, .. } => matches!(
                cause.sqlite_error_code(),
                // No code is a value of the wrong type; `Unknown` is a missing table or column.
                None | Some(
                    ErrorCode::DatabaseCorrupt
                        | ErrorCode::NotADatabase
                        | ErrorCode::Unknown
                        | ErrorCode::ConstraintViolation
                )
            ),
            Self::Inconsistent(_) | Self::LedgerLost(_) => true,
            _ => false,
        }
    }

    /// The cause for players. It names no path.
    pub fn describe_publicly(&self) -> &'static str {
        let code = match self {
            Self::Sqlite(cause) | Self::Open { cause, .. } => cause.sqlite_error_code(),
            Self::Log(LogError::Unavailable(_)) => return "the cluster's database is unavailable",
            Self::Log(_) => return "the cluster is changing its leader",
            _ => None,
        };
        match code {
            Some(ErrorCode::DiskFull) => "the server's disk is full",
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => "the database is corrupt",
            Some(ErrorCode::DatabaseBusy) => "the database is locked",
            _ => "the server cannot write to its storage",
        }
    }
}
