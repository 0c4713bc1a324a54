//! A gateway's shared state, and the task that runs its link to the engine.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_nats::{Subject, Subscriber};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, RwLock, Semaphore};
use tokio::time::timeout;

use super::response_cache::ResponseCache;
use super::uplink::Uplink;
use crate::api::fanout::Fanout;
use crate::api::limits::AdmissionControl;
use crate::api::read_tracker::ReadTracker;
use crate::api::{Backend, Readiness, SocketSession};
use crate::cluster::nats::{self, Bus, BusError, Topic};
use crate::config::{Settings, SubjectToken};
use crate::domain::signed::Document;
use crate::engine::input::ReplyAddress;
use crate::fair::hash::sha256;
use crate::protocol::error::ApiError;
use crate::protocol::message::{ActiveRules, ClientMessage};

/// How long startup, a handshake or shutdown waits for the engine before continuing.
pub(super) const ENGINE_TIMEOUT: Duration = Duration::from_secs(2);
/// A page of rounds can be a megabyte, and NATS drops a client with 64 MB pending.
const MAX_CONCURRENT_PAGES: usize = 32;

pub struct Gateway {
    pub(super) name: SubjectToken,
    pub(super) bus: Bus,
    pub(super) admission: Arc<AdmissionControl>,
    pub(super) fanout: Arc<Fanout>,
    pub(super) cache: Arc<ResponseCache>,
    pub(super) page_permits: Semaphore,
    /// Each forwarded request holds a read lock, so that shutdown can wait for them all.
    pub(super) http_in_flight: RwLock<()>,
    pub(super) uplink: Mutex<Uplink>,
    has_output: Notify,
    pub(super) is_stopping: AtomicBool,
}

impl Gateway {
    /// Returns after the engine's first snapshot, or after `ENGINE_TIMEOUT`.
    pub async fn start_node(settings: &Settings, bus: Bus) -> Result<Arc<Self>, BusError> {
        let name = settings.nats.gateway_name();
        let subjects = bus.new_subject_pair(&name, Topic::Link);
        let (feed, packets) = (
            bus.subscribe_to(bus.feed_subject()).await?,
            bus.subscribe_to(subjects.outbound).await?,
        );
        // Placeholders: no socket is admitted before the first snapshot replaces them.
        let (mode, policy, rules) =
            (settings.mode(), settings.policy(), Document::new(settings.rules()));
        let active_rules = ActiveRules { mode, policy, rules, rules_hash: sha256(&[]) };
        let (admission, fanout) = (
            Arc::new(AdmissionControl::new(settings)),
            Arc::new(Fanout::start_shards(active_rules, None)),
        );
        let cache = Arc::new(ResponseCache::default());
        let gateway = Arc::new(Self {
            uplink: Mutex::new(Uplink::new(fanout.clone(), admission.clone(), cache.clone())),
            name,
            bus,
            admission,
            fanout,
            cache,
            page_permits: Semaphore::new(MAX_CONCURRENT_PAGES),
            http_in_flight: RwLock::new(()),
            has_output: Notify::new(),
            is_stopping: AtomicBool::new(false),
        });
        tokio::spawn(gateway.clone().run_link(subjects.inbound, feed, packets));
        let has_state = timeout(ENGINE_TIMEOUT, gateway.fanout.wait_for_state()).await.is_ok();
        gateway.bus.check_permissions().await?;
        if !has_state {
            tracing::warn!(
                "no engine has responded yet; check `serve --nats`, --game and the permissions"
            );
        }
        Ok(gateway)
    }

    async fn run_link(self: Arc<Self>, to: Subject, mut feed: Subscriber, mut packets: Subscriber) {
        let (mut heartbeats, mut keep_alives) = (nats::heartbeat_timer(), nats::keep_alive_timer());
        loop {
            tokio::select! {
                _ = heartbeats.tick() => self.uplink.lock().on_heartbeat(),
                _ = keep_alives.tick() => self.uplink.lock().request_keep_alive(),
                Some(broadcast) = feed.next() => self.uplink.lock().handle_broadcast(&broadcast.payload),
                Some(packet) = packets.next() => {
                    // A broadcast is published before the packet with its event marker.
                    while let Some(Some(broadcast)) = nats::poll_once(feed.next()) {
                        self.uplink.lock().handle_broadcast(&broadcast.payload);
                    }
                    self.uplink.lock().receive_packet(&packet.payload);
                }
                () = self.has_output.notified() => {}
            }
            while let Some(packet) = self.uplink.lock().next_packet() {
                self.bus.publish_payload(&to, packet);
            }
            // Let the socket tasks fill the next batch.
            tokio::task::yield_now().await;
        }
    }

    fn update_uplink<T>(&self, update: impl FnOnce(&mut Uplink) -> T) -> T {
        let result = update(&mut self.uplink.lock());
        self.has_output.notify_one();
        result
    }
}

impl Backend for Gateway {
    type Session = ProxySession;

    fn admission(&self) -> &Arc<AdmissionControl> {
        &self.admission
    }

    fn fanout(&self) -> &Arc<Fanout> {
        &self.fanout
    }

    fn read_tracker(&self) -> Option<Arc<ReadTracker>> {
        None
    }

    fn get_readiness(&self) -> Readiness {
        let stopping = self.is_stopping.load(Relaxed).then_some("The gateway is stopping.");
        Readiness::from_reason(stopping.or(self.uplink.lock().not_ready_reason()))
    }

    fn get_frame_origins(&self) -> Vec<String> {
        self.uplink.lock().frame_origins.clone()
    }

    /// The engine counts an address's sockets across gateways. If it is unreachable, the socket is
    /// admitted, receives `paused`, and is counted on the next link.
    async fn open_session(
        self: Arc<Self>,
        socket: ReplyAddress,
        address: IpAddr,
    ) -> Result<ProxySession, ApiError> {
        let result = self.update_uplink(|uplink| uplink.open_socket(socket, address))?;
        let session = ProxySession { gateway: self, socket };
        match timeout(ENGINE_TIMEOUT, result).await {
            Ok(Ok(Err(rejection))) => Err(rejection),
            _ => Ok(session),
        }
    }
}

/// Forwards a socket's requests to its session on the engine.
pub struct ProxySession {
    gateway: Arc<Gateway>,
    socket: ReplyAddress,
}

impl SocketSession for ProxySession {
    async fn handle_message(&mut self, message: ClientMessage) -> Result<(), ApiError> {
        self.gateway.update_uplink(|uplink| uplink.send_request(self.socket, message))
    }

    fn end_session(&mut self) {
        self.gateway.update_uplink(|uplink| uplink.close_socket(self.socket));
    }
}

impl Drop for ProxySession {
    fn drop(&mut self) {
        self.end_session();
    }
}
