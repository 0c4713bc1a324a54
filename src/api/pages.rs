//! The files of `web/`, embedded in the binary.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;

use super::backend::Backend;
use crate::protocol::error::{ApiError, RequestError};

#[derive(Embed)]
#[folder = "web/"]
struct WebAssets;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

/// `/` is `index.html`. The admin console is not served on the players' port.
pub async fn serve_player_file<B: Backend>(
    State(backend): State<Arc<B>>,
    uri: Uri,
    request_headers: HeaderMap,
) -> Result<Response, ApiError> {
    serve_player_asset(backend.get_frame_origins(), uri, request_headers)
}

pub fn serve_player_asset(
    frame_origins: Vec<String>,
    uri: Uri,
    request_headers: HeaderMap,
) -> Result<Response, ApiError> {
    // `frame-ancestors` comes last in the policy.
    let origins = frame_origins.into_iter();
    let policy =
        origins.fold(CONTENT_SECURITY_POLICY.to_owned(), |policy, origin| policy + " " + &origin);
    match uri.path().trim_start_matches('/') {
        "" => serve_asset("index", &policy, &request_headers),
        path if path.starts_with("admin") => Err(RequestError::NotFound.into()),
        path => serve_asset(path, &policy, &request_headers),
    }
}

/// The admin port has the console at `/`, and none of the players' pages.
pub async fn serve_console_file(
    uri: Uri,
    request_headers: HeaderMap,
) -> Result<Response, ApiError> {
    match uri.path().trim_start_matches('/') {
        "" => serve_asset("admin/index", CONTENT_SECURITY_POLICY, &request_headers),
        path if path.contains('.') && !path.ends_with(".html") => {
            serve_asset(path, CONTENT_SECURITY_POLICY, &request_headers)
        }
        _ => Err(RequestError::NotFound.into()),
    }
}

/// Serves `path`, or else `path` with the extension `.html`.
fn serve_asset(
    path: &str,
    policy: &str,
    request_headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let file = WebAssets::get(path)
        .or_else(|| WebAssets::get(&format!("{path}.html")))
        .ok_or(RequestError::NotFound)?;
    let etag = format!("W/\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    let content_type = match file.metadata.mimetype() {
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.to_owned(),
    };
    let headers = [
        (header::CONTENT_TYPE, content_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, policy),
        // The page's URL may contain a launch token.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &etag),
    ];
    if request_headers.get(header::IF_NONE_MATCH).is_some_and(|cached_etag| *cached_etag == etag) {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    Ok((headers, file.data).into_response())
}
