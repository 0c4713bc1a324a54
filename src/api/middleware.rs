//! The layers around the JSON routes: rate limits, cache headers and limits on the body.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use axum::{Json, Router};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyDeadlineLayer;

use super::extractors::{Client, ForwardedFor};
use super::limits::{AdmissionControl, ConnectionPermit};
use super::route_table::{Caching, RateClass};
use crate::domain::rejection::RejectionReason;
use crate::fair::hash::sha256;
use crate::fair::inspect::MAX_RECORD_BYTES;
use crate::protocol::error::{ApiError, RequestError};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// Adds what the `/api` routes of both ports share: JSON errors, body limits and `no-store`.
pub fn finish_api<S: Clone + Send + Sync + 'static>(
    routes: Router<S>,
    not_found: MethodRouter<S>,
) -> Router<S> {
    let no_store = HeaderValue::from_static("no-store");
    routes
        .method_not_allowed_fallback(async |request: Request| {
            let message = format!("this route does not take the method {}", request.method());
            (StatusCode::METHOD_NOT_ALLOWED, Json(RequestError::BadRequest.with_message(message)))
        })
        .route("/api", not_found.clone())
        .route("/api/", not_found.clone())
        .route("/api/{*unknown}", not_found)
        .layer(DefaultBodyLimit::max(MAX_RECORD_BYTES))
        .layer(RequestBodyDeadlineLayer::new(BODY_TIMEOUT))
        .layer(SetResponseHeaderLayer::if_not_present(header::CACHE_CONTROL, no_store))
}

pub fn respond_not_found<S: Clone + Send + Sync + 'static>() -> MethodRouter<S> {
    any(async || ApiError::from(RequestError::NotFound))
}

pub fn nosniff_layer() -> SetResponseHeaderLayer<HeaderValue> {
    let nosniff = HeaderValue::from_static("nosniff");
    SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, nosniff)
}

/// Counts the request against its address, and provides the [`Client`] extractor.
pub async fn limit_rate(
    State((admission, rate_class)): State<(Arc<AdmissionControl>, RateClass)>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let extensions = request.extensions();
    let address = match (extensions.get(), extensions.get::<Arc<ConnectionPermit>>()) {
        (Some(&ForwardedFor(address)), _) => address,
        (None, Some(connection)) => admission.get_client_address(connection, request.headers()),
        (None, None) => return Err(RequestError::Forbidden.into()),
    };
    if rate_class != RateClass::Read {
        admission.rate_limits.count_request(address)?;
    }
    if rate_class != RateClass::Player {
        admission.rate_limits.count_read(address)?;
    }
    request.extensions_mut().insert(Client { address, admission });
    Ok(next.run(request).await)
}

/// Sets the headers for the route's [`Caching`], and responds with 304 to a matching `ETag`.
pub async fn apply_caching(
    State(caching): State<Caching>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let cached_etags = request.headers().get(header::IF_NONE_MATCH).cloned();
    let mut response = next.run(request).await;
    if response.status() == StatusCode::OK
        && !response.headers().contains_key(header::CACHE_CONTROL)
    {
        response = match caching {
            Caching::Brief => {
                ([(header::CACHE_CONTROL, "public, max-age=5")], response).into_response()
            }
            Caching::Final => add_etag(response).await?,
            Caching::NoStore | Caching::Constant(_) | Caching::CurrentRules => response,
        };
    }
    if let (Some(cached), Some(etag)) = (cached_etags, response.headers().get(header::ETAG))
        && cached
            .as_bytes()
            .split(|&byte| byte == b',')
            .any(|it| it.trim_ascii() == etag.as_bytes())
    {
        let (mut head, _) = response.into_parts();
        head.status = StatusCode::NOT_MODIFIED;
        head.headers.remove(header::CONTENT_LENGTH);
        return Ok(head.into_response());
    }
    Ok(response)
}

/// Not `immutable`: after a data directory is replaced, the same URL has another round.
async fn add_etag(response: Response) -> Result<Response, ApiError> {
    let (head, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.map_err(|_| RejectionReason::Retry)?;
    let etag = format!("W/\"{}\"", hex::encode(&sha256(&body).0[..16]));
    let headers = [(header::CACHE_CONTROL, "public, no-cache"), (header::ETAG, &etag)];
    Ok((head, headers, axum::body::Body::from(body)).into_response())
}
