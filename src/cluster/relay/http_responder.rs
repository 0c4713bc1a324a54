//! Serves the HTTP requests that gateways forward, with the players' API routes.

use std::sync::Arc;

use async_nats::{Subject, Subscriber};
use axum::Router;
use axum::body::Body;
use axum::http::{Request, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::StreamExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;

use crate::api::App;
use crate::api::extractors::ForwardedFor;
use crate::cluster::nats::Bus;
use crate::cluster::nats::wire::{self, HttpRequest, HttpResponsePart};
use crate::protocol::error::{ApiError, RequestError};

const MAX_CONCURRENT_REQUESTS: usize = 4096;
/// A page of rounds can be larger than a NATS message.
const PART_BYTES: usize = 128 * 1024;

pub async fn serve_http(app: Arc<App>, bus: Bus, mut requests: Subscriber) {
    let router = crate::api::player::build_relay_router(app);
    let permits = Arc::new(Semaphore::new(MAX_CONCURRENT_REQUESTS));
    while let Some(request) = requests.next().await {
        let (bus, router, to) =
            (bus.clone(), router.clone(), bus.get_reply_subject(&request.subject));
        let Ok(permit) = permits.clone().try_acquire_owned() else {
            send_response(&bus, &to, ApiError::from(RequestError::Overloaded).into_response())
                .await;
            continue;
        };
        tokio::spawn(async move {
            send_response(
                &bus,
                &to,
                handle_request(router, &request.payload).await.into_response(),
            )
            .await;
            drop(permit);
        });
    }
}

async fn handle_request(router: Router, payload: &Bytes) -> Result<Response, ApiError> {
    let (head, body) =
        wire::decode_payload::<HttpRequest>(payload).ok_or(RequestError::BadRequest)?;
    let mut request = Request::builder()
        .method(&*head.method)
        .uri(head.target)
        .extension(ForwardedFor(head.client));
    if let Some(authorization) = head.authorization {
        request = request.header(header::AUTHORIZATION, authorization);
    }
    let request = request
        .body(Body::from(body))
        .map_err(|cause| RequestError::BadRequest.with_message(cause))?;
    let Ok(response) = TowerToHyperService::new(router).call(request).await;
    Ok(response)
}

async fn send_response(bus: &Bus, to: &Subject, response: Response) {
    let (head, body) = response.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return };
    let headers = head.headers.iter().filter(|(name, _)| *name != header::CONTENT_LENGTH);
    let headers = headers
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let mut part = HttpResponsePart {
        status: head.status.as_u16(),
        headers: headers.collect(),
        offset: 0,
        length: body.len(),
    };
    for offset in (0..body.len().max(1)).step_by(PART_BYTES) {
        part.offset = offset;
        let bytes = &body[offset..body.len().min(offset + PART_BYTES)];
        bus.send_http_response(to, wire::encode_payload(&part, bytes)).await;
    }
}
