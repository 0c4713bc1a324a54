//! Detects forward jumps of the wall clock, which is how a restored snapshot looks from inside.

use super::effect::Effect;

const MAX_HEARTBEAT_INTERVAL_MS: u64 = 1000;

pub struct ClockMonitor {
    max_gap_ms: u64,
    /// Unix milliseconds.
    last_observed_at: u64,
    /// On the engine's monotonic clock.
    pub next_heartbeat_at: u64,
}

impl ClockMonitor {
    pub fn new(max_gap_ms: u64, checked_at: u64) -> Self {
        Self { max_gap_ms, last_observed_at: checked_at, next_heartbeat_at: 0 }
    }

    /// Returns the gap since the last observation, if it exceeds the limit.
    pub fn observe_time(&mut self, unix_ms: u64) -> Option<Effect> {
        let from = std::mem::replace(&mut self.last_observed_at, unix_ms);
        let is_gap = unix_ms.saturating_sub(from) > self.max_gap_ms;
        is_gap.then_some(Effect::ClockGap { from, to: unix_ms })
    }

    /// Heartbeats let the next start measure how long the server was stopped.
    pub fn poll_heartbeat(&mut self, now: u64) -> Option<Effect> {
        if now < self.next_heartbeat_at {
            return None;
        }
        self.next_heartbeat_at = now + (self.max_gap_ms / 4).clamp(1, MAX_HEARTBEAT_INTERVAL_MS);
        Some(Effect::Heartbeat { at: self.last_observed_at })
    }
}
