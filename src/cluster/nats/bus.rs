//! The connections to NATS, and one game's subjects.

use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{
    Client, ConnectOptions, ReconnectToServer, Server, ServerAddr, Subject, Subscriber,
};
use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::time::{Interval, MissedTickBehavior};

use super::permission_errors::PermissionErrors;
use crate::config::{ConfigError, Settings, SubjectToken};

/// The largest message that a node publishes.
const MAX_MESSAGE_BYTES: usize = 256 * 1024;
/// Each end of a link sends a packet at least this often, whatever the game's state.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
/// A gateway drops its link after this many missed heartbeats, which leaves time to change NATS
/// servers.
pub const LINK_TIMEOUT_HEARTBEATS: u32 = 12;
/// A gateway sends a packet this often, so that the engine notices its death within a second.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum BusError {
    #[error(transparent)]
    Settings(#[from] ConfigError),
    #[error("--nats takes URLs such as nats://host:4222")]
    Url,
    #[error("--nats takes no password; set nats.user and nats.password_file")]
    PasswordInUrl,
    #[error("cannot connect to NATS: {0}")]
    Connect(String),
    #[error("NATS has a max_payload of {0} bytes, and it must be at least {MAX_MESSAGE_BYTES}")]
    SmallPayload(usize),
    #[error("cannot subscribe on NATS")]
    Subscribe(#[from] async_nats::SubscribeError),
    #[error("another engine serves this game on NATS; stop it, or choose another --game")]
    EngineExists,
    #[error("{0}; deploy/nats.conf shows the permissions that this user needs")]
    PermissionDenied(String),
}

/// One game's connections and subject prefix.
#[derive(Clone)]
pub struct Bus {
    pub(super) client: Client,
    /// HTTP uses its own connection, so that no tick queues behind a megabyte of history.
    http: Client,
    /// `crash.GAME`
    prefix: Arc<str>,
    permission_errors: PermissionErrors,
}

/// The subjects of one link or HTTP request: inbound to the engine, and outbound from it.
pub struct SubjectPair {
    pub inbound: Subject,
    pub outbound: Subject,
}

#[derive(Clone, Copy)]
pub enum Topic {
    Link,
    Http,
}

impl Topic {
    fn as_str(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Http => "http",
        }
    }
}

/// Reads every file that `[nats]` names.
pub fn build_connect_options(settings: &Settings) -> Result<ConnectOptions, ConfigError> {
    let nats = &settings.nats;
    let last_tried = Mutex::new(None);
    let mut options = ConnectOptions::new()
        .name(env!("CARGO_PKG_NAME"))
        // The client drops a server after three unanswered pings.
        .ping_interval(HEARTBEAT_INTERVAL)
        .connection_timeout(4 * HEARTBEAT_INTERVAL)
        .reconnect_to_server_callback(move |pool, _| {
            let addr = choose_next_server(&pool, &mut last_tried.lock());
            std::future::ready(addr.map(|addr| ReconnectToServer { addr, delay: None }))
        })
        .reconnect_delay_callback(|attempts| {
            // Quick while the engine still keeps the link.
            Duration::from_millis(if attempts <= 40 { 25 } else { 500 })
        })
        .require_tls(nats.ca_file.is_some() || nats.cert_file.is_some());
    if let (Some(user), Some(file)) = (&nats.user, &nats.password_file) {
        let password = settings.read_secret("nats.password_file", file)?;
        options = options
            .user_and_password(user.clone(), String::from_utf8_lossy(password.as_bytes()).into());
    }
    if let Some(file) = &nats.credentials_file {
        options = options
            .credentials(&settings.read_file("nats.credentials_file", file)?)
            .map_err(|cause| ConfigError::Invalid(format!("nats.credentials_file: {cause}")))?;
    }
    let readable =
        |setting, file| settings.read_file(setting, file).map(|_| settings.resolve_path(file));
    if let Some(file) = &nats.ca_file {
        options = options.add_root_certificates(readable("nats.ca_file", file)?);
    }
    if let (Some(cert), Some(key)) = (&nats.cert_file, &nats.key_file) {
        let (cert, key) = (readable("nats.cert_file", cert)?, readable("nats.key_file", key)?);
        options = options.add_client_certificate(cert, key);
    }
    Ok(options)
}

/// Excludes the server that just failed, which the library may choose again. `None` leaves the
/// choice to the library: for the first connection, or with only one server.
fn choose_next_server(pool: &[Server], last_tried: &mut Option<ServerAddr>) -> Option<ServerAddr> {
    let last = pool.iter().position(|server| Some(&server.addr) == last_tried.as_ref());
    let last = last.or_else(|| pool.iter().position(|server| server.did_connect))?;
    let others = pool[last + 1..].iter().chain(&pool[..last]);
    *last_tried = others.min_by_key(|server| server.failed_attempts).map(|next| next.addr.clone());
    last_tried.clone()
}

impl Bus {
    /// The first connection must succeed. After that the client reconnects indefinitely.
    pub async fn connect(urls: &[String], settings: &Settings) -> Result<Self, BusError> {
        let servers: Result<Vec<ServerAddr>, _> = urls.iter().map(|url| url.parse()).collect();
        let servers = servers.map_err(|_| BusError::Url)?;
        // Every user of the machine can read a command line.
        if urls.iter().any(|url| url.contains('@')) {
            return Err(BusError::PasswordInUrl);
        }
        crate::https::choose_tls_provider();
        let prefix = format!("crash.{}", settings.nats.game.as_str());
        let permission_errors = PermissionErrors::default();
        let connect = async || {
            let options =
                build_connect_options(settings)?.custom_inbox_prefix(format!("{prefix}.inbox"));
            let options = permission_errors.register_callback(options);
            let client = options.connect(&servers[..]).await;
            let client = client.map_err(|cause| BusError::Connect(cause.to_string()))?;
            match client.server_info().max_payload {
                bytes @ ..MAX_MESSAGE_BYTES => Err(BusError::SmallPayload(bytes)),
                _ => Ok(client),
            }
        };
        let (client, http) = (connect().await?, connect().await?);
        Ok(Self { client, http, prefix: prefix.into(), permission_errors })
    }

    /// Fails if NATS has denied a subscription or a publication of this process.
    pub async fn check_permissions(&self) -> Result<(), BusError> {
        self.permission_errors
            .wait_for_first()
            .await
            .map(BusError::PermissionDenied)
            .map_or(Ok(()), Err)
    }

    pub(super) fn build_subject(&self, rest: &str) -> Subject {
        format!("{}.{rest}", self.prefix).into()
    }

    /// A subject on which an engine can both publish and subscribe.
    pub fn new_echo_subject(&self) -> Subject {
        self.build_subject(&format!("inbox.echo.{:x}", random_id()))
    }

    pub fn feed_subject(&self) -> Subject {
        self.build_subject("feed")
    }

    /// Returns subjects that no other gateway or request uses.
    pub fn new_subject_pair(&self, gateway: &SubjectToken, topic: Topic) -> SubjectPair {
        let rest = format!("{}.{}.{:x}", gateway.as_str(), topic.as_str(), random_id());
        let [inbound, outbound] =
            ["in", "out"].map(|direction| self.build_subject(&format!("{direction}.{rest}")));
        SubjectPair { inbound, outbound }
    }

    /// Derives the reply subject from `inbound`, which permissions control. A reply subject chosen
    /// by the sender could name the feed or another gateway.
    pub fn get_reply_subject(&self, inbound: &Subject) -> Subject {
        let rest = inbound.get(self.prefix.len() + ".in.".len()..).unwrap_or_default();
        self.build_subject(&format!("out.{rest}"))
    }

    pub async fn subscribe_to(&self, subject: Subject) -> Result<Subscriber, BusError> {
        Ok(self.client.subscribe(subject).await?)
    }

    pub async fn subscribe_to_gateways(&self, topic: Topic) -> Result<Subscriber, BusError> {
        let client = if matches!(topic, Topic::Http) { &self.http } else { &self.client };
        Ok(client.subscribe(self.build_subject(&format!("in.*.{}.*", topic.as_str()))).await?)
    }

    /// Sends a request and subscribes to its response. With no engine, NATS responds with an empty
    /// message.
    pub async fn send_http_request(
        &self,
        gateway: &SubjectToken,
        request: Bytes,
    ) -> Option<Subscriber> {
        let SubjectPair { inbound, outbound } = self.new_subject_pair(gateway, Topic::Http);
        let parts = self.http.subscribe(outbound.clone()).await.ok()?;
        self.http.publish_with_reply(inbound, outbound, request).await.ok().map(|()| parts)
    }

    /// Waits for capacity on the connection.
    pub async fn send_http_response(&self, to: &Subject, part: Bytes) {
        let _ = self.http.publish(to.clone(), part).await;
    }

    /// Does not wait: the message is dropped if the client is disconnected or its queue is full.
    pub fn publish_payload(&self, subject: &Subject, payload: Bytes) {
        if self.client.connection_state() == State::Connected {
            poll_once(self.client.publish(subject.clone(), payload));
        }
    }
}

/// Polls `future` once, and returns its output if it is ready.
pub fn poll_once<F: Future>(future: F) -> Option<F::Output> {
    tokio::task::unconstrained(future).now_or_never()
}

/// Timeouts count the ticks of this timer, so a suspended process times out no peer.
pub fn heartbeat_timer() -> Interval {
    new_timer(HEARTBEAT_INTERVAL)
}

pub fn keep_alive_timer() -> Interval {
    new_timer(KEEP_ALIVE_INTERVAL)
}

fn new_timer(period: Duration) -> Interval {
    let mut timer = tokio::time::interval(period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// A nonzero identifier that can be incremented without overflow. It is not a secret.
pub fn random_id() -> u64 {
    use std::hash::BuildHasher;
    (std::hash::RandomState::new().hash_one(()) >> 2) + 1
}
