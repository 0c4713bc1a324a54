//! Messages that the engine sends to itself through NATS.
//!
//! NATS delivers in order on one connection, so an echo proves that all requests that it held for
//! the engine have arrived. Missing echoes show that the engine's own connection has failed.

use async_nats::{Message, Subject};

use crate::api::read_tracker::BarrierRequest;
use crate::cluster::nats::{Bus, wire};

/// After this many keep-alive ticks without an echo, the connection counts as failed.
const ECHO_TIMEOUT_TICKS: u32 = 8;

pub struct EchoProbe {
    subject: Subject,
    last_sequence: u64,
    ticks_since_echo: u32,
    /// Each is dropped, which completes it, when the echo with its sequence number arrives.
    barriers: Vec<(u64, BarrierRequest)>,
}

impl EchoProbe {
    pub fn new(subject: Subject) -> Self {
        Self { subject, last_sequence: 0, ticks_since_echo: 0, barriers: Vec::new() }
    }

    pub fn has_failed(&self) -> bool {
        self.ticks_since_echo > ECHO_TIMEOUT_TICKS
    }

    fn send_probe(&mut self, bus: &Bus) {
        self.last_sequence += 1;
        bus.publish_payload(&self.subject, wire::encode_payload(&self.last_sequence, &[]));
    }

    /// While the connection has failed, `request` completes at once.
    pub fn add_barrier(&mut self, request: BarrierRequest, bus: &Bus) {
        if !self.has_failed() {
            self.send_probe(bus);
            self.barriers.push((self.last_sequence, request));
        }
    }

    pub fn on_tick(&mut self, bus: &Bus) {
        self.ticks_since_echo = self.ticks_since_echo.saturating_add(1);
        if self.has_failed() {
            self.barriers.clear();
        }
        self.send_probe(bus);
    }

    pub fn has_barriers(&self) -> bool {
        !self.barriers.is_empty()
    }

    /// If there are barriers, the caller must first process the packets that have arrived.
    pub fn handle_echo(&mut self, echo: &Message) {
        if let Some((sequence, _)) = wire::decode_payload::<u64>(&echo.payload) {
            self.ticks_since_echo = 0;
            self.barriers.retain(|(awaited, _)| *awaited > sequence);
        }
    }
}
