//! The HTTP form of an [`ApiError`].

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::domain::rejection::RejectionReason;
use crate::protocol::error::{ApiError, ErrorCode, RequestError};

pub fn get_status_code(error: &ApiError) -> StatusCode {
    match error.code {
        ErrorCode::Request(RequestError::BadRequest | RequestError::AlreadySignedIn) => {
            StatusCode::BAD_REQUEST
        }
        ErrorCode::Request(RequestError::Unauthenticated | RequestError::BadToken) => {
            StatusCode::UNAUTHORIZED
        }
        ErrorCode::Request(RequestError::Forbidden) => StatusCode::FORBIDDEN,
        ErrorCode::Request(RequestError::NotFound) => StatusCode::NOT_FOUND,
        ErrorCode::Request(RequestError::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorCode::Request(RequestError::RateLimited) => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::Request(RequestError::Overloaded | RequestError::Standby)
        | ErrorCode::Rejection(RejectionReason::Retry) => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::Request(RequestError::NoStandby) | ErrorCode::Rejection(_) => {
            StatusCode::CONFLICT
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (get_status_code(&self), Json(self)).into_response()
    }
}
