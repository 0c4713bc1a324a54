//! One end of a reliable stream over NATS, which may drop any message. Lines are sent in numbered
//! batches and retained until acknowledged, so each arrives once and in order.

use std::collections::VecDeque;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::wire;

const BATCH_BYTES: usize = 64 * 1024;
/// The limit on unacknowledged bytes in flight, far below NATS's slow-consumer limit.
const WINDOW_BYTES: usize = 2 << 20;

/// Each end chooses its half, so packets of an earlier link or process never match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkId {
    pub gateway: u64,
    /// From a gateway, 0 requests a link. From the engine, it means that the link is unknown.
    pub engine: u64,
}

/// The first line of a packet. With no batch after it, the packet is a heartbeat.
#[derive(Default, Serialize, Deserialize)]
pub struct PacketHeader {
    pub link: LinkId,
    /// The number of this batch, or of the next one.
    batch: u64,
    /// The number of batches that the sender has received.
    received: u64,
    /// Requests retransmission from batch `received`.
    missing: bool,
}

impl PacketHeader {
    pub fn for_unknown_link(link: LinkId) -> Self {
        Self { link: LinkId { engine: 0, ..link }, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Stream {
    pub link: LinkId,
    open_batch: Vec<u8>,
    /// Batches from number `acked_count`. The first `in_flight_count` have been sent.
    batches: VecDeque<Vec<u8>>,
    acked_count: u64,
    in_flight_count: usize,
    in_flight_bytes: usize,
    retained_bytes: usize,
    received: u64,
    unacked_received_bytes: usize,
    missing: bool,
    /// Every packet after a lost batch shows the gap, so request a resend once per heartbeat.
    has_requested_resend: bool,
    is_header_due: bool,
    missed_heartbeats: u32,
}

impl Stream {
    pub fn new(link: LinkId) -> Self {
        Self { link, is_header_due: true, ..Self::default() }
    }

    pub fn push_line(&mut self, line: &impl Serialize) {
        wire::append_line(line, &mut self.open_batch);
        if self.open_batch.len() >= BATCH_BYTES {
            self.end_batch();
        }
    }

    fn end_batch(&mut self) {
        if !self.open_batch.is_empty() {
            self.retained_bytes += self.open_batch.len();
            self.batches.push_back(std::mem::take(&mut self.open_batch));
        }
    }

    /// The number of bytes that are not acknowledged.
    pub fn backlog_bytes(&self) -> usize {
        self.retained_bytes + self.open_batch.len()
    }

    pub fn missed_heartbeats(&self) -> u32 {
        self.missed_heartbeats
    }

    /// Makes `next_packet` return a packet even if there is no batch to send.
    pub fn request_keep_alive(&mut self) {
        self.is_header_due = true;
    }

    pub fn on_heartbeat(&mut self) {
        (self.is_header_due, self.has_requested_resend) = (true, false);
        self.missed_heartbeats = self.missed_heartbeats.saturating_add(1);
    }

    /// The next packet to publish, if one is due.
    pub fn next_packet(&mut self) -> Option<Bytes> {
        let is_window_open = self.in_flight_bytes < WINDOW_BYTES;
        if is_window_open && self.in_flight_count == self.batches.len() {
            self.end_batch();
        }
        let batch = self.batches.get(self.in_flight_count).filter(|_| is_window_open);
        if batch.is_none() && !self.is_header_due {
            return None;
        }
        let header = PacketHeader {
            link: self.link,
            batch: self.acked_count + self.in_flight_count as u64,
            received: self.received,
            missing: std::mem::take(&mut self.missing),
        };
        (self.is_header_due, self.unacked_received_bytes) = (false, 0);
        self.in_flight_count += usize::from(batch.is_some());
        self.in_flight_bytes += batch.map_or(0, Vec::len);
        Some(wire::encode_payload(&header, batch.map_or(&[], Vec::as_slice)))
    }

    /// Processes a packet, and returns its lines if they are next in order.
    pub fn receive_batch<'a>(&mut self, header: &PacketHeader, batch: &'a [u8]) -> &'a [u8] {
        self.missed_heartbeats = 0;
        while self.acked_count < header.received
            && let Some(acked) = self.batches.pop_front()
        {
            self.acked_count += 1;
            self.retained_bytes -= acked.len();
            if self.in_flight_count > 0 {
                (self.in_flight_count, self.in_flight_bytes) =
                    (self.in_flight_count - 1, self.in_flight_bytes - acked.len());
            }
        }
        if header.missing {
            (self.in_flight_count, self.in_flight_bytes) = (0, 0);
        }
        if header.batch > self.received && !self.has_requested_resend {
            (self.missing, self.has_requested_resend, self.is_header_due) = (true, true, true);
        }
        if header.batch != self.received || batch.is_empty() {
            return &[];
        }
        self.received += 1;
        self.unacked_received_bytes += batch.len();
        self.is_header_due |= self.unacked_received_bytes >= WINDOW_BYTES / 8;
        batch
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Default)]
    struct Peer {
        stream: Stream,
        sent_count: usize,
        received_lines: Vec<usize>,
        inbound: VecDeque<Bytes>,
    }

    impl Peer {
        fn send_line(&mut self, padding: usize) {
            self.stream.push_line(&(self.sent_count, " ".repeat(padding)));
            self.sent_count += 1;
        }

        fn send_to(&mut self, other: &mut Self) {
            other.inbound.extend(std::iter::from_fn(|| self.stream.next_packet()));
        }

        fn read(&mut self, packet: Option<Bytes>) -> Option<()> {
            let (header, batch) = wire::decode_payload(&packet?)?;
            let lines =
                wire::parse_lines::<(usize, &str)>(self.stream.receive_batch(&header, &batch));
            self.received_lines.extend(lines.map(|line| line.0));
            Some(())
        }
    }

    fn exchange_until_idle(first: &mut Peer, other: &mut Peer) {
        for _ in 0..8 {
            first.stream.on_heartbeat();
            first.send_to(other);
            while let Some(packet) = other.inbound.pop_front() {
                other.read(Some(packet));
            }
            std::mem::swap(first, other);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_arrive_once_and_in_order_whatever_the_network_does(
            steps in prop::collection::vec((any::<bool>(), 0..8u8), 0..200),
        ) {
            let (mut first, mut other) = (Peer::default(), Peer::default());
            for (is_first, step) in steps {
                let (actor, peer) = if is_first { (&mut first, &mut other) } else { (&mut other, &mut first) };
                let packet = match step {
                    0 => actor.inbound.pop_front(),
                    1 => actor.inbound.pop_back(),
                    2 => actor.inbound.front().cloned(),
                    3 => actor.inbound.pop_front().and(None),
                    _ => None,
                };
                actor.read(packet);
                match step {
                    4 | 5 => actor.send_line(0),
                    6 => actor.send_to(peer),
                    7 => actor.stream.on_heartbeat(),
                    _ => {}
                }
            }
            exchange_until_idle(&mut first, &mut other);
            prop_assert_eq!(first.received_lines, Vec::from_iter(0..other.sent_count));
            prop_assert_eq!(other.received_lines, Vec::from_iter(0..first.sent_count));
            prop_assert_eq!(first.stream.backlog_bytes() + other.stream.backlog_bytes(), 0);
        }
    }

    #[test]
    fn a_burst_is_limited_by_the_window() {
        let (mut first, mut other) = (Peer::default(), Peer::default());
        (0..300).for_each(|_| first.send_line(10_000));
        first.send_to(&mut other);
        let in_flight: usize = other.inbound.iter().map(Bytes::len).sum();
        assert!((WINDOW_BYTES..WINDOW_BYTES + 2 * BATCH_BYTES).contains(&in_flight));
        exchange_until_idle(&mut first, &mut other);
        assert_eq!(other.received_lines, Vec::from_iter(0..300));
    }
}
