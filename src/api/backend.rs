//! What the players' port needs from its process, which is the engine's or a gateway.

use std::net::IpAddr;
use std::sync::Arc;

use super::fanout::Fanout;
use super::health::Readiness;
use super::limits::AdmissionControl;
use super::read_tracker::ReadTracker;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::ApiError;
use crate::protocol::message::ClientMessage;

pub trait Backend: Send + Sync + 'static {
    type Session: SocketSession;

    fn admission(&self) -> &Arc<AdmissionControl>;

    fn fanout(&self) -> &Arc<Fanout>;

    /// `None` in a process that has no engine.
    fn read_tracker(&self) -> Option<Arc<ReadTracker>>;

    fn get_readiness(&self) -> Readiness;

    /// The origins that may embed the game in a frame.
    fn get_frame_origins(&self) -> Vec<String>;

    /// Called for an admitted socket, before the handshake's response.
    fn open_session(
        self: Arc<Self>,
        socket: ReplyAddress,
        address: IpAddr,
    ) -> impl Future<Output = Result<Self::Session, ApiError>> + Send;
}

/// Passes one socket's requests to the engine.
pub trait SocketSession: Send + 'static {
    /// On `Ok`, the response is sent through the fan-out.
    fn handle_message(
        &mut self,
        message: ClientMessage,
    ) -> impl Future<Output = Result<(), ApiError>> + Send;

    /// Called after the socket's last request.
    fn end_session(&mut self);
}
