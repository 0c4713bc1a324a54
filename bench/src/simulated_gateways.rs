//! Gateways with no sockets. They use the real NATS protocol, so the engine treats them as real.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use async_nats::{Subject, Subscriber};
use crash_server::cluster::nats::stream::{LinkId, PacketHeader, Stream};
use crash_server::cluster::nats::wire::{self, EngineMessage, GatewayMessage, Sequenced};
use crash_server::cluster::nats::{Bus, HEARTBEAT_INTERVAL, Topic, poll_once, random_id};
use crash_server::config::Settings;
use crash_server::protocol::message::{ClientMessage, Phase};
use futures_util::StreamExt;
use serde::Deserialize;

use crate::process::to_millis;

const TIMEOUT: Duration = Duration::from_secs(120);

/// The members that are read from a response or a broadcast.
#[derive(Deserialize)]
struct MessageHeader {
    #[serde(rename = "type")]
    kind: String,
    code: Option<String>,
}

struct Gateway {
    bus: Bus,
    inbound_subject: Subject,
    feed: Subscriber,
    packets: Subscriber,
    stream: Stream,
}

pub struct GatewayPool {
    url: String,
    gateways: Vec<Gateway>,
    next_heartbeat: Instant,
    /// The round that was open when the gateways linked.
    pub round: Option<u64>,
    pub tick_count: usize,
    pub is_closed: bool,
    /// The player, the type or error code, and the arrival time of each response.
    responses: Vec<(usize, String, Instant)>,
    byte_count: usize,
}

/// The measurements of one request from each player.
pub struct BurstResult {
    pub latencies_ms: Vec<f64>,
    /// In both directions, without NATS's own framing.
    pub byte_count: usize,
}

impl GatewayPool {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            gateways: Vec::new(),
            next_heartbeat: Instant::now(),
            round: None,
            tick_count: 0,
            is_closed: false,
            responses: Vec::new(),
            byte_count: 0,
        }
    }

    /// Links more gateways, each on a connection of its own.
    pub async fn grow_to(&mut self, count: usize) -> Result<()> {
        let settings = Settings::default();
        while self.gateways.len() < count {
            let bus = Bus::connect(std::slice::from_ref(&self.url), &settings).await?;
            let subjects = bus.new_subject_pair(&settings.nats.gateway_name(), Topic::Link);
            let (feed, packets) = (
                bus.subscribe_to(bus.feed_subject()).await?,
                bus.subscribe_to(subjects.outbound).await?,
            );
            let stream = Stream::new(LinkId { gateway: random_id(), engine: 0 });
            self.gateways.push(Gateway {
                bus,
                inbound_subject: subjects.inbound,
                feed,
                packets,
                stream,
            });
            self.exchange_packets()?;
        }
        let is_linked = |gateway: &Gateway| gateway.stream.link.engine != 0;
        self.wait_until("links", |pool| pool.gateways.iter().all(is_linked)).await
    }

    /// Opens a socket whose id is the index `player`.
    pub fn open_socket(&mut self, player: usize) {
        self.send(
            player,
            &GatewayMessage::Open(player as u64, (player as u32).to_be_bytes().into()),
        );
    }

    fn send(&mut self, player: usize, message: &GatewayMessage) {
        let count = self.gateways.len();
        self.gateways[player % count].stream.push_line(message);
    }

    /// Sends a request for each player, evenly over `window`. Each must get an `expected` response.
    pub async fn send_burst(
        &mut self,
        (players, window): (usize, Duration),
        expected: &str,
        mut request: impl FnMut(&mut Self, usize) -> Result<ClientMessage>,
    ) -> Result<BurstResult> {
        let (started_at, mut next) = (Instant::now(), 0);
        let get_due_time =
            |player: usize| started_at + window.mul_f64(player as f64 / players as f64);
        (self.responses, self.byte_count) = (Vec::new(), 0);
        while self.responses.len() < players {
            ensure!(started_at.elapsed() < TIMEOUT, "timed out waiting for {expected}");
            while next < players && get_due_time(next) <= Instant::now() {
                let message = request(self, next)?;
                self.send(next, &GatewayMessage::Request(next as u64, message));
                next += 1;
            }
            self.poll_gateways().await?;
        }
        if let Some((_, actual, _)) = self.responses.iter().find(|response| response.1 != expected)
        {
            bail!("a player got {actual}, expected {expected}; try --slack");
        }
        let latencies_ms = self
            .responses
            .iter()
            .map(|&(player, _, received_at)| to_millis(received_at - get_due_time(player)));
        Ok(BurstResult { latencies_ms: latencies_ms.collect(), byte_count: self.byte_count })
    }

    pub async fn wait_until(
        &mut self,
        description: &str,
        is_done: impl Fn(&Self) -> bool,
    ) -> Result<()> {
        let started_at = Instant::now();
        while !is_done(self) {
            ensure!(started_at.elapsed() < TIMEOUT, "timed out waiting for {description}");
            self.poll_gateways().await?;
        }
        Ok(())
    }

    async fn poll_gateways(&mut self) -> Result<()> {
        self.exchange_packets()?;
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(())
    }

    fn exchange_packets(&mut self) -> Result<()> {
        let now = Instant::now();
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + HEARTBEAT_INTERVAL;
            self.gateways.iter_mut().for_each(|gateway| gateway.stream.on_heartbeat());
        }
        for (index, gateway) in self.gateways.iter_mut().enumerate() {
            while let Some(Some(broadcast)) = poll_once(gateway.feed.next()) {
                if index == 0 {
                    let (broadcast, _) =
                        wire::decode_payload::<Sequenced<MessageHeader>>(&broadcast.payload)
                            .context("cannot decode a broadcast")?;
                    self.tick_count += usize::from(broadcast.message.kind == "tick");
                    self.is_closed |= broadcast.message.kind == "closed";
                }
            }
            while let Some(Some(packet)) = poll_once(gateway.packets.next()) {
                let (header, batch) = wire::decode_payload::<PacketHeader>(&packet.payload)
                    .context("cannot decode a packet")?;
                ensure!(header.link.engine != 0, "the engine has dropped a gateway");
                if std::mem::replace(&mut gateway.stream.link, header.link).engine == 0 {
                    gateway.stream.push_line(&GatewayMessage::RequestSnapshot);
                }
                self.byte_count += packet.payload.len();
                for message in wire::parse_lines::<EngineMessage<MessageHeader>>(
                    gateway.stream.receive_batch(&header, &batch),
                ) {
                    match message {
                        EngineMessage::Response(player, MessageHeader { kind, code }) => {
                            self.responses.push((player as usize, code.unwrap_or(kind), now));
                        }
                        EngineMessage::Snapshot(snapshot)
                            if snapshot.hello.phase == Phase::Waiting =>
                        {
                            self.round = snapshot.hello.round;
                        }
                        _ => {}
                    }
                }
            }
            while let Some(packet) = gateway.stream.next_packet() {
                self.byte_count += packet.len();
                gateway.bus.publish_payload(&gateway.inbound_subject, packet);
            }
        }
        Ok(())
    }
}
