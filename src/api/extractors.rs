//! Extractors that reject a malformed request with an [`ApiError`].

use std::net::IpAddr;
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::limits::{AdmissionControl, Cost};
use super::openapi;
use crate::fair::json_errors;
use crate::protocol::error::{ApiError, RequestError};

const MAX_PAGE_SIZE: usize = 1000;

/// The query string.
pub struct QueryParams<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&parts.uri)
            .map_err(|cause| RequestError::BadRequest.with_message(cause.body_text()))?;
        Ok(Self(query.0))
    }
}

impl<T: JsonSchema> OperationInput for QueryParams<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::describe_input::<Query<T>>(context, operation);
    }
}

/// The variable segments of the path.
pub struct PathParams<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for PathParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|cause| RequestError::BadRequest.with_message(cause.body_text()))?.0))
    }
}

impl<T: JsonSchema> OperationInput for PathParams<T> {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        openapi::set_path_parameter_types::<T>(operation);
    }
}

/// The body's bytes, whatever its content type says.
pub struct RawBody(pub Bytes);

impl RawBody {
    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        json_errors::from_slice(&self.0)
            .map_err(|cause| RequestError::BadRequest.with_message(cause))
    }
}

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        Bytes::from_request(request, state).await.map(Self).map_err(|cause| match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                RequestError::TooLarge.with_message("a body is at most 64 KiB")
            }
            _ => RequestError::BadRequest.with_message(cause.body_text()),
        })
    }
}

/// Its type is declared in the route table, with `Route::request`.
impl OperationInput for RawBody {}

/// A body that is parsed as JSON, whatever its content type.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        RawBody::from_request(request, state).await?.parse_json().map(Self)
    }
}

impl<T: JsonSchema> OperationInput for JsonBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::describe_input::<axum::Json<T>>(context, operation);
    }
}

/// A request extension: the client's address, as a gateway determined it.
#[derive(Clone, Copy)]
pub struct ForwardedFor(pub IpAddr);

/// The client of a route on the players' port, which the rate-limit middleware has admitted.
#[derive(Clone)]
pub struct Client {
    pub address: IpAddr,
    pub(super) admission: Arc<AdmissionControl>,
}

impl Client {
    /// Charges the address's read budget.
    pub fn charge_cost(&self, cost: Cost, item_count: usize) {
        self.admission.rate_limits.charge_read(self.address, cost, item_count);
    }

    pub fn charge_bytes(&self, byte_count: usize) {
        self.admission.rate_limits.charge_read_bytes(self.address, byte_count);
    }

    pub fn count_new_guest(&self) -> Result<(), ApiError> {
        self.admission.rate_limits.count_new_guest(self.address)
    }
}

impl<S: Sync> FromRequestParts<S> for Client {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| RequestError::Forbidden.into())
    }
}

impl OperationInput for Client {}

pub fn get_bearer_token(parts: &Parts) -> Option<&str> {
    let (scheme, token) =
        parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Returns `limit` capped at `MAX_PAGE_SIZE`, or `default` if there is no `limit`.
pub fn get_page_size(limit: Option<u64>, default: usize) -> Result<usize, ApiError> {
    match limit {
        Some(0) => Err(RequestError::BadRequest.with_message("limit must be at least 1, got 0")),
        Some(limit) => Ok(limit.min(MAX_PAGE_SIZE as u64) as usize),
        None => Ok(default),
    }
}
