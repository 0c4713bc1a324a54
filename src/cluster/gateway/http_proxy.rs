//! The gateway's router. It serves the pages itself, and forwards the API to the engine over NATS
//! under each route's policy. The rate limits apply here too, since a rejection loads the engine.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::on;
use futures_util::StreamExt;

use super::node::Gateway;
use super::response_cache::BufferedResponse;
use crate::api::extractors::{Client, RawBody};
use crate::api::openapi::EncodedJson;
use crate::api::player;
use crate::api::route_table::Caching;
use crate::cluster::nats::wire::{self, HttpRequest, HttpResponsePart};
use crate::domain::rejection::RejectionReason;
use crate::protocol::error::{ApiError, ErrorCode};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub fn build_router(gateway: Arc<Gateway>) -> Router {
    let api = player::build_api(&gateway.admission, |route| {
        let caching = route.policy.caching;
        on(route.method, move |gateway, client, head, body| {
            handle_request(caching, gateway, client, head, body)
        })
    });
    player::build_site(api).with_state(gateway)
}

async fn handle_request(
    caching: Caching,
    State(gateway): State<Arc<Gateway>>,
    client: Client,
    (method, uri, headers): (Method, Uri, HeaderMap),
    RawBody(body): RawBody,
) -> Result<Response, ApiError> {
    if let Some(document) = get_local_document(&gateway, caching) {
        client.charge_bytes(document.0.len());
        return Ok(document.into_response());
    }
    let method = if method == Method::HEAD { Method::GET } else { method };
    let authorization = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let request = HttpRequest {
        client: client.address,
        method: method.to_string(),
        target: uri.path_and_query().map_or(uri.path(), |target| target.as_str()).into(),
        authorization: authorization.map(Into::into),
    };
    let response = match caching {
        Caching::Final => get_through_cache(&gateway, &client, &request).await,
        _ => forward_request(&gateway, &request, &body).await,
    };
    response.map(IntoResponse::into_response)
}

fn get_local_document(gateway: &Gateway, caching: Caching) -> Option<EncodedJson> {
    match caching {
        Caching::Constant(get_document) => Some(get_document()),
        Caching::CurrentRules if gateway.uplink.lock().is_up_to_date() => {
            Some(EncodedJson::new(&gateway.fanout.get_active_rules()))
        }
        _ => None,
    }
}

async fn get_through_cache(
    gateway: &Gateway,
    client: &Client,
    request: &HttpRequest,
) -> Result<BufferedResponse, ApiError> {
    let (cache, target) = (&gateway.cache, &request.target);
    let _fetch_lock =
        if cache.get(target).is_none() { cache.lock_fetch(target).await } else { None };
    if let Some(response) = cache.get(target) {
        client.charge_bytes(response.2.len());
        return Ok(response);
    }
    let generation = cache.generation();
    let _permit = tokio::time::timeout(REQUEST_TIMEOUT, gateway.page_permits.acquire())
        .await
        .map_err(|_| new_timeout_error())?;
    let response = forward_request(gateway, request, &[]).await?;
    cache.insert_if_final(target, &response, generation);
    Ok(response)
}

/// The request is never resent, because it has no id that would make it idempotent.
async fn forward_request(
    gateway: &Gateway,
    request: &HttpRequest,
    body: &[u8],
) -> Result<BufferedResponse, ApiError> {
    let mut response = None;
    if let Ok(_in_flight) = gateway.http_in_flight.try_read()
        && gateway.uplink.lock().accepts_requests()
    {
        let exchange = send_request(gateway, request, body);
        response = tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.ok().flatten();
    }
    response.ok_or_else(new_timeout_error)
}

fn new_timeout_error() -> ApiError {
    let message = "the engine did not respond to this gateway; try again".into();
    ApiError { code: ErrorCode::Rejection(RejectionReason::Retry), message }
}

async fn send_request(
    gateway: &Gateway,
    request: &HttpRequest,
    body: &[u8],
) -> Option<BufferedResponse> {
    let mut parts =
        gateway.bus.send_http_request(&gateway.name, wire::encode_payload(request, body)).await?;
    let mut body = Vec::new();
    loop {
        let (part, bytes) = wire::decode_payload::<HttpResponsePart>(&parts.next().await?.payload)?;
        if part.offset != body.len() {
            return None;
        }
        body.extend_from_slice(&bytes);
        if body.len() >= part.length {
            body.shrink_to_fit();
            let parse_header =
                |(name, value): (String, String)| Some((name.parse().ok()?, value.parse().ok()?));
            let headers = part.headers.into_iter().filter_map(parse_header).collect();
            return Some((part.status.try_into().ok()?, headers, body.into()));
        }
    }
}
