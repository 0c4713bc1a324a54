//! Forwards the sequenced broadcasts in order, and recovers from a gap with a snapshot.

use std::collections::VecDeque;

use crate::api::fanout::DeliveryBatch;
use crate::cluster::nats::wire::{self, Sequenced, Snapshot};
use crate::fair::hash::Hash;
use crate::protocol::message::{ActiveRules, Broadcast, Hello, Phase, Waiting};

const MAX_BUFFERED: usize = 1024;
const DISCONNECTED_REASON: &str = "The game is out of reach from this server. Reconnecting.";

pub struct FeedFollower {
    /// The engine's run and the next expected sequence number. `None` until a snapshot arrives.
    position: Option<(u64, u64)>,
    /// An event is buffered until the responses before it are forwarded; later broadcasts queue
    /// behind it.
    buffered: VecDeque<Sequenced<Broadcast>>,
    /// The phase and round last forwarded to clients. `None` while the gateway is disconnected.
    client_phase: Option<(Phase, Option<u64>)>,
    /// The value of `client_phase` when the gateway was disconnected.
    phase_before_pause: Option<(Phase, Option<u64>)>,
    active_rules: ActiveRules,
    last_closed: Option<(u64, Hash)>,
    has_snapshot: bool,
}

impl FeedFollower {
    pub fn new(active_rules: ActiveRules) -> Self {
        let buffered = VecDeque::new();
        Self {
            position: None,
            buffered,
            client_phase: None,
            phase_before_pause: None,
            active_rules,
            last_closed: None,
            has_snapshot: false,
        }
    }

    pub fn has_snapshot(&self) -> bool {
        self.has_snapshot
    }

    pub fn needs_snapshot(&self) -> bool {
        self.position.is_none()
    }

    pub fn last_hash(&self) -> Option<Hash> {
        self.last_closed.map(|(_, hash)| hash)
    }

    /// A disconnection does not end a round.
    pub fn open_round(&self) -> Option<u64> {
        self.client_phase
            .or(self.phase_before_pause)
            .filter(|(phase, _)| matches!(phase, Phase::Waiting | Phase::Delayed | Phase::Flying))?
            .1
    }

    /// Sends `paused` to clients. Nothing more is forwarded before a snapshot.
    pub fn pause_feed(&mut self, batch: &mut DeliveryBatch) {
        self.position = None;
        if self.client_phase.is_some() {
            self.phase_before_pause = self.client_phase.take();
            batch.add_broadcast(Broadcast::Paused { reason: DISCONNECTED_REASON.into() });
        }
    }

    pub fn handle_broadcast(&mut self, broadcast: Sequenced<Broadcast>, batch: &mut DeliveryBatch) {
        if self.buffered.len() == MAX_BUFFERED {
            self.buffered.pop_front();
        }
        self.buffered.push_back(broadcast);
        self.release_buffered(None, batch);
    }

    /// Called once all responses before broadcast `event` are forwarded.
    pub fn handle_event_marker(&mut self, event: u64, batch: &mut DeliveryBatch) {
        self.release_buffered(Some(event), batch);
        self.position.take_if(|&mut (_, expected)| expected <= event);
    }

    fn release_buffered(&mut self, event: Option<u64>, batch: &mut DeliveryBatch) {
        while let Some((run, expected)) = self.position
            && let Some(broadcast) = self.buffered.pop_front()
        {
            if broadcast.run != run || broadcast.number < expected {
                continue;
            }
            let must_wait = wire::is_event(&broadcast.message) && event != Some(expected);
            if broadcast.number > expected || must_wait {
                self.position.take_if(|_| broadcast.number > expected);
                return self.buffered.push_front(broadcast);
            }
            self.position = Some((run, expected + 1));
            self.forward_broadcast(broadcast.message, batch);
        }
    }

    fn forward_broadcast(&mut self, message: Broadcast, batch: &mut DeliveryBatch) {
        let round = self.client_phase.and_then(|(_, round)| round);
        match &message {
            Broadcast::Waiting(waiting) => {
                self.client_phase = Some((Phase::Waiting, Some(waiting.round)));
                if let Some(rules) = &waiting.rules {
                    (self.active_rules.rules, self.active_rules.rules_hash) =
                        (rules.clone(), waiting.rules_hash);
                }
            }
            Broadcast::Delayed { .. } => self.client_phase = Some((Phase::Delayed, round)),
            Broadcast::Started(_) => self.client_phase = Some((Phase::Flying, round)),
            Broadcast::Closed { record } => {
                self.client_phase = Some((Phase::Closed, Some(record.round)));
                self.last_closed = Some((record.round, record.game_hash));
            }
            Broadcast::Paused { .. } => self.client_phase = Some((Phase::Paused, round)),
            Broadcast::Tick(_) | Broadcast::Table(_) => {}
        }
        batch.add_broadcast(message);
    }

    /// Brings clients up to date, with ordinary events if possible and otherwise with a new
    /// `hello`.
    pub fn apply_snapshot(&mut self, snapshot: Snapshot, batch: &mut DeliveryBatch) {
        let Snapshot { run, next, hello, index, .. } = snapshot;
        if let Some(record) = &hello.record
            && self.last_hash() != Some(record.game_hash)
        {
            self.forward_broadcast(Broadcast::Closed { record: Box::new(record.clone()) }, batch);
        }
        let (current, has_same_rules) =
            (Some((hello.phase, hello.round)), self.active_rules == hello.active_rules);
        if self.client_phase != current
            && has_same_rules
            && let Some(event) = build_phase_event(&hello, index)
        {
            self.forward_broadcast(event, batch);
            self.client_phase = current;
        }
        let send_hello = self.client_phase != current || !has_same_rules;
        (self.client_phase, self.active_rules) = (current, hello.active_rules.clone());
        (self.position, self.has_snapshot) = (Some((run, next)), true);
        batch.replace_state(hello, send_hello);
        self.release_buffered(None, batch);
    }
}

/// The event that starts the phase in `hello`, if clients can accept it late or twice.
fn build_phase_event(hello: &Hello, index: u32) -> Option<Broadcast> {
    match hello.phase {
        Phase::Waiting => Some(Broadcast::Waiting(Waiting {
            round: hello.round?,
            chain_id: hello.chain_id?,
            index,
            previous_hash: hello.previous_hash?,
            starts_in_ms: hello.starts_in_ms?,
            rules_hash: hello.active_rules.rules_hash,
            rules: None,
        })),
        Phase::Paused => Some(Broadcast::Paused { reason: hello.reason.clone()? }),
        Phase::Delayed | Phase::Flying | Phase::Closed => None,
    }
}
