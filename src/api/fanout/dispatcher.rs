//! Routes responses and broadcasts to the shards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::{mpsc, watch};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::feed::Feed;
use super::frame::{self, EncodedBroadcast};
use super::relay_subscriber::RelaySubscriber;
use super::shard::{Shard, ShardCommand};
use super::socket_writer::SocketWriter;
use crate::domain::crash::round::Tick;
use crate::domain::record::Record;
use crate::domain::signed::Sealed;
use crate::engine::input::ReplyAddress;
use crate::protocol::message::{ActiveRules, Broadcast, Hello, Response};

/// Socket ids from this value up belong to sockets on gateways.
pub const FIRST_REMOTE_SOCKET: u64 = 1 << 62;

pub struct Fanout {
    /// The queues are bounded by `server.max_backlog` and by the sockets' rate limits.
    shards: Vec<mpsc::UnboundedSender<Vec<ShardCommand>>>,
    /// The number of shards that own sockets. A further entry is the relay subscriber.
    local_shard_count: usize,
    next_socket_id: AtomicU64,
    socket_count: AtomicU64,
    active_rules: Mutex<ActiveRules>,
    has_state: watch::Sender<bool>,
}

impl Fanout {
    pub fn start_shards(active_rules: ActiveRules, last_record: Option<Sealed<Record>>) -> Self {
        let spawn = |_| {
            let (sender, commands) = mpsc::unbounded_channel();
            tokio::spawn(
                Shard::new(Feed::new(active_rules.clone(), last_record.clone()))
                    .process_commands(commands),
            );
            sender
        };
        let shards: Vec<_> =
            (0..tokio::runtime::Handle::current().metrics().num_workers()).map(spawn).collect();
        Self {
            local_shard_count: shards.len(),
            shards,
            next_socket_id: AtomicU64::new(0),
            socket_count: AtomicU64::new(0),
            active_rules: Mutex::new(active_rules),
            has_state: watch::Sender::new(false),
        }
    }

    /// Subscribes to every broadcast and to the responses for sockets on gateways.
    pub fn subscribe_relay(&mut self, last_record: Option<Sealed<Record>>) -> RelaySubscriber {
        let (sender, commands) = mpsc::unbounded_channel();
        self.shards.push(sender);
        RelaySubscriber::new(Feed::new(self.get_active_rules(), last_record), commands)
    }

    pub fn get_active_rules(&self) -> ActiveRules {
        self.active_rules.lock().clone()
    }

    /// Waits for the first phase event, without which `hello` has no state to report.
    pub async fn wait_for_state(&self) {
        let _ = self.has_state.subscribe().wait_for(|&has_state| has_state).await;
    }

    fn get_shard_index(&self, socket: ReplyAddress) -> usize {
        if socket.0 >= FIRST_REMOTE_SOCKET {
            self.shards.len() - 1
        } else {
            (socket.0 % self.local_shard_count as u64) as usize
        }
    }

    fn send_command(&self, socket: ReplyAddress, command: ShardCommand) {
        let _ = self.shards[self.get_shard_index(socket)].send(vec![command]);
    }

    pub fn allocate_socket_id(&self) -> ReplyAddress {
        ReplyAddress(self.next_socket_id.fetch_add(1, Relaxed))
    }

    /// Sends `hello` and subscribes the socket. Its reader sets `received_frame` on each frame.
    pub fn add_socket(
        &self,
        socket: ReplyAddress,
        write_half: OwnedWriteHalf,
        tick_ms: u32,
        received_frame: Arc<AtomicBool>,
    ) {
        self.socket_count.fetch_add(1, Relaxed);
        self.send_command(
            socket,
            ShardCommand::Add(SocketWriter::new(socket, write_half, tick_ms, received_frame)),
        );
    }

    pub fn socket_count(&self) -> u64 {
        self.socket_count.load(Relaxed)
    }

    pub fn remove_socket(&self, socket: ReplyAddress) {
        self.socket_count.fetch_sub(1, Relaxed);
        self.send_command(socket, ShardCommand::Remove(socket));
    }

    pub fn send_response(&self, socket: ReplyAddress, response: Response) {
        self.send_command(socket, ShardCommand::Respond(socket, response));
    }

    pub fn write_raw(&self, socket: ReplyAddress, frames: &[u8]) {
        self.send_command(socket, ShardCommand::Raw(socket, frames.into()));
    }

    /// Sends a close frame, and disconnects if the peer does not reply in time.
    pub fn close_socket(&self, socket: ReplyAddress, code: CloseCode) {
        self.send_command(socket, ShardCommand::CloseSocket(socket, code));
    }

    pub fn publish_tick(&self, tick: Tick) {
        let mut batch = DeliveryBatch::new(self);
        batch.add_broadcast(Broadcast::Tick(tick));
        batch.send_to_shards();
    }

    /// Flushes and closes every socket, and waits until all are removed.
    pub async fn close_sockets(&self) {
        for shard in &self.shards {
            let _ = shard.send(vec![ShardCommand::CloseAll]);
        }
        for shard in &self.shards {
            shard.closed().await;
        }
    }
}

/// Messages that reach each socket in the order in which they were added.
pub struct DeliveryBatch<'a> {
    fanout: &'a Fanout,
    commands: Vec<Vec<ShardCommand>>,
    has_state: bool,
}

impl<'a> DeliveryBatch<'a> {
    pub fn new(fanout: &'a Fanout) -> Self {
        Self {
            fanout,
            commands: fanout.shards.iter().map(|_| Vec::new()).collect(),
            has_state: false,
        }
    }

    pub fn add_response(&mut self, sockets: &[ReplyAddress], response: Response) {
        for (&socket, response) in sockets.iter().zip(std::iter::repeat_n(response, sockets.len()))
        {
            self.commands[self.fanout.get_shard_index(socket)]
                .push(ShardCommand::Respond(socket, response));
        }
    }

    pub fn add_broadcast(&mut self, mut message: Broadcast) {
        if let Broadcast::Waiting(waiting) = &mut message {
            let mut active_rules = self.fanout.active_rules.lock();
            waiting.rules.take_if(|_| waiting.rules_hash == active_rules.rules_hash);
            if let Some(rules) = &waiting.rules {
                (active_rules.rules, active_rules.rules_hash) = (rules.clone(), waiting.rules_hash);
            }
        }
        self.has_state |= !matches!(message, Broadcast::Tick(_) | Broadcast::Table(_));
        let mut frame = Vec::new();
        frame::append_text(&message, &mut frame);
        let broadcast = Arc::new(EncodedBroadcast { message, frame: frame.into() });
        self.commands
            .iter_mut()
            .for_each(|commands| commands.push(ShardCommand::Broadcast(broadcast.clone())));
    }

    /// Replaces the accumulated game state. With `send_hello`, every socket receives a new `hello`.
    pub fn replace_state(&mut self, state: Hello, send_hello: bool) {
        *self.fanout.active_rules.lock() = state.active_rules.clone();
        let hello_frame = send_hello.then(|| {
            let mut frame = Vec::new();
            frame::append_text(&Response::Hello(Box::new(state.clone())), &mut frame);
            Bytes::from(frame)
        });
        for commands in &mut self.commands {
            commands.push(ShardCommand::ReplaceState(Box::new(state.clone()), hello_frame.clone()));
        }
        self.has_state = true;
    }

    pub fn close_socket(&mut self, socket: ReplyAddress, code: CloseCode) {
        self.commands[self.fanout.get_shard_index(socket)]
            .push(ShardCommand::CloseSocket(socket, code));
    }

    pub fn send_to_shards(self) {
        for (shard, commands) in self.fanout.shards.iter().zip(self.commands) {
            if !commands.is_empty() {
                let _ = shard.send(commands);
            }
        }
        if self.has_state {
            self.fanout.has_state.send_replace(true);
        }
    }
}
