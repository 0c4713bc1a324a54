//! Reads one socket's frames, applies its rate limit, and dispatches its requests.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_util::StreamExt;
use governor::RateLimiter;
use serde::Deserialize;
use tokio::io::{AsyncWrite, Join};
use tokio::net::tcp::OwnedReadHalf;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::api::backend::SocketSession;
use crate::api::fanout::Fanout;
use crate::api::limits::MESSAGE_QUOTA;
use crate::api::read_tracker::TrackedReader;
use crate::clock;
use crate::domain::ids::RequestId;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::{ClientMessage, Response};

const MAX_MESSAGE_BYTES: usize = 4096;
/// A socket that exceeds its rate by this many messages is closed.
const MAX_EXCESS_MESSAGES: u32 = 1000;

pub struct SocketReader<S> {
    fanout: Arc<Fanout>,
    socket: ReplyAddress,
    session: S,
    frames: WebSocketStream<Join<TrackedReader<OwnedReadHalf>, ControlFrameWriter>>,
    received_frame: Arc<AtomicBool>,
}

impl<S: SocketSession> SocketReader<S> {
    /// `buffered` holds the bytes that followed the handshake.
    pub async fn new(
        fanout: Arc<Fanout>,
        socket: ReplyAddress,
        session: S,
        (read_half, buffered): (TrackedReader<OwnedReadHalf>, Vec<u8>),
        received_frame: Arc<AtomicBool>,
    ) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(256)
            .write_buffer_size(0)
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let io = tokio::io::join(read_half, ControlFrameWriter { fanout: fanout.clone(), socket });
        let frames =
            WebSocketStream::from_partially_read(io, buffered, Role::Server, Some(config)).await;
        Self { fanout, socket, session, frames, received_frame }
    }

    pub async fn read_messages(&mut self) {
        let violation = self.read_frames().await;
        self.session.end_session();
        if let Some((code, error)) = violation {
            self.fanout.send_response(self.socket, Response::error(None, error));
            self.fanout.close_socket(self.socket, code);
            // Closing with unread input would reset the connection. The fan-out's close timeout
            // ends this wait.
            let (input, mut discard) = (self.frames.get_mut().reader_mut(), tokio::io::sink());
            let _ = Box::pin(tokio::io::copy(input, &mut discard)).await;
        }
        self.fanout.remove_socket(self.socket);
    }

    /// Reads until the peer disconnects, or returns the violation that closes the socket.
    async fn read_frames(&mut self) -> Option<(CloseCode, ApiError)> {
        let (limiter, mut excess) = (RateLimiter::direct(MESSAGE_QUOTA), 0u32);
        loop {
            let frame = match self.frames.next().await? {
                Ok(frame) => frame,
                Err(Error::Capacity(_)) => {
                    let cause = format!("a message is at most {MAX_MESSAGE_BYTES} bytes");
                    return Some((CloseCode::Size, RequestError::TooLarge.with_message(cause)));
                }
                Err(Error::Utf8(_)) => {
                    return Some((
                        CloseCode::Invalid,
                        RequestError::BadRequest.with_message("the text is not UTF-8"),
                    ));
                }
                Err(Error::Protocol(cause))
                    if cause != ProtocolError::ResetWithoutClosingHandshake =>
                {
                    return Some((
                        CloseCode::Protocol,
                        RequestError::BadRequest.with_message(cause),
                    ));
                }
                Err(_) => return None,
            };
            self.received_frame.store(true, Relaxed);
            let within_rate = limiter.check().is_ok();
            excess = if within_rate { excess.saturating_sub(1) } else { excess + 1 };
            if excess > MAX_EXCESS_MESSAGES {
                return Some((CloseCode::Policy, RequestError::RateLimited.into()));
            }
            let response = match frame {
                Message::Text(text) => self.dispatch_message(&text, within_rate).await,
                Message::Binary(_) => Some(Response::error(
                    None,
                    RequestError::BadRequest.with_message("send JSON in text frames"),
                )),
                _ => None,
            };
            if let Some(response) = response {
                self.fanout.send_response(self.socket, response);
            }
        }
    }

    /// Returns the response, unless the engine will send it.
    async fn dispatch_message(&mut self, text: &str, within_rate: bool) -> Option<Response> {
        // In a block, so that the message is not part of the task's state while it awaits.
        let (id, handling) = {
            let message = match parse_request(text) {
                Ok(message) => message,
                Err((id, error)) => return Some(Response::error(id, error)),
            };
            let id = message.get_id().cloned();
            match message {
                // A cash-out is exempt from the rate limit.
                ClientMessage::Cashout { .. } => {}
                _ if !within_rate => return Some(Response::error(id, RequestError::RateLimited)),
                ClientMessage::Ping { id } => {
                    return Some(Response::Pong { id, server_time: clock::unix_ms() });
                }
                _ => {}
            }
            (id, self.session.handle_message(message))
        };
        let (mut handling, input) = (pin!(handling), self.frames.get_mut().reader_mut());
        let result = poll_fn(|context| {
            let result = handling.as_mut().poll(context);
            // A sign-in waits for storage, and must not stop the engine's clock meanwhile.
            if result.is_pending() {
                input.suspend_tracking();
            }
            result
        })
        .await;
        result.err().map(|error| Response::error(id, error))
    }
}

/// The error includes the message's `id`, if it has a valid one.
fn parse_request(text: &str) -> Result<ClientMessage, (Option<RequestId>, ApiError)> {
    #[derive(Deserialize)]
    struct Envelope {
        id: RequestId,
    }

    if !text.trim_start().starts_with('{') {
        return Err((None, RequestError::BadRequest.with_message("a message is one JSON object")));
    }
    ClientMessage::parse(text).map_err(|cause| {
        let id = serde_json::from_str(text).ok().map(|envelope: Envelope| envelope.id);
        (id, RequestError::BadRequest.with_message(cause))
    })
}

/// Passes tungstenite's control frames (pong, close) to the fan-out, the socket's only writer.
struct ControlFrameWriter {
    fanout: Arc<Fanout>,
    socket: ReplyAddress,
}

impl AsyncWrite for ControlFrameWriter {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.fanout.write_raw(self.socket, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
