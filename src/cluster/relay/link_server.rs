//! Publishes each broadcast once, and serves the link of each gateway.

use std::sync::Arc;

use async_nats::{Message, Subject, Subscriber};
use futures_util::StreamExt;
use rustc_hash::FxHashMap;

use super::echo_probe::EchoProbe;
use super::link::{self, Link};
use super::remote_session::{SessionTasks, TaskOutput};
use crate::api::fanout::{RelayItem, RelaySubscriber};
use crate::api::player_session::PlayerSession;
use crate::api::{App, Backend, SocketSession};
use crate::cluster::nats::stream::{LinkId, PacketHeader};
use crate::cluster::nats::wire::{self, EngineMessage, GatewayMessage, Sequenced, Snapshot};
use crate::cluster::nats::{self, Bus, BusError, Topic};
use crate::engine::input::ReplyAddress;
use crate::protocol::message::Broadcast;

/// The work between two yields, so that reading requests never waits for a cash-out burst.
const RESPONSES_PER_POLL: usize = 256;
const PACKETS_PER_POLL: usize = 64;
/// The capacity of a subscription's queue in async-nats.
const MAX_QUEUED_PACKETS: usize = 65_536;
const MAX_LINKS: usize = 4096;
/// How long a stopping engine waits for its last responses to be acknowledged.
const SHUTDOWN_TIMEOUT_HEARTBEATS: u32 = 8;

pub struct Relay {
    app: Arc<App>,
    bus: Bus,
    subscriber: RelaySubscriber,
    feed: Subject,
    run: u64,
    next_broadcast: u64,
    /// The chain index in the last `waiting`.
    index: u32,
    /// Keyed by [`link::get_link_slot`].
    links: FxHashMap<u64, Link>,
    last_link_id: u64,
    echo_probe: EchoProbe,
    tasks: SessionTasks,
    /// The readiness last sent to the gateways.
    not_ready_reason: Option<String>,
    /// Counts down once the server is stopping.
    shutdown_heartbeats_left: Option<u32>,
}

impl Relay {
    /// The returned future runs until the fan-out closes.
    pub async fn start_relay(
        app: Arc<App>,
        bus: Bus,
        subscriber: RelaySubscriber,
    ) -> Result<impl Future<Output = ()>, BusError> {
        let (packets, run) = (bus.subscribe_to_gateways(Topic::Link).await?, nats::random_id());
        let echo_subject = bus.new_echo_subject();
        let echoes = bus.subscribe_to(echo_subject.clone()).await?;
        let relay = Self {
            echo_probe: EchoProbe::new(echo_subject),
            not_ready_reason: app.get_readiness().reason,
            app,
            feed: bus.feed_subject(),
            bus,
            subscriber,
            run,
            next_broadcast: 0,
            index: 0,
            links: FxHashMap::default(),
            last_link_id: run,
            tasks: SessionTasks::new(),
            shutdown_heartbeats_left: None,
        };
        Ok(relay.serve_links(packets, echoes))
    }

    async fn serve_links(mut self, mut packets: Subscriber, mut echoes: Subscriber) {
        let (mut heartbeats, mut keep_alives) = (nats::heartbeat_timer(), nats::keep_alive_timer());
        let mut barriers = self.app.read_tracker.register_relay();
        while !self.is_done() {
            tokio::select! {
                _ = heartbeats.tick() => self.on_heartbeat(),
                _ = keep_alives.tick() => self.check_keep_alives(&mut packets),
                Some(request) = barriers.recv() => self.echo_probe.add_barrier(request, &self.bus),
                Some(echo) = echoes.next() => {
                    if self.echo_probe.has_barriers() {
                        self.receive_queued(&mut packets, MAX_QUEUED_PACKETS);
                    }
                    self.echo_probe.handle_echo(&echo);
                }
                Some(packet) = packets.next() => self.receive_packet(packet),
                Some(Ok(output)) = self.tasks.join_next() => self.resume_session(output),
                () = self.subscriber.wait_for_item(), if self.shutdown_heartbeats_left.is_none() => {}
            }
            self.receive_queued(&mut packets, PACKETS_PER_POLL);
            while let Some(Ok(output)) = self.tasks.try_join_next() {
                self.resume_session(output);
            }
            for _ in 0..RESPONSES_PER_POLL {
                let Some(item) = self.subscriber.take_item() else { break };
                self.forward_item(item);
            }
            self.links.values_mut().for_each(|link| link.flush_packets(&self.bus));
            tokio::task::yield_now().await;
        }
    }

    fn receive_queued(&mut self, packets: &mut Subscriber, max_count: usize) {
        for _ in 0..max_count {
            let Some(Some(packet)) = nats::poll_once(packets.next()) else { break };
            self.receive_packet(packet);
        }
    }

    /// Drops the links whose gateways have stopped sending, which applies the disconnect rule.
    fn check_keep_alives(&mut self, packets: &mut Subscriber) {
        self.echo_probe.on_tick(&self.bus);
        let has_own_outage = self.echo_probe.has_failed();
        self.links.values_mut().for_each(|link| link.on_keep_alive_tick(has_own_outage));
        if self.links.values().any(Link::has_timed_out) {
            self.receive_queued(packets, MAX_QUEUED_PACKETS);
            self.links
                .extract_if(|_, link| link.has_timed_out())
                .for_each(|(_, link)| link.close_sessions());
        }
    }

    fn is_done(&self) -> bool {
        self.shutdown_heartbeats_left.is_some_and(|left| {
            left == 0 || self.links.values().all(|link| link.stream.backlog_bytes() == 0)
        })
    }

    fn on_heartbeat(&mut self) {
        self.shutdown_heartbeats_left =
            self.shutdown_heartbeats_left.map(|left| left.saturating_sub(1));
        self.links.values_mut().for_each(|link| link.stream.on_heartbeat());
        let not_ready_reason = self.app.get_readiness().reason;
        if not_ready_reason != self.not_ready_reason {
            self.links.values_mut().for_each(|link| {
                link.queue_message(&EngineMessage::NotReady(not_ready_reason.clone()))
            });
            self.not_ready_reason = not_ready_reason;
        }
        let sockets = self.links.values().map(Link::socket_count).sum();
        self.app.pipeline.monitor().set_gateway_counts(self.links.len(), sockets);
    }

    fn receive_packet(&mut self, packet: Message) {
        let Some((header, batch)) = wire::decode_payload::<PacketHeader>(&packet.payload) else {
            return;
        };
        if header.link.engine == 0 {
            return self.accept_link(packet.subject, header.link);
        }
        let link = self.links.get_mut(&link::get_link_slot(header.link));
        let Some(link) = link.filter(|link| link.has_identity(&packet.subject, header.link)) else {
            let unknown = wire::encode_payload(&PacketHeader::for_unknown_link(header.link), &[]);
            return self.bus.publish_payload(&self.bus.get_reply_subject(&packet.subject), unknown);
        };
        link.mark_alive();
        for line in wire::parse_lines(link.stream.receive_batch(&header, &batch)) {
            match line {
                GatewayMessage::Open(socket, address) => {
                    link.open_socket(&self.app, socket, address)
                }
                GatewayMessage::Request(socket, message) => {
                    link.handle_request(socket, message, &mut self.tasks)
                }
                GatewayMessage::Close(socket) => link.close_socket(socket),
                GatewayMessage::RequestSnapshot => {
                    link.queue_message(&EngineMessage::Snapshot(Box::new(Snapshot {
                        run: self.run,
                        next: self.next_broadcast,
                        hello: self.subscriber.build_hello(),
                        index: self.index,
                        max_connections_per_ip: self.app.settings.server.max_connections_per_ip,
                        frame_origins: self.app.get_frame_origins(),
                    })))
                }
            }
        }
    }

    /// A gateway that is not accepted retries at its next heartbeat.
    fn accept_link(&mut self, from: Subject, requested: LinkId) {
        self.last_link_id += 1;
        let id = LinkId { engine: self.last_link_id, ..requested };
        let is_repeat = self.links.values().any(|link| link.stream.link.gateway == id.gateway);
        let has_capacity =
            self.links.len() < MAX_LINKS && !self.links.contains_key(&link::get_link_slot(id));
        if !is_repeat && has_capacity && self.shutdown_heartbeats_left.is_none() {
            self.links.values_mut().for_each(|link| link.release_permits_of(&from));
            let mut link = Link::new(&self.bus, from, id);
            link.queue_message(&EngineMessage::Ledger(self.app.store_id));
            link.queue_message(&EngineMessage::NotReady(self.not_ready_reason.clone()));
            self.links.insert(link::get_link_slot(id), link);
        }
    }

    fn resume_session(&mut self, (remote_id, mut session, rejection): TaskOutput) {
        let (slot, socket) = link::split_remote_id(remote_id);
        match self.links.get_mut(&slot) {
            Some(link) => link.resume_session(socket, session, rejection, &mut self.tasks),
            None => PlayerSession::end_session(&mut session),
        }
    }

    fn forward_item(&mut self, item: RelayItem) {
        match item {
            RelayItem::Response(remote_id, response) => {
                if let Some((link, socket)) = self.find_link(remote_id) {
                    link.queue_message(&EngineMessage::Response(socket, &response));
                }
            }
            RelayItem::Broadcast(broadcast) => self.publish_broadcast(&broadcast.message),
            RelayItem::End => {
                self.shutdown_heartbeats_left = Some(SHUTDOWN_TIMEOUT_HEARTBEATS);
                self.links
                    .values_mut()
                    .for_each(|link| link.queue_message(&EngineMessage::Shutdown));
            }
        }
    }

    fn find_link(&mut self, remote_id: ReplyAddress) -> Option<(&mut Link, u64)> {
        let (slot, socket) = link::split_remote_id(remote_id);
        Some((self.links.get_mut(&slot)?, socket))
    }

    fn publish_broadcast(&mut self, message: &Broadcast) {
        let number = self.next_broadcast;
        self.next_broadcast += 1;
        self.bus.publish_payload(
            &self.feed,
            wire::encode_payload(&Sequenced { run: self.run, number, message }, &[]),
        );
        if let Broadcast::Waiting(waiting) = message {
            self.index = waiting.index;
        }
        if wire::is_event(message) {
            self.links
                .values_mut()
                .for_each(|link| link.queue_message(&EngineMessage::Event(number)));
        }
    }
}
