//! Errors for input that cannot be inspected.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::fair::json::JsonError;

/// Codes are stable; messages may be reworded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "InspectionErrorCode")]
pub enum Code {
    InvalidJson,
    TooLarge,
    TooDeep,
    /// None of the kinds that the inspector knows.
    UnknownRecord,
    /// Another `spec`, `profile` or `scheme`.
    UnsupportedSpec,
    UnknownGame,
    /// A parameter that the game does not use.
    UnusedParameter,
    MissingField,
    InvalidField,
    /// A file that is empty, or whose rows and columns cannot be parsed.
    InvalidFile,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error, JsonSchema)]
#[error("{message} [{code}]")]
#[schemars(rename = "InspectionError")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(super) fn for_field(code: Code, name: &str, reason: impl fmt::Display) -> Self {
        Self::new(code, format!("{}: {reason}", name.escape_debug()))
    }

    pub(super) fn invalid_field(name: &str, reason: impl fmt::Display) -> Self {
        Self::for_field(Code::InvalidField, name, reason)
    }
}

impl From<JsonError> for Error {
    fn from(error: JsonError) -> Self {
        let is_too_deep = matches!(error, JsonError::TooDeep);
        // In JSON Lines every record is on its own line 1, which would mislead.
        let message = error.to_string().replace(" at line 1 column ", " at column ");
        Self::new(if is_too_deep { Code::TooDeep } else { Code::InvalidJson }, message)
    }
}
