//! Errors as clients get them, over the socket and over HTTP.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::rejection::RejectionReason;

/// What can be wrong with a request before the game looks at it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RequestError {
    #[error("the request is malformed")]
    BadRequest,
    #[error("sign in with a token first")]
    Unauthenticated,
    #[error("the token is unknown or has expired")]
    BadToken,
    #[error("this socket belongs to another player")]
    AlreadySignedIn,
    #[error("too many requests; slow down")]
    RateLimited,
    #[error("the server is overloaded; try again shortly")]
    Overloaded,
    #[error("there is nothing here")]
    NotFound,
    #[error("this server does not allow that")]
    Forbidden,
    #[error("the request is too large")]
    TooLarge,
    #[error("this node is a standby; use the cluster's leader")]
    Standby,
    #[error("no standby is ready to take over")]
    NoStandby,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ErrorCode {
    Rejection(RejectionReason),
    Request(RequestError),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: ErrorCode,
    pub message: String,
}

impl RequestError {
    /// The error with a message that names the cause.
    pub fn with_message(self, cause: impl ToString) -> ApiError {
        ApiError { code: ErrorCode::Request(self), message: cause.to_string() }
    }
}

impl From<RequestError> for ApiError {
    fn from(error: RequestError) -> Self {
        error.with_message(error)
    }
}

impl From<RejectionReason> for ApiError {
    fn from(reason: RejectionReason) -> Self {
        Self { code: ErrorCode::Rejection(reason), message: reason.to_string() }
    }
}
