//! Errors that stop the reading of a file.

use std::io;

use super::lines::LinesError;
use crate::fair::inspect::{self, Code};
use crate::fair::json::JsonError;
use crate::fair::operators::ChainError;

/// The size limit of a file that is not streamed.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Unreadable(#[from] inspect::Error),
    #[error(transparent)]
    Chain(#[from] ChainError),
}

impl Error {
    pub fn file_too_large() -> Self {
        Self::too_large(format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20))
    }

    pub(super) fn text_before_json(line: u64) -> Self {
        let message = format!("line {line}: not valid JSON; remove the comment or the code fence");
        inspect::Error::new(Code::InvalidJson, message).into()
    }

    pub(super) fn too_large(message: String) -> Self {
        inspect::Error::new(Code::TooLarge, message).into()
    }

    pub(super) fn invalid_file(message: impl Into<String>) -> Self {
        inspect::Error::new(Code::InvalidFile, message).into()
    }
}

impl From<LinesError> for Error {
    fn from(error: LinesError) -> Self {
        match error {
            LinesError::Io(error) => error.into(),
            LinesError::TooLong { .. } => Self::too_large(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        inspect::Error::from(JsonError::Syntax(error)).into()
    }
}
