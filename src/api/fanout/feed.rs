//! The broadcasts that some socket has yet to receive, and the state accumulated for `hello`.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;

use super::frame::EncodedBroadcast;
use crate::clock;
use crate::domain::money::Multiplier;
use crate::domain::record::Record;
use crate::domain::signed::Sealed;
use crate::protocol::message::{ActiveRules, Broadcast, Hello, PROTOCOL, Phase};

/// A socket's position in the feed.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub event: u64,
    table: u64,
    /// Ticks with a lower `elapsed_ms` are skipped.
    next_tick_ms: u64,
}

/// The minimum interval between ticks that a socket asked for.
#[derive(Clone, Copy)]
pub struct TickInterval {
    pub tick_ms: u64,
    /// Differs between sockets, to spread those with long intervals over the ticks.
    pub offset_ms: u64,
}

pub struct Feed {
    /// Every socket receives every event, but only the newest tick and table.
    events: VecDeque<Bytes>,
    dropped_event_count: u64,
    tick: Option<(u64, Bytes)>,
    table: Option<Bytes>,
    table_version: u64,
    state: Hello,
    phase_started_at: Instant,
}

impl Feed {
    pub fn new(active_rules: ActiveRules, record: Option<Sealed<Record>>) -> Self {
        let state = Hello {
            protocol: PROTOCOL,
            server_time: 0,
            phase: Phase::Closed,
            round: record.as_ref().map(|record| record.round),
            active_rules,
            chain_id: record.as_ref().map(|record| record.chain_id),
            previous_hash: record.as_ref().map(|record| record.previous_hash),
            starts_in_ms: None,
            elapsed_ms: None,
            multiplier: None,
            started: None,
            record,
            reason: None,
            table: None,
        };
        let (events, phase_started_at) = (VecDeque::new(), Instant::now());
        Self {
            events,
            dropped_event_count: 0,
            tick: None,
            table: None,
            table_version: 0,
            state,
            phase_started_at,
        }
    }

    pub fn flying_round(&self) -> Option<u64> {
        self.state.round.filter(|_| self.state.phase == Phase::Flying)
    }

    /// A tick of the current flight does not queue behind a burst of cash-out responses.
    pub fn has_priority(&self, broadcast: &EncodedBroadcast) -> bool {
        matches!(broadcast.message, Broadcast::Tick(tick) if self.flying_round() == Some(tick.round))
    }

    pub fn replace_state(&mut self, state: Hello, hello_frame: Option<Bytes>) {
        (self.state, self.phase_started_at) = (state, Instant::now());
        (self.tick, self.table) = (None, None);
        self.events.extend(hello_frame);
    }

    /// Returns whether a pass should start. In flight, a table is sent with the next tick.
    pub fn add_broadcast(&mut self, broadcast: &EncodedBroadcast) -> bool {
        let (flying, state) = (self.flying_round(), &mut self.state);
        let phase = match &broadcast.message {
            Broadcast::Tick(tick) if flying != Some(tick.round) => return false,
            Broadcast::Tick(tick) if state.elapsed_ms >= Some(tick.elapsed_ms) => return false,
            Broadcast::Tick(tick) => {
                (state.elapsed_ms, state.multiplier) =
                    (Some(tick.elapsed_ms), Some(tick.multiplier));
                self.tick = Some((tick.elapsed_ms, broadcast.frame.clone()));
                return true;
            }
            Broadcast::Table(table) => {
                state.table = Some(*table.clone());
                (self.table, self.table_version) =
                    (Some(broadcast.frame.clone()), self.table_version + 1);
                return flying.is_none();
            }
            Broadcast::Waiting(waiting) => {
                if let Some(rules) = &waiting.rules {
                    (state.active_rules.rules, state.active_rules.rules_hash) =
                        (rules.clone(), waiting.rules_hash);
                }
                (state.round, state.chain_id) = (Some(waiting.round), Some(waiting.chain_id));
                (state.previous_hash, state.starts_in_ms) =
                    (Some(waiting.previous_hash), Some(waiting.starts_in_ms));
                (state.started, state.table, self.table) = (None, None, None);
                Phase::Waiting
            }
            Broadcast::Delayed { round, started, timeout_in_ms } => {
                (state.round, state.started) = (Some(*round), Some(*started.clone()));
                state.starts_in_ms = Some(*timeout_in_ms);
                Phase::Delayed
            }
            Broadcast::Started(started) => {
                state.started = Some(*started.clone());
                Phase::Flying
            }
            Broadcast::Closed { record } => {
                (state.round, state.chain_id) = (Some(record.round), Some(record.chain_id));
                (state.previous_hash, state.record) =
                    (Some(record.previous_hash), Some(*record.clone()));
                Phase::Closed
            }
            Broadcast::Paused { reason } => {
                state.reason = Some(reason.clone());
                Phase::Paused
            }
        };
        state.phase = phase;
        state.starts_in_ms.take_if(|_| !matches!(phase, Phase::Waiting | Phase::Delayed));
        state.reason.take_if(|_| phase != Phase::Paused);
        (state.elapsed_ms, state.multiplier) =
            (phase == Phase::Flying).then_some((0, Multiplier::ONE)).unzip();
        (self.tick, self.phase_started_at) = (None, Instant::now());
        self.events.push_back(broadcast.frame.clone());
        true
    }

    /// The `hello` for a new socket, and the matching cursor.
    pub fn build_hello(&self) -> (Hello, Cursor) {
        let waited_ms = self.phase_started_at.elapsed().as_millis() as u64;
        let starts_in_ms =
            self.state.starts_in_ms.map(|total_ms| total_ms.saturating_sub(waited_ms));
        let next_tick_ms = self.state.elapsed_ms.map_or(0, |elapsed_ms| elapsed_ms + 1);
        let cursor = Cursor { event: self.events_end(), table: self.table_version, next_tick_ms };
        (Hello { server_time: clock::unix_ms(), starts_in_ms, ..self.state.clone() }, cursor)
    }

    fn events_end(&self) -> u64 {
        self.dropped_event_count + self.events.len() as u64
    }

    /// Appends the events after `cursor`.
    pub fn append_events(&self, cursor: &mut Cursor, bytes: &mut Vec<u8>) {
        if cursor.event < self.events_end() {
            let unseen = self
                .events
                .iter()
                .skip(cursor.event.saturating_sub(self.dropped_event_count) as usize);
            unseen.for_each(|frame| bytes.extend_from_slice(frame));
            (cursor.event, cursor.next_tick_ms) = (self.events_end(), 0);
        }
    }

    /// Appends the newest tick and table, if `cursor` and `tick_interval` call for them.
    pub fn append_latest(
        &self,
        cursor: &mut Cursor,
        tick_interval: TickInterval,
        bytes: &mut Vec<u8>,
    ) {
        if let Some((elapsed_ms, frame)) =
            self.tick.as_ref().filter(|tick| tick.0 >= cursor.next_tick_ms)
        {
            bytes.extend_from_slice(frame);
            cursor.next_tick_ms = (elapsed_ms + tick_interval.offset_ms + 1)
                .next_multiple_of(tick_interval.tick_ms)
                - tick_interval.offset_ms;
        }
        let should_write = !bytes.is_empty() || self.flying_round().is_none();
        if let Some(frame) =
            self.table.as_ref().filter(|_| cursor.table < self.table_version && should_write)
        {
            bytes.extend_from_slice(frame);
            cursor.table = self.table_version;
        }
    }

    /// Drops the events before index `event`, or all events for `None`.
    pub fn drop_events_before(&mut self, event: Option<u64>) {
        let event = event.unwrap_or(self.events_end());
        self.events.drain(..event.saturating_sub(self.dropped_event_count) as usize);
        self.dropped_event_count = self.dropped_event_count.max(event);
    }
}
