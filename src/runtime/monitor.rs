//! The server's health and counters. They follow what is committed, and are updated once per commit.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::{Histogram, HistogramOpts, exponential_buckets};

use crate::domain::hold::HoldCause;
use crate::domain::ledger::Game;
use crate::domain::record::RoundStatus;
use crate::engine::input::StorageEvent;
use crate::protocol::message::Response;
use crate::protocol::message::{Broadcast, Phase};
use crate::service::output::{CommitOutput, Outbound};

/// A commit that takes longer means that the disk has stalled.
const STALL_THRESHOLD: Duration = Duration::from_secs(5);

/// Since the start of the process.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub bets: u64,
    pub cash_outs: u64,
    pub cancellations: u64,
    /// Indexed by `Game`.
    pub seed_bets: [u64; Game::ALL.len()],
    pub errors: u64,
    pub crashed_rounds: u64,
    pub interrupted_rounds: u64,
    pub pauses: u64,
    pub cosignatures: u64,
    pub failed_cosignature_requests: u64,
}

#[derive(Clone)]
pub struct Health {
    pub phase: Phase,
    pub round: Option<u64>,
    pub hold: Option<HoldCause>,
    pub counters: Counters,
    pub gateway_count: u64,
    pub gateway_socket_count: u64,
    /// Why the last request for a signature failed.
    cosignature_error: Option<String>,
    /// Why the last poll of the co-signer failed.
    cosigner_poll_error: Option<String>,
    pause_reason: String,
    is_stopping: bool,
    commit_started_at: Option<Instant>,
    /// The first and the last of a series of failed commits.
    failure_period: Option<(Instant, Instant)>,
}

impl Health {
    /// Whether commits have been hanging or failing for longer than `STALL_THRESHOLD`.
    pub fn is_writer_stuck(&self) -> bool {
        let is_failing = self.failure_period.is_some_and(|(first, last)| {
            last - first > STALL_THRESHOLD && last.elapsed() < STALL_THRESHOLD
        });
        is_failing || self.commit_started_at.is_some_and(|it| it.elapsed() > STALL_THRESHOLD)
    }

    /// Why bets cannot be taken in this round or the next.
    pub fn get_unready_reason(&self) -> Option<String> {
        if self.is_stopping {
            Some("The server is stopping.".into())
        } else if self.commit_started_at.is_some_and(|start| start.elapsed() > STALL_THRESHOLD) {
            Some("The disk has stalled.".into())
        } else {
            self.hold
                .map(HoldCause::describe)
                .or_else(|| (self.phase == Phase::Paused).then(|| self.pause_reason.clone()))
        }
    }

    pub fn get_cosigner_error(&self) -> Option<String> {
        self.cosignature_error.clone().or_else(|| self.cosigner_poll_error.clone())
    }

    fn record_broadcast(&mut self, message: &Broadcast) {
        match message {
            Broadcast::Waiting(waiting) => {
                (self.phase, self.round) = (Phase::Waiting, Some(waiting.round))
            }
            Broadcast::Delayed { .. } => self.phase = Phase::Delayed,
            Broadcast::Started(_) => self.phase = Phase::Flying,
            Broadcast::Closed { record } => {
                (self.phase, self.round) = (Phase::Closed, Some(record.round));
                match record.status {
                    RoundStatus::Crashed => self.counters.crashed_rounds += 1,
                    RoundStatus::Interrupted => self.counters.interrupted_rounds += 1,
                }
            }
            Broadcast::Paused { reason } => {
                (self.phase, self.pause_reason) = (Phase::Paused, reason.clone());
                self.counters.pauses += 1;
            }
            Broadcast::Tick(_) | Broadcast::Table(_) => {}
        }
    }

    fn record_response(&mut self, response: &Response) {
        match response {
            Response::BetAccepted { .. } => self.counters.bets += 1,
            Response::CashedOut { .. } => self.counters.cash_outs += 1,
            Response::BetCancelled { .. } => self.counters.cancellations += 1,
            Response::SeedBetPlayed(played) => self.counters.seed_bets[played.game as usize] += 1,
            Response::Error { .. } => self.counters.errors += 1,
            _ => {}
        }
    }

    fn record_event(&mut self, event: &StorageEvent) {
        let hold = match event {
            StorageEvent::HoldChanged(hold) => *hold,
            StorageEvent::Recovered(state) => state.hold,
            StorageEvent::CommitFailed(_) => {
                let series = self.failure_period.filter(|it| it.1.elapsed() < STALL_THRESHOLD);
                let now = Instant::now();
                self.failure_period = Some((series.map_or(now, |(first, _)| first), now));
                return;
            }
            _ => return,
        };
        match (std::mem::replace(&mut self.hold, hold), hold) {
            (None, Some(cause)) => tracing::error!(
                "{} To release it, run `crash-server confirm-current` if the data directory has the newest data, or else `crash-server declare-stale`.",
                cause.describe()
            ),
            (Some(_), None) => tracing::info!("the hold is released"),
            _ => {}
        }
    }
}

pub struct Monitor {
    health: Mutex<Health>,
    pub commit_seconds: Histogram,
    pub commit_size: Histogram,
    pub cosignature_seconds: Histogram,
    /// The last round that the insider test has included.
    pub insider_scan_round: AtomicU64,
}

impl Default for Monitor {
    fn default() -> Self {
        let create_histogram = |name: &str, help: &str, (first, factor, count)| {
            exponential_buckets(first, factor, count)
                .and_then(|buckets| {
                    Histogram::with_opts(HistogramOpts::new(name, help).buckets(buckets))
                })
                .expect("the names and buckets are valid")
        };
        Self {
            health: Mutex::new(Health {
                phase: Phase::Closed,
                round: None,
                hold: None,
                counters: Counters::default(),
                gateway_count: 0,
                gateway_socket_count: 0,
                cosignature_error: None,
                cosigner_poll_error: None,
                pause_reason: String::new(),
                is_stopping: false,
                commit_started_at: None,
                failure_period: None,
            }),
            insider_scan_round: AtomicU64::new(0),
            commit_seconds: create_histogram(
                "crash_commit_seconds",
                "Time to store and sync one batch.",
                (0.000_125, 2.0, 16),
            ),
            cosignature_seconds: create_histogram(
                "crash_cosignature_seconds",
                "Time from the first request to a verified co-signature.",
                (0.001, 2.0, 16),
            ),
            commit_size: create_histogram(
                "crash_commit_batch_size",
                "Effects and commands in one batch.",
                (1.0, 4.0, 10),
            ),
        }
    }
}

impl Monitor {
    pub fn get_health(&self) -> Health {
        self.health.lock().clone()
    }

    pub fn record_stop_request(&self) {
        self.health.lock().is_stopping = true;
    }

    pub fn set_gateway_counts(&self, gateway_count: usize, socket_count: usize) {
        let mut health = self.health.lock();
        (health.gateway_count, health.gateway_socket_count) =
            (gateway_count as u64, socket_count as u64);
    }

    pub(super) fn record_cosigner_poll(&self, error: Option<String>) {
        replace_error(&mut self.health.lock().cosigner_poll_error, error);
    }

    /// `elapsed` counts from the round's first attempt.
    pub(super) fn record_cosignature_attempt(&self, error: Option<String>, elapsed: Duration) {
        let mut health = self.health.lock();
        if error.is_some() {
            health.counters.failed_cosignature_requests += 1;
        } else {
            health.counters.cosignatures += 1;
            self.cosignature_seconds.observe(elapsed.as_secs_f64());
        }
        replace_error(&mut health.cosignature_error, error);
    }

    pub(super) fn record_commit_start(&self) {
        self.health.lock().commit_started_at = Some(Instant::now());
    }

    pub(super) fn record_commit_end(&self, item_count: usize, output: &CommitOutput) {
        let mut health = self.health.lock();
        if let Some(start) = health.commit_started_at.take() {
            self.commit_seconds.observe(start.elapsed().as_secs_f64());
            self.commit_size.observe(item_count as f64);
        }
        for item in &output.outbound {
            match item {
                Outbound::Response(_, response) => health.record_response(response),
                Outbound::Broadcast(message) => health.record_broadcast(message),
                Outbound::PastRequest(..) | Outbound::Wallet(_) | Outbound::Cosigner(_) => {}
            }
        }
        output.events.iter().for_each(|event| health.record_event(event));
    }
}

/// Logs `error` unless it repeats the last one.
fn replace_error(last: &mut Option<String>, error: Option<String>) {
    if let Some(message) = error.as_ref().filter(|_| error != *last) {
        tracing::warn!("{message}");
    }
    *last = error;
}
