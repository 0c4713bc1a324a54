//! Errors that prevent an audit. An inconsistency in a readable history is a fault instead.

use crate::import::lines::LinesError;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Lines(#[from] LinesError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("line {line}: {cause}")]
    Line { line: u64, cause: String },
    #[error("{url}: {cause}")]
    Server { url: String, cause: String },
    #[error("{0}")]
    Input(String),
}
