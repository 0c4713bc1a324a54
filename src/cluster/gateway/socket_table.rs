//! The state that a new link needs to resume each socket: its session token and its pending
//! requests.

use std::net::IpAddr;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::sign_in_queue::SignInQueue;
use crate::api::fanout::DeliveryBatch;
use crate::cluster::nats::stream::Stream;
use crate::cluster::nats::wire::{self, GatewayMessage};
use crate::domain::ids::RequestId;
use crate::domain::rejection::RejectionReason;
use crate::engine::input::ReplyAddress;
use crate::fair::hash::Hash;
use crate::protocol::error::{ApiError, ErrorCode, RequestError};
use crate::protocol::message::{ClientMessage, OpaqueJson, Response};
use crate::protocol::seed_pair::RESPONSE_TYPES;

/// Per socket. Cash-outs have additional capacity.
const MAX_PENDING_REQUESTS: usize = 512;
const CASH_OUT_RESERVE: usize = 1024;

type OpenResult = Result<(), ApiError>;

struct SocketState {
    address: IpAddr,
    /// The handshake that waits for the engine.
    handshake: Option<oneshot::Sender<OpenResult>>,
    /// From the last `welcome`.
    token: Option<Arc<str>>,
    pending: Vec<PendingRequest>,
    /// Requests are not sent until the socket is signed in on the new link.
    is_blocked: bool,
}

struct PendingRequest {
    message: ClientMessage,
    /// An earlier link may have carried it.
    is_resent: bool,
}

#[derive(Default)]
pub struct SocketTable {
    sockets: FxHashMap<ReplyAddress, SocketState>,
    /// Sign-ins that the gateway makes for its clients. Each also returns the account's state.
    sign_ins: SignInQueue,
    last_hash: Option<Hash>,
    /// The number of pending requests with `is_resent`.
    resent_count: usize,
}

impl SocketState {
    fn resent_count(&self) -> usize {
        self.pending.iter().filter(|request| request.is_resent).count()
    }

    /// Returns the index of the request that `response` belongs to. Only `auth` has no id.
    fn find_request(&self, id: Option<&RequestId>, response: &Response) -> Option<usize> {
        let is_reply =
            id.is_some() || matches!(response, Response::Welcome { .. } | Response::Error { .. });
        let index = self.pending.iter().position(|request| request.message.get_id() == id);
        index.filter(|_| is_reply && !self.is_blocked)
    }

    fn unblock_socket(&mut self, socket: ReplyAddress, stream: &mut Stream) {
        if std::mem::take(&mut self.is_blocked) {
            for request in &self.pending {
                stream.push_line(&GatewayMessage::Request(socket.0, request.message.clone()));
            }
        }
    }

    /// Responds with `retry` to each pending request, and returns how many were resent.
    fn fail_pending(&mut self, socket: ReplyAddress, batch: &mut DeliveryBatch) -> usize {
        let resent_count = self.resent_count();
        for PendingRequest { message, .. } in std::mem::take(&mut self.pending) {
            batch.add_response(
                &[socket],
                Response::error(message.get_id().cloned(), RejectionReason::Retry),
            );
        }
        resent_count
    }
}

fn is_transient(error: &ApiError) -> bool {
    matches!(
        error.code,
        ErrorCode::Request(RequestError::Overloaded | RequestError::RateLimited)
            | ErrorCode::Rejection(RejectionReason::Retry)
    )
}

impl SocketTable {
    pub fn add_socket(
        &mut self,
        socket: ReplyAddress,
        address: IpAddr,
        handshake: Option<oneshot::Sender<OpenResult>>,
    ) {
        let state =
            SocketState { address, handshake, token: None, pending: Vec::new(), is_blocked: false };
        self.sockets.insert(socket, state);
    }

    /// Returns whether the socket was in the table.
    pub fn remove_socket(&mut self, socket: ReplyAddress) -> bool {
        let Some(removed) = self.sockets.remove(&socket) else { return false };
        self.resent_count -= removed.resent_count();
        self.sign_ins.remove_socket(socket);
        true
    }

    pub fn has_pending_requests(&self) -> bool {
        self.sockets.values().any(|socket| !socket.pending.is_empty())
    }

    pub fn has_players(&self) -> bool {
        self.sockets.values().any(|socket| socket.token.is_some())
    }

    pub fn is_resumed(&self) -> bool {
        self.resent_count == 0 && self.sign_ins.is_empty()
    }

    pub fn handle_opened(
        &mut self,
        socket: ReplyAddress,
        result: OpenResult,
        batch: &mut DeliveryBatch,
    ) {
        let Some(state) = self.sockets.get_mut(&socket) else { return };
        let undelivered = match state.handshake.take() {
            Some(handshake) => handshake.send(result).err(),
            None => Some(result),
        };
        if let Some(Err(rejection)) = undelivered {
            self.close_socket(socket, Response::error(None, rejection), batch);
        }
    }

    fn close_socket(&mut self, socket: ReplyAddress, error: Response, batch: &mut DeliveryBatch) {
        if let Some(state) = self.sockets.get_mut(&socket) {
            self.resent_count -= state.fail_pending(socket, batch);
        }
        self.sign_ins.remove_socket(socket);
        batch.add_response(&[socket], error);
        batch.close_socket(socket, CloseCode::Again);
    }

    pub fn send_request(
        &mut self,
        socket: ReplyAddress,
        message: ClientMessage,
        is_cash_out: bool,
        stream: &mut Stream,
    ) -> Result<(), ApiError> {
        let limit = MAX_PENDING_REQUESTS + if is_cash_out { CASH_OUT_RESERVE } else { 0 };
        let state = self.sockets.get_mut(&socket).filter(|socket| socket.pending.len() < limit);
        let state = state.ok_or(RequestError::RateLimited)?;
        if !state.is_blocked {
            stream.push_line(&GatewayMessage::Request(socket.0, message.clone()));
        } else if state.pending.is_empty() {
            self.sign_ins.prioritize_socket(socket);
        }
        state.pending.push(PendingRequest { message, is_resent: false });
        Ok(())
    }

    pub fn handle_response(
        &mut self,
        socket: ReplyAddress,
        json: &RawValue,
        stream: &mut Stream,
        batch: &mut DeliveryBatch,
    ) {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            r#type: &'a str,
            id: Option<RequestId>,
        }

        let Some(state) = self.sockets.get_mut(&socket) else { return };
        let Some(Envelope { r#type, id }) = wire::parse_json(json.get().as_bytes()) else { return };
        let response = if RESPONSE_TYPES.iter().any(|&(_, name)| name == r#type) {
            // A seed-pair bet's members depend on its game, and the gateway needs none of them.
            Some(Response::Opaque(OpaqueJson(json.to_owned())))
        } else {
            wire::parse_json(json.get().as_bytes())
        };
        let Some(response) = response else { return };
        if let Response::Welcome { token, .. } = &response {
            state.token = Some(token.clone());
        }
        let request_index = state.find_request(id.as_ref(), &response);
        let is_signing_in = id.is_none() && self.sign_ins.is_sent(socket);
        match response {
            Response::Welcome { account, .. } if is_signing_in => {
                self.sign_ins.remove_socket(socket);
                // With resent requests, the account's state is sent after their responses.
                if state.resent_count() == 0 {
                    batch.add_response(&[socket], Response::Account(account));
                }
                state.unblock_socket(socket, stream);
            }
            // If the client is signing in too, the gateway's own token is the likelier to work.
            Response::Error { ref error, .. } if is_signing_in && request_index.is_none() => {
                if is_transient(error) {
                    self.sign_ins.defer_socket(socket);
                } else {
                    self.close_socket(socket, response, batch);
                }
            }
            response => {
                if request_index.is_some_and(|index| state.pending.remove(index).is_resent) {
                    self.resent_count -= 1;
                    // A resent request gets its first response, whose balance may be stale.
                    if state.resent_count() == 0 {
                        self.sign_ins.add_socket(socket);
                        self.sign_ins.prioritize_socket(socket);
                    }
                }
                if state.pending.is_empty() {
                    state.pending = Vec::new();
                }
                batch.add_response(&[socket], response);
            }
        }
    }

    /// Opens every socket on a new link. Its pending requests are resent with their ids after its
    /// sign-in.
    pub fn reopen_sockets(&mut self, stream: &mut Stream, last_hash: Option<Hash>) {
        (self.sign_ins, self.last_hash, self.resent_count) = (SignInQueue::default(), last_hash, 0);
        for (&socket, state) in &mut self.sockets {
            stream.push_line(&GatewayMessage::Open(socket.0, state.address));
            state.pending.iter_mut().for_each(|request| request.is_resent = true);
            self.resent_count += state.pending.len();
            state.is_blocked = true;
            match state.token {
                Some(_) => self.sign_ins.add_socket(socket),
                None => state.unblock_socket(socket, stream),
            }
            if !state.pending.is_empty() {
                self.sign_ins.prioritize_socket(socket);
            }
        }
    }

    /// Sends as many sign-ins as the queue allows.
    pub fn send_sign_ins(&mut self, stream: &mut Stream) {
        while let Some(socket) = self.sign_ins.take_next() {
            let Some(token) = self.sockets.get(&socket).and_then(|socket| socket.token.clone())
            else {
                self.sign_ins.remove_socket(socket);
                continue;
            };
            stream.push_line(&GatewayMessage::Request(
                socket.0,
                ClientMessage::Auth { token, last_hash: self.last_hash },
            ));
        }
    }

    pub fn on_heartbeat(&mut self) {
        self.sign_ins.on_heartbeat();
    }

    /// Fails all pending requests, so that a later link cannot execute one long after it was sent.
    pub fn fail_pending_requests(&mut self, batch: &mut DeliveryBatch) {
        for (&socket, state) in &mut self.sockets {
            self.resent_count -= state.fail_pending(socket, batch);
        }
    }

    /// Fails the pending requests of sockets that still wait for their sign-in.
    pub fn fail_blocked_requests(&mut self, batch: &mut DeliveryBatch) {
        if !self.sign_ins.is_empty() {
            for (&socket, state) in self.sockets.iter_mut().filter(|(_, socket)| socket.is_blocked)
            {
                self.resent_count -= state.fail_pending(socket, batch);
            }
        }
    }
}
