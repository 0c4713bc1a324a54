//! The gateway's end of the link to the engine: connecting, detecting failure and reconnecting.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::feed_follower::FeedFollower;
use super::response_cache::ResponseCache;
use super::socket_table::SocketTable;
use crate::api::fanout::{DeliveryBatch, Fanout};
use crate::api::limits::AdmissionControl;
use crate::cluster::nats::stream::{LinkId, PacketHeader, Stream};
use crate::cluster::nats::wire::{self, EngineMessage, GatewayMessage};
use crate::cluster::nats::{self, LINK_TIMEOUT_HEARTBEATS};
use crate::domain::rejection::RejectionReason;
use crate::engine::input::ReplyAddress;
use crate::fair::hash::Hash;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::ClientMessage;

/// Missed heartbeats after which clients get `paused`, and after which their requests fail.
const PAUSE_HEARTBEATS: u32 = 6;
const REQUEST_TIMEOUT_HEARTBEATS: u32 = 20;
/// Missed heartbeats before an "unknown link" packet is believed: a second engine also sends one.
const UNKNOWN_LINK_HEARTBEATS: u32 = 3;
/// How long a new link's snapshot request waits for the responses that precede it.
const RESUME_TIMEOUT_HEARTBEATS: u32 = 8;
/// Above the first backlog only cash-outs are accepted. Above the second the link is dropped.
const BUSY_BYTES: usize = 32 << 20;
const MAX_BACKLOG_BYTES: usize = 128 << 20;

pub struct Uplink {
    fanout: Arc<Fanout>,
    admission: Arc<AdmissionControl>,
    cache: Arc<ResponseCache>,
    stream: Stream,
    /// The stream of a link that timed out here, until a new link is up. A stalled engine still
    /// has that link, so cash-outs and cancels are sent on it, but no heartbeats.
    previous_stream: Option<Stream>,
    /// Acknowledges `Shutdown`, so that the engine can exit at once.
    last_packet: Option<Bytes>,
    sockets: SocketTable,
    follower: FeedFollower,
    /// Whether a packet has arrived within `PAUSE_HEARTBEATS`.
    is_connected: bool,
    /// Unlike the stream's count, this one continues across links.
    missed_heartbeats: u32,
    /// Whether `Ledger` has arrived on this stream.
    is_linked: bool,
    ledger: Option<Hash>,
    not_ready_reason: Option<String>,
    is_closing: bool,
    link_age_heartbeats: u32,
    is_snapshot_requested: bool,
    pub frame_origins: Vec<String>,
}

fn new_stream() -> Stream {
    Stream::new(LinkId { gateway: nats::random_id(), engine: 0 })
}

impl Uplink {
    pub fn new(
        fanout: Arc<Fanout>,
        admission: Arc<AdmissionControl>,
        cache: Arc<ResponseCache>,
    ) -> Self {
        Self {
            follower: FeedFollower::new(fanout.get_active_rules()),
            fanout,
            admission,
            cache,
            stream: new_stream(),
            previous_stream: None,
            last_packet: None,
            sockets: SocketTable::default(),
            is_connected: false,
            missed_heartbeats: 0,
            is_linked: false,
            ledger: None,
            not_ready_reason: None,
            is_closing: false,
            link_age_heartbeats: 0,
            is_snapshot_requested: false,
            frame_origins: Vec::new(),
        }
    }

    pub fn accepts_requests(&self) -> bool {
        self.is_connected && !self.is_closing
    }

    pub fn stop_accepting_requests(&mut self) {
        self.is_closing = true;
    }

    pub fn has_no_pending_requests(&self) -> bool {
        !self.sockets.has_pending_requests()
    }

    pub fn fail_pending_requests(&mut self) {
        self.deliver_batch(|uplink, delivery| uplink.sockets.fail_pending_requests(delivery));
    }

    pub fn is_up_to_date(&self) -> bool {
        !self.follower.needs_snapshot()
    }

    /// The reason that `/readyz` reports, if the gateway is not ready.
    pub fn not_ready_reason(&self) -> Option<&str> {
        if self.is_connected && self.follower.has_snapshot() {
            self.not_ready_reason.as_deref()
        } else {
            Some("The gateway cannot reach the engine.")
        }
    }

    /// The round in which a local player may have an open bet, unless the engine has timed out.
    pub fn get_round_with_bets(&self) -> Option<u64> {
        let may_reconnect = self.missed_heartbeats < REQUEST_TIMEOUT_HEARTBEATS;
        self.follower.open_round().filter(|_| may_reconnect && self.sockets.has_players())
    }

    pub fn is_drained(&self) -> bool {
        !self.is_connected || self.stream.backlog_bytes() == 0
    }

    /// The receiver gets the engine's result, or is closed if the gateway is disconnected.
    pub fn open_socket(
        &mut self,
        socket: ReplyAddress,
        address: IpAddr,
    ) -> Result<oneshot::Receiver<Result<(), ApiError>>, ApiError> {
        if !self.follower.has_snapshot() {
            return Err(RequestError::Overloaded
                .with_message("this gateway has not connected to the engine yet"));
        }
        let (sender, result) = oneshot::channel();
        self.sockets.add_socket(socket, address, self.is_connected.then_some(sender));
        self.push_message(&GatewayMessage::Open(socket.0, address));
        Ok(result)
    }

    pub fn send_request(
        &mut self,
        socket: ReplyAddress,
        message: ClientMessage,
    ) -> Result<(), ApiError> {
        let is_cash_out = matches!(message, ClientMessage::Cashout { .. });
        let ends_bet = is_cash_out || matches!(message, ClientMessage::Cancel { .. });
        // An engine that is stalled, or behind a one-way partition, still gets these in time.
        let may_send = if ends_bet { self.is_linked } else { self.is_connected };
        if !may_send || self.is_closing {
            if let Some(stream) = self.previous_stream.as_mut().filter(|_| ends_bet) {
                stream.push_line(&GatewayMessage::Request(socket.0, message));
            }
            // Not `paused`: this request, or an earlier one with its id, may take effect.
            return Err(RejectionReason::Retry.into());
        }
        if !is_cash_out && self.stream.backlog_bytes() > BUSY_BYTES {
            return Err(RequestError::Overloaded.into());
        }
        self.sockets.send_request(socket, message, is_cash_out, &mut self.stream)
    }

    pub fn close_socket(&mut self, socket: ReplyAddress) {
        if self.sockets.remove_socket(socket) {
            self.push_message(&GatewayMessage::Close(socket.0));
        }
    }

    /// Without a link the message is dropped: the next link starts from the socket table.
    fn push_message(&mut self, message: &GatewayMessage) {
        if self.is_linked {
            self.stream.push_line(message);
        }
    }

    pub fn next_packet(&mut self) -> Option<Bytes> {
        if self.is_linked {
            self.sockets.send_sign_ins(&mut self.stream);
        }
        let may_request =
            self.is_connected && !self.is_snapshot_requested && self.follower.needs_snapshot();
        if may_request
            && (self.sockets.is_resumed() || self.link_age_heartbeats >= RESUME_TIMEOUT_HEARTBEATS)
        {
            self.is_snapshot_requested = true;
            self.stream.push_line(&GatewayMessage::RequestSnapshot);
        }
        self.previous_stream.take_if(|stream| stream.backlog_bytes() > BUSY_BYTES);
        let packet =
            self.last_packet.take().or_else(|| self.previous_stream.as_mut()?.next_packet());
        packet.or_else(|| self.stream.next_packet())
    }

    pub fn request_keep_alive(&mut self) {
        if self.is_linked {
            self.stream.request_keep_alive();
        }
    }

    fn deliver_batch(&mut self, fill: impl FnOnce(&mut Self, &mut DeliveryBatch)) {
        let fanout = self.fanout.clone();
        let mut delivery = DeliveryBatch::new(&fanout);
        fill(self, &mut delivery);
        delivery.send_to_shards();
    }

    pub fn on_heartbeat(&mut self) {
        self.stream.on_heartbeat();
        self.link_age_heartbeats = self.link_age_heartbeats.saturating_add(1);
        self.missed_heartbeats = self.missed_heartbeats.saturating_add(1);
        self.sockets.on_heartbeat();
        self.deliver_batch(|uplink, delivery| {
            // With a one-way partition, further heartbeats would suppress the disconnect rule.
            let stream = &uplink.stream;
            let is_lost =
                stream.link.engine != 0 && stream.missed_heartbeats() > LINK_TIMEOUT_HEARTBEATS;
            if is_lost || stream.backlog_bytes() > MAX_BACKLOG_BYTES {
                uplink.drop_link(delivery);
            }
            match uplink.missed_heartbeats {
                PAUSE_HEARTBEATS => uplink.mark_disconnected(delivery),
                REQUEST_TIMEOUT_HEARTBEATS => uplink.sockets.fail_pending_requests(delivery),
                _ => {}
            }
            if uplink.link_age_heartbeats.is_multiple_of(REQUEST_TIMEOUT_HEARTBEATS) {
                uplink.sockets.fail_blocked_requests(delivery);
            }
        });
    }

    fn mark_connected(&mut self) {
        self.missed_heartbeats = 0;
        if !std::mem::replace(&mut self.is_connected, true) {
            tracing::info!("connected to the engine");
        }
    }

    fn mark_disconnected(&mut self, delivery: &mut DeliveryBatch) {
        if std::mem::take(&mut self.is_connected) {
            tracing::warn!("disconnected from the engine");
            self.follower.pause_feed(delivery);
        }
    }

    fn drop_link(&mut self, delivery: &mut DeliveryBatch) {
        self.mark_disconnected(delivery);
        let stream = std::mem::replace(&mut self.stream, new_stream());
        if self.is_linked {
            self.previous_stream = Some(stream);
        }
        (self.is_linked, self.is_snapshot_requested) = (false, false);
    }

    fn establish_link(&mut self, ledger: Hash, delivery: &mut DeliveryBatch) {
        if self.ledger.replace(ledger).is_some_and(|last| last != ledger) {
            // The new ledger does not have their ids, and would execute them again.
            tracing::warn!("the engine has another ledger; pending requests fail with `retry`");
            self.sockets.fail_pending_requests(delivery);
        }
        (self.is_linked, self.link_age_heartbeats, self.previous_stream) = (true, 0, None);
        self.mark_connected();
        // The engine may have restarted with other data.
        self.cache.clear();
        self.sockets.reopen_sockets(&mut self.stream, self.follower.last_hash());
    }

    /// Processes a message from the feed subject.
    pub fn handle_broadcast(&mut self, payload: &Bytes) {
        if let Some((broadcast, _)) = wire::decode_payload(payload) {
            self.deliver_batch(|uplink, delivery| {
                uplink.follower.handle_broadcast(broadcast, delivery)
            });
        }
    }

    /// Processes a packet of the link.
    pub fn receive_packet(&mut self, payload: &Bytes) {
        let Some((header, batch)) = wire::decode_payload::<PacketHeader>(payload) else { return };
        if header.link.gateway != self.stream.link.gateway {
            return;
        }
        if self.stream.link.engine == 0 {
            self.stream.link = header.link;
        }
        if self.stream.link.engine == 0 {
            return;
        }
        if header.link != self.stream.link {
            if self.stream.missed_heartbeats() >= UNKNOWN_LINK_HEARTBEATS {
                self.deliver_batch(Self::drop_link);
            }
            return;
        }
        if self.is_linked {
            self.mark_connected();
        }
        let lines = wire::parse_lines(self.stream.receive_batch(&header, &batch));
        self.deliver_batch(|uplink, delivery| {
            lines.for_each(|message| uplink.handle_message(message, delivery))
        });
    }

    fn handle_message(&mut self, message: EngineMessage<&RawValue>, delivery: &mut DeliveryBatch) {
        match message {
            EngineMessage::Ledger(ledger) => self.establish_link(ledger, delivery),
            EngineMessage::NotReady(not_ready_reason) => self.not_ready_reason = not_ready_reason,
            EngineMessage::Opened(socket, result) => {
                self.sockets.handle_opened(ReplyAddress(socket), result, delivery)
            }
            EngineMessage::Response(socket, response) => {
                self.sockets.handle_response(
                    ReplyAddress(socket),
                    response,
                    &mut self.stream,
                    delivery,
                );
            }
            EngineMessage::Event(number) => self.follower.handle_event_marker(number, delivery),
            EngineMessage::Snapshot(mut snapshot) => {
                self.is_snapshot_requested = false;
                self.admission.set_max_connections_per_ip(snapshot.max_connections_per_ip);
                self.frame_origins = std::mem::take(&mut snapshot.frame_origins);
                self.follower.apply_snapshot(*snapshot, delivery);
            }
            EngineMessage::Shutdown => {
                self.stream.on_heartbeat();
                self.last_packet = self.stream.next_packet();
                self.drop_link(delivery);
            }
        }
    }
}
