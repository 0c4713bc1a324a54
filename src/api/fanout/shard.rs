//! A task that writes to a subset of the sockets. It yields after a few writes, so that reading
//! requests never waits for a whole pass.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::feed::Feed;
use super::frame::{self, EncodedBroadcast};
use super::socket_writer::SocketWriter;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::ErrorCode;
use crate::protocol::message::{Broadcast, Hello, Response};

/// The work between two yields, which takes well under a millisecond.
const COMMANDS_PER_POLL: usize = 128;
const VISITS_PER_POLL: usize = 64;
/// Above this, a `table` starts no pass: it joins the next write or the once-a-second pass.
const MAX_SOCKETS_FOR_TABLE_PASS: usize = 2000;
/// The delay before writing again to a socket whose kernel buffer was full.
const WRITE_RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// The close frame's first byte.
const CLOSE_FRAME: u8 = 0x88;

pub enum ShardCommand {
    Add(SocketWriter),
    Remove(ReplyAddress),
    Respond(ReplyAddress, Response),
    Raw(ReplyAddress, Box<[u8]>),
    CloseSocket(ReplyAddress, CloseCode),
    Broadcast(Arc<EncodedBroadcast>),
    ReplaceState(Box<Hello>, Option<Bytes>),
    CloseAll,
}

pub struct Shard {
    feed: Feed,
    commands: VecDeque<ShardCommand>,
    /// A socket's slot index never changes, so a pass visits every socket.
    slots: Vec<Option<SocketWriter>>,
    free_slots: Vec<usize>,
    slot_by_socket: FxHashMap<ReplyAddress, usize>,
    position: usize,
    visits_left: usize,
    /// Slots to visit ahead of the pass.
    priority_slots: Vec<usize>,
    backlogged_slots: rustc_hash::FxHashSet<usize>,
    /// Frames for `buffered_slot`. Consecutive responses to one socket share a write.
    buffer: Vec<u8>,
    buffered_slot: Option<usize>,
    is_closing: bool,
}

impl Shard {
    pub fn new(feed: Feed) -> Self {
        Self {
            feed,
            commands: VecDeque::new(),
            slots: Vec::new(),
            free_slots: Vec::new(),
            slot_by_socket: FxHashMap::default(),
            position: 0,
            visits_left: 0,
            priority_slots: Vec::new(),
            backlogged_slots: Default::default(),
            buffer: Vec::new(),
            buffered_slot: None,
            is_closing: false,
        }
    }

    pub async fn process_commands(mut self, mut inbox: mpsc::UnboundedReceiver<Vec<ShardCommand>>) {
        let [mut seconds, mut retries] =
            [Duration::from_secs(1), WRITE_RETRY_INTERVAL].map(|period| {
                let mut interval = tokio::time::interval(period);
                interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
                interval
            });
        while !(self.is_closing && self.slot_by_socket.is_empty()) {
            let busy = !self.commands.is_empty()
                || !self.priority_slots.is_empty()
                || self.visits_left > 0;
            tokio::select! {
                biased;
                _ = seconds.tick() => self.check_timeouts(),
                _ = retries.tick(), if !self.backlogged_slots.is_empty() => self.priority_slots.extend(self.backlogged_slots.drain()),
                () = tokio::task::yield_now(), if busy => {}
                commands = inbox.recv(), if !busy => match commands {
                    Some(commands) => self.enqueue_commands(commands),
                    None => return,
                },
            }
            while let Ok(commands) = inbox.try_recv() {
                self.enqueue_commands(commands);
            }
            self.run_pending();
        }
    }

    fn enqueue_commands(&mut self, commands: Vec<ShardCommand>) {
        if let [ShardCommand::Broadcast(broadcast)] = &commands[..]
            && self.feed.has_priority(broadcast)
        {
            return self.publish_broadcast(broadcast);
        }
        self.commands.extend(commands);
    }

    fn run_pending(&mut self) {
        for _ in 0..COMMANDS_PER_POLL {
            let Some(command) = self.commands.pop_front() else { break };
            self.execute_command(command);
        }
        self.flush_buffer();
        for _ in 0..VISITS_PER_POLL {
            let Some(slot) = self.priority_slots.pop().or_else(|| self.next_slot_in_pass()) else {
                break;
            };
            self.select_slot(slot);
        }
        self.flush_buffer();
    }

    fn next_slot_in_pass(&mut self) -> Option<usize> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        self.position = (self.position + 1).checked_rem(self.slots.len())?;
        Some(self.position)
    }

    fn execute_command(&mut self, command: ShardCommand) {
        match command {
            ShardCommand::Add(writer) => self.add_socket(writer),
            ShardCommand::Remove(socket) => {
                self.flush_buffer();
                if let Some(slot) = self.slot_by_socket.remove(&socket) {
                    self.slots[slot] = None;
                    self.free_slots.push(slot);
                }
            }
            ShardCommand::Respond(socket, response) => self.send_response(socket, &response),
            ShardCommand::Raw(socket, frames) => {
                if self.select_socket(socket).is_some() {
                    self.buffer.extend_from_slice(&frames);
                    if frames.first() == Some(&CLOSE_FRAME) {
                        self.flush_last();
                    }
                }
            }
            ShardCommand::CloseSocket(socket, code) => self.close_socket(socket, code),
            ShardCommand::Broadcast(broadcast) => self.publish_broadcast(&broadcast),
            ShardCommand::ReplaceState(state, hello_frame) => {
                self.flush_buffer();
                self.feed.replace_state(*state, hello_frame);
                self.visits_left = self.slots.len();
            }
            ShardCommand::CloseAll => {
                self.is_closing = true;
                let sockets: Vec<_> = self.slot_by_socket.keys().copied().collect();
                sockets.into_iter().for_each(|socket| self.close_socket(socket, CloseCode::Away));
            }
        }
    }

    fn add_socket(&mut self, mut writer: SocketWriter) {
        let (hello, socket);
        ((hello, writer.cursor), socket) = (self.feed.build_hello(), writer.socket);
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.visits_left += usize::from(self.visits_left > 0);
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(writer);
        self.slot_by_socket.insert(socket, slot);
        self.send_response(socket, &Response::Hello(Box::new(hello)));
        if self.is_closing {
            self.close_socket(socket, CloseCode::Away);
        }
    }

    fn send_response(&mut self, socket: ReplyAddress, response: &Response) {
        let Some(writer) = self.select_socket(socket) else { return };
        match response {
            Response::BetAccepted { bet, .. } => {
                writer.bet_in_round = writer.bet_in_round.max(bet.round)
            }
            Response::Welcome { account, .. } | Response::Account(account) => {
                writer.bet_in_round = account.bets.first().map_or(0, |bet| bet.round);
            }
            _ => {}
        }
        frame::append_text(response, &mut self.buffer);
        if matches!(response, Response::Error { error, .. } if matches!(error.code, ErrorCode::Rejection(refusal) if refusal.closes_socket()))
        {
            self.close_socket(socket, CloseCode::Policy);
        }
    }

    fn close_socket(&mut self, socket: ReplyAddress, code: CloseCode) {
        if self.select_socket(socket).is_some() {
            frame::append_close(code, &mut self.buffer);
            self.flush_last();
        }
    }

    fn publish_broadcast(&mut self, broadcast: &EncodedBroadcast) {
        self.flush_buffer();
        let is_deferred = matches!(broadcast.message, Broadcast::Table(_))
            && self.slot_by_socket.len() > MAX_SOCKETS_FOR_TABLE_PASS;
        if !self.feed.add_broadcast(broadcast) || is_deferred {
            return;
        }
        if self.visits_left == 0 {
            // Rotate the start of each pass, so that no socket is always first or last.
            self.position += self.slots.len() * 5 / 13;
        }
        self.visits_left = self.slots.len();
        if let Broadcast::Closed { record } = &broadcast.message {
            let has_bet = |&slot: &usize| {
                self.slots[slot].as_ref().is_some_and(|writer| writer.bet_in_round == record.round)
            };
            let pass = (0..self.slots.len()).map(|step| (self.position + step) % self.slots.len());
            self.priority_slots = pass.filter(has_bet).collect();
        }
    }

    fn select_socket(&mut self, socket: ReplyAddress) -> Option<&mut SocketWriter> {
        self.select_slot(*self.slot_by_socket.get(&socket)?)
    }

    /// Assigns the buffer to `slot`, and appends the events that its socket has not received.
    fn select_slot(&mut self, slot: usize) -> Option<&mut SocketWriter> {
        if self.buffered_slot != Some(slot) {
            self.flush_buffer();
        }
        let writer = self.slots[slot].as_mut()?;
        self.buffered_slot = Some(slot);
        self.feed.append_events(&mut writer.cursor, &mut self.buffer);
        Some(writer)
    }

    fn flush_buffer(&mut self) {
        let Some(slot) = self.buffered_slot.take() else { return };
        let Some(writer) = &mut self.slots[slot] else { return };
        // A backlogged socket skips ticks, and gets the newest once its backlog is empty.
        if !writer.is_backlogged() {
            self.feed.append_latest(&mut writer.cursor, writer.tick_interval, &mut self.buffer);
        }
        writer.write_bytes(&mut self.buffer);
        if writer.is_backlogged() {
            self.backlogged_slots.insert(slot);
        }
    }

    /// Writes a buffer that ends in a close frame.
    fn flush_last(&mut self) {
        if let Some(slot) = self.buffered_slot.take()
            && let Some(writer) = &mut self.slots[slot]
        {
            writer.write_last(&mut self.buffer);
            self.backlogged_slots.insert(slot);
        }
    }

    fn check_timeouts(&mut self) {
        self.slots.iter_mut().flatten().for_each(SocketWriter::check_timeouts);
        self.feed.drop_events_before(
            self.slots.iter().flatten().map(|writer| writer.cursor.event).min(),
        );
        self.commands.shrink_to(COMMANDS_PER_POLL);
        // Sends the pings and tables that no other write has included.
        self.visits_left = self.slots.len();
    }
}
