//! The messages between an engine and its gateways. Each is a line of JSON, optionally followed by
//! raw bytes. A `u64` socket id is the gateway's own.

use std::net::IpAddr;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fair::hash::Hash;
use crate::protocol::error::ApiError;
use crate::protocol::message::{Broadcast, ClientMessage, Hello};

/// A line of a link's stream, from the gateway.
#[derive(Serialize, Deserialize)]
pub enum GatewayMessage {
    Open(u64, IpAddr),
    Request(u64, ClientMessage),
    Close(u64),
    RequestSnapshot,
}

/// A line of a link's stream, from the engine.
#[derive(Serialize, Deserialize)]
pub enum EngineMessage<R> {
    /// A link's first line: the ledger id, which differs after a copy or a restore.
    Ledger(Hash),
    /// Why the engine is not ready, if it is not.
    NotReady(Option<String>),
    Opened(u64, Result<(), ApiError>),
    Response(u64, R),
    /// The position among the responses of the broadcast with this sequence number.
    Event(u64),
    Snapshot(Box<Snapshot>),
    /// The engine has stopped.
    Shutdown,
}

/// A broadcast on the feed subject.
#[derive(Serialize, Deserialize)]
pub struct Sequenced<Message> {
    /// Identifies the engine process, because `number` restarts with it.
    pub run: u64,
    pub number: u64,
    pub message: Message,
}

/// Events are ordered relative to responses. Ticks and tables are not.
pub fn is_event(message: &Broadcast) -> bool {
    !matches!(message, Broadcast::Tick(_) | Broadcast::Table(_))
}

/// The game state before broadcast `next`, and the settings that a gateway adopts.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub run: u64,
    pub next: u64,
    pub hello: Hello,
    /// The chain index in the last `waiting`.
    pub index: u32,
    pub max_connections_per_ip: u32,
    pub frame_origins: Vec<String>,
}

/// Precedes the body of a request.
#[derive(Serialize, Deserialize)]
pub struct HttpRequest {
    pub client: IpAddr,
    pub method: String,
    pub target: String,
    pub authorization: Option<String>,
}

/// Precedes each part of a response's body.
#[derive(Serialize, Deserialize)]
pub struct HttpResponsePart {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub offset: usize,
    pub length: usize,
}

pub fn append_line(line: &impl Serialize, bytes: &mut Vec<u8>) {
    serde_json::to_writer(&mut *bytes, line).expect("messages serialize to JSON");
    bytes.push(b'\n');
}

pub fn encode_payload(line: &impl Serialize, rest: &[u8]) -> Bytes {
    let mut bytes = Vec::with_capacity(256 + rest.len());
    append_line(line, &mut bytes);
    bytes.extend_from_slice(rest);
    bytes.into()
}

pub fn decode_payload<T: DeserializeOwned>(payload: &Bytes) -> Option<(T, Bytes)> {
    let end = memchr::memchr(b'\n', payload)?;
    Some((parse_json(&payload[..end])?, payload.slice(end + 1..)))
}

/// The lines of a batch.
pub fn parse_lines<'a, T: Deserialize<'a>>(batch: &'a [u8]) -> impl Iterator<Item = T> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', batch)
        .filter_map(move |end| parse_json(&batch[std::mem::replace(&mut start, end + 1)..end]))
}

/// The parse error is not logged, because it could quote a token.
pub fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Option<T> {
    let log_error =
        |_: &_| tracing::warn!("unreadable message on NATS; do all nodes run one release?");
    serde_json::from_slice(json).inspect_err(log_error).ok()
}
