//! The engine's end of one gateway's link: the stream, and a session for each socket.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use async_nats::Subject;

use super::remote_session::{RemoteSession, SessionTasks};
use crate::api::fanout::FIRST_REMOTE_SOCKET;
use crate::api::player_session::PlayerSession;
use crate::api::{App, SocketSession};
use crate::cluster::nats::Bus;
use crate::cluster::nats::stream::{LinkId, Stream};
use crate::cluster::nats::wire::EngineMessage;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::RequestError;
use crate::protocol::message::{ClientMessage, Response};

/// Above the responses to a round in which every player of a gateway wins twice.
const MAX_BACKLOG_BYTES: usize = 256 << 20;
/// In ticks of 50 ms: under 0.9 s, and 3 s.
const GATEWAY_TIMEOUT_TICKS: u32 = 17;
const OUTAGE_TIMEOUT_TICKS: u32 = 60;
const MAX_SOCKETS: usize = 1_000_000;
/// A remote socket's id is `FIRST_REMOTE_SOCKET + slot * SOCKET_ID_RANGE + socket`.
const SOCKET_ID_RANGE: u64 = 1 << 40;

pub fn get_link_slot(link: LinkId) -> u64 {
    link.engine % (FIRST_REMOTE_SOCKET / SOCKET_ID_RANGE)
}

/// Returns the link's slot and the gateway's socket id.
pub fn split_remote_id(remote_id: ReplyAddress) -> (u64, u64) {
    (remote_id.0 % FIRST_REMOTE_SOCKET / SOCKET_ID_RANGE, remote_id.0 % SOCKET_ID_RANGE)
}

/// Dropping it disconnects all of its players.
pub struct Link {
    pub stream: Stream,
    inbound: Subject,
    outbound: Subject,
    sessions: HashMap<u64, RemoteSession>,
    /// Keep-alive ticks since the last packet.
    idle_ticks: u32,
    /// Whether the engine's own connection has failed since the last packet.
    is_in_outage: bool,
}

impl Link {
    pub fn new(bus: &Bus, inbound: Subject, id: LinkId) -> Self {
        tracing::info!(subject = %inbound, "a gateway has linked");
        let outbound = bus.get_reply_subject(&inbound);
        Self {
            stream: Stream::new(id),
            inbound,
            outbound,
            sessions: HashMap::new(),
            idle_ticks: 0,
            is_in_outage: false,
        }
    }

    /// Compares the subject too, because permissions reserve it for one gateway.
    pub fn has_identity(&self, subject: &Subject, id: LinkId) -> bool {
        self.stream.link == id && self.inbound == *subject
    }

    /// When `gateway` requests a new link, its sockets must not count twice against their
    /// addresses. The old sessions remain until this link times out.
    pub fn release_permits_of(&mut self, gateway: &Subject) {
        if self.inbound == *gateway {
            self.sessions.values_mut().for_each(|session| session.permit = None);
        }
    }

    pub fn socket_count(&self) -> usize {
        self.sessions.len()
    }

    pub fn mark_alive(&mut self) {
        (self.idle_ticks, self.is_in_outage) = (0, false);
    }

    /// While the engine's own connection to NATS is down, silence does not show a dead gateway.
    /// The link then gets the longer timeout, in which both ends can change NATS servers.
    pub fn on_keep_alive_tick(&mut self, has_own_outage: bool) {
        self.idle_ticks = self.idle_ticks.saturating_add(1);
        self.is_in_outage |= has_own_outage;
    }

    pub fn has_timed_out(&self) -> bool {
        let timeout = if self.is_in_outage { OUTAGE_TIMEOUT_TICKS } else { GATEWAY_TIMEOUT_TICKS };
        self.idle_ticks > timeout || self.stream.backlog_bytes() > MAX_BACKLOG_BYTES
    }

    pub fn close_sessions(self) {
        tracing::warn!(subject = %self.inbound, sockets = self.socket_count(), "a gateway link timed out");
    }

    pub fn queue_message(&mut self, line: &EngineMessage<&Response>) {
        self.stream.push_line(line);
    }

    pub fn flush_packets(&mut self, bus: &Bus) {
        while let Some(packet) = self.stream.next_packet() {
            bus.publish_payload(&self.outbound, packet);
        }
    }

    pub fn open_socket(&mut self, app: &Arc<App>, socket: u64, address: IpAddr) {
        let result = if socket >= SOCKET_ID_RANGE || self.sessions.contains_key(&socket) {
            Err(RequestError::BadRequest.into())
        } else if self.sessions.len() >= MAX_SOCKETS {
            Err(RequestError::Overloaded.into())
        } else {
            let remote_id = ReplyAddress(
                FIRST_REMOTE_SOCKET + get_link_slot(self.stream.link) * SOCKET_ID_RANGE + socket,
            );
            let session = app
                .admission
                .acquire_address_permit(address)
                .map(|permit| RemoteSession::new(app.clone(), remote_id, address, permit));
            session.map(|session| drop(self.sessions.insert(socket, session)))
        };
        self.queue_message(&EngineMessage::Opened(socket, result));
    }

    pub fn handle_request(
        &mut self,
        socket: u64,
        message: ClientMessage,
        tasks: &mut SessionTasks,
    ) {
        if let Some(rejection) = self
            .sessions
            .get_mut(&socket)
            .and_then(|session| session.handle_request(message, tasks))
        {
            self.queue_message(&EngineMessage::Response(socket, &rejection));
        }
    }

    pub fn close_socket(&mut self, socket: u64) {
        if self.sessions.get_mut(&socket).is_some_and(RemoteSession::close_session) {
            self.sessions.remove(&socket);
        }
    }

    /// Takes a session back from its task, and passes it the queued requests.
    pub fn resume_session(
        &mut self,
        socket: u64,
        mut player: PlayerSession,
        rejection: Option<Response>,
        tasks: &mut SessionTasks,
    ) {
        let Some(session) = self.sessions.get_mut(&socket) else { return player.end_session() };
        let (queued, is_closed) = session.resume_session(player);
        rejection
            .inspect(|rejection| self.queue_message(&EngineMessage::Response(socket, rejection)));
        queued.into_iter().for_each(|message| self.handle_request(socket, message, tasks));
        if is_closed {
            self.close_socket(socket);
        }
    }
}
