//! The non-blocking write half of one socket. Bytes that the kernel does not accept are buffered up
//! to `MAX_BACKLOG_BYTES`; beyond that the client is disconnected.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use socket2::SockRef;
use tokio::net::tcp::OwnedWriteHalf;

use super::feed::{Cursor, TickInterval};
use super::frame;
use crate::engine::input::ReplyAddress;

/// By default the kernel would buffer megabytes for a client that has stopped reading.
const KERNEL_BUFFER_BYTES: usize = 64 * 1024;
const MAX_BACKLOG_BYTES: usize = 256 * 1024;
/// Idle times at which a ping joins the next write, is written alone, and times out.
const PING_DUE_SECONDS: u8 = 3;
const PING_OVERDUE_SECONDS: u8 = 4;
const TIMEOUT_SECONDS: u8 = 10;
/// The time that a peer has to reply to a close frame.
const CLOSE_TIMEOUT_SECONDS: u8 = 2;

pub struct SocketWriter {
    pub socket: ReplyAddress,
    pub cursor: Cursor,
    pub tick_interval: TickInterval,
    /// The last round in which the player had a bet.
    pub bet_in_round: u64,
    write_half: OwnedWriteHalf,
    backlog: Vec<u8>,
    received_frame: Arc<AtomicBool>,
    idle_seconds: u8,
    backlogged_seconds: u8,
    is_ping_due: bool,
    /// Seconds since the close frame was written.
    closed_seconds: Option<u8>,
}

impl SocketWriter {
    pub fn new(
        socket: ReplyAddress,
        write_half: OwnedWriteHalf,
        tick_ms: u32,
        received_frame: Arc<AtomicBool>,
    ) -> Self {
        let _ = SockRef::from(write_half.as_ref()).set_send_buffer_size(KERNEL_BUFFER_BYTES);
        let tick_ms = u64::from(tick_ms.max(1));
        Self {
            socket,
            cursor: Cursor::default(),
            tick_interval: TickInterval { tick_ms, offset_ms: socket.0.wrapping_mul(97) % tick_ms },
            bet_in_round: 0,
            write_half,
            backlog: Vec::new(),
            received_frame,
            idle_seconds: 0,
            backlogged_seconds: 0,
            is_ping_due: false,
            closed_seconds: None,
        }
    }

    pub fn is_backlogged(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Writes `bytes` after any backlog, and empties them.
    pub fn write_bytes(&mut self, bytes: &mut Vec<u8>) {
        if self.closed_seconds.is_some() {
            bytes.clear();
        } else if self.is_ping_due
            && (!bytes.is_empty() || self.idle_seconds >= PING_OVERDUE_SECONDS)
        {
            self.is_ping_due = false;
            frame::append_ping(bytes);
        }
        if self.is_backlogged() {
            self.backlog.append(bytes);
            let written = self.try_write(&self.backlog);
            self.backlog.drain(..written);
            if self.backlog.len() > MAX_BACKLOG_BYTES {
                self.disconnect_socket();
            } else if !self.is_backlogged() {
                (self.backlog, self.backlogged_seconds) = (Vec::new(), 0);
            }
        } else if !bytes.is_empty() {
            self.backlog = bytes[self.try_write(bytes)..].to_vec();
            bytes.clear();
        }
    }

    /// Returns the number of bytes consumed, which is all of them on a broken socket.
    fn try_write(&self, bytes: &[u8]) -> usize {
        // Bypasses tokio's readiness check, which costs a cache miss per socket.
        SockRef::from(self.write_half.as_ref()).send(bytes).unwrap_or_else(|error| {
            if error.kind() == ErrorKind::WouldBlock { 0 } else { bytes.len() }
        })
    }

    /// Writes bytes that end in a close frame, which no frame may follow.
    pub fn write_last(&mut self, bytes: &mut Vec<u8>) {
        self.is_ping_due = false;
        self.write_bytes(bytes);
        self.closed_seconds.get_or_insert(0);
    }

    /// The reader sees the end of the stream, and removes the socket.
    fn disconnect_socket(&mut self) {
        let _ = SockRef::from(self.write_half.as_ref()).shutdown(Shutdown::Both);
        self.backlog = Vec::new();
        self.closed_seconds.get_or_insert(0);
    }

    /// Called once a second. It counts calls, so a suspended server times out no client.
    pub fn check_timeouts(&mut self) {
        self.idle_seconds = if self.received_frame.swap(false, Relaxed) {
            0
        } else {
            self.idle_seconds.saturating_add(1)
        };
        self.backlogged_seconds =
            self.backlogged_seconds.saturating_add(self.is_backlogged().into());
        self.closed_seconds = self.closed_seconds.map(|seconds| seconds.saturating_add(1));
        self.is_ping_due |= self.idle_seconds == PING_DUE_SECONDS;
        if self.idle_seconds.max(self.backlogged_seconds) >= TIMEOUT_SECONDS
            || self.closed_seconds >= Some(CLOSE_TIMEOUT_SECONDS)
        {
            self.disconnect_socket();
        }
    }
}
