//! The WebSocket handshake, after which the TCP stream is split between a reader and the fan-out.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::extract::{Extension, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::reader::SocketReader;
use crate::api::backend::Backend;
use crate::api::extractors::QueryParams;
use crate::api::limits::ConnectionPermit;
use crate::api::listener::HttpStream;
use crate::api::read_tracker::TrackedReader;
use crate::protocol::error::{ApiError, RequestError};

const MAX_TICK_MS: u32 = 5000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SocketQuery {
    #[serde(default)]
    tick_ms: u32,
}

pub async fn upgrade_connection<B: Backend>(
    State(backend): State<Arc<B>>,
    Extension(connection): Extension<Arc<ConnectionPermit>>,
    QueryParams(query): QueryParams<SocketQuery>,
    mut request: Request,
) -> Result<Response, ApiError> {
    let accept_key = get_accept_key(request.headers()).ok_or_else(|| {
        RequestError::BadRequest.with_message("this route takes a WebSocket handshake")
    })?;
    let address_permit = backend.admission().admit_socket(&connection, request.headers())?;
    let address = backend.admission().get_client_address(&connection, request.headers());
    let fanout = backend.fanout().clone();
    let socket = fanout.allocate_socket_id();
    let session = backend.clone().open_session(socket, address).await?;
    let upgrade = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        // The fan-out needs the TCP stream itself, to write frames that are already encoded.
        let Ok(Ok(parts)) = upgrade.await.map(|it| it.downcast::<TokioIo<HttpStream>>()) else {
            return;
        };
        let (read_half, write_half) = parts.io.into_inner().into_inner().into_split();
        let received_frame = Arc::new(AtomicBool::new(true));
        fanout.add_socket(
            socket,
            write_half,
            query.tick_ms.min(MAX_TICK_MS),
            received_frame.clone(),
        );
        let input =
            (TrackedReader::new(read_half, backend.read_tracker()), parts.read_buf.to_vec());
        let mut reader =
            Box::new(SocketReader::new(fanout, socket, session, input, received_frame).await);
        // A new task frees the handshake's state, which would otherwise live as long as the socket.
        tokio::spawn(async move {
            reader.read_messages().await;
            drop((connection, address_permit));
        });
    });
    let headers = [
        (header::CONNECTION, "upgrade"),
        (header::UPGRADE, "websocket"),
        (header::SEC_WEBSOCKET_ACCEPT, &accept_key),
    ];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

/// Returns `None` unless `headers` are those of a version 13 handshake.
fn get_accept_key(headers: &HeaderMap) -> Option<String> {
    let has_value = |name: HeaderName, expected: &str| {
        headers.get(name).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(expected.as_bytes()))
    };
    let is_handshake =
        has_value(header::UPGRADE, "websocket") && has_value(header::SEC_WEBSOCKET_VERSION, "13");
    let key = headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_handshake)?;
    Some(derive_accept_key(key.as_bytes()))
}
