//! Scheduled requests, and their results.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use crate::process::to_millis;

#[derive(Clone, Copy)]
pub enum Action {
    /// The target is in hundredths.
    Bet {
        stake: u64,
        target: Option<u64>,
    },
    Cancel,
    CashOut,
    /// A new Dice seed.
    Rotate,
    /// A Dice bet on a target of 50.00.
    Roll {
        stake: u64,
        over: bool,
    },
}

pub struct Request {
    pub player: usize,
    pub slot: usize,
    pub action: Action,
    pub due_at: Instant,
    pub(super) sent_at: Option<Instant>,
    pub(super) responded_at: Option<Instant>,
    pub(super) error_code: Option<String>,
    pub(super) timestamp_ms: Option<u64>,
}

impl Request {
    pub fn new(due_at: Instant, player: usize, slot: usize, action: Action) -> Self {
        Self {
            player,
            slot,
            action,
            due_at,
            sent_at: None,
            responded_at: None,
            error_code: None,
            timestamp_ms: None,
        }
    }

    pub(super) fn to_json(&self, id: usize, round: u64) -> String {
        let (kind, members) = match self.action {
            Action::Bet { stake, target: None } => ("bet", format!(r#","stake":{stake}"#)),
            Action::Bet { stake, target: Some(target) } => {
                let (whole, cents) = (target / 100, target % 100);
                ("bet", format!(r#","stake":{stake},"autoCashout":{whole}.{cents:02}"#))
            }
            Action::Cancel => ("cancel", String::new()),
            Action::CashOut => ("cashout", String::new()),
            Action::Rotate => {
                return format!(r#"{{"type":"diceRotate","id":"{id}","clientSeed":"bench"}}"#);
            }
            Action::Roll { stake, over } => {
                let members = format!(r#""stake":{stake},"target":50,"over":{over}"#);
                return format!(r#"{{"type":"diceBet","id":"{id}",{members}}}"#);
            }
        };
        format!(r#"{{"type":"{kind}","id":"{id}","round":{round},"slot":{}{members}}}"#, self.slot)
    }
}

/// One request for each player and slot, evenly spaced over `window` from `start`. The order
/// of the players is independent of the order in which they connected.
pub fn schedule_requests(
    (start, window): (Instant, Duration),
    (player_count, slot_count): (usize, usize),
    action: impl Fn(usize) -> Action,
) -> Vec<Request> {
    let mut order: Vec<_> = (0..player_count).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let count = player_count * slot_count;
    let request = |index: usize| {
        let due_at = start + window.mul_f64(index as f64 / count as f64);
        Request::new(due_at, order[index % player_count], index / player_count, action(index))
    };
    (0..count).map(request).collect()
}

/// The nearest-rank percentile. A `fraction` of 1 gives the maximum.
pub fn percentile(values: impl IntoIterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * fraction).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub struct RequestResults {
    /// In the order of their schedule.
    pub(super) requests: Vec<Request>,
    pub(super) ended_at: Instant,
    /// The fraction of one core that the generator used.
    pub generator_load: f64,
}

impl RequestResults {
    /// From the scheduled time to the response, or to the end of the wait if there was none.
    pub fn get_latency_ms(&self, fraction: f64) -> f64 {
        let get_latency = |request: &Request| {
            to_millis(request.responded_at.unwrap_or(self.ended_at) - request.due_at)
        };
        percentile(self.requests.iter().map(get_latency), fraction)
    }

    /// From the scheduled time to the end of the millisecond in the server's receipt.
    pub fn get_timestamp_ms(&self, take_off: Instant, fraction: f64) -> f64 {
        let get_latency = |request: &Request| {
            let applied_at =
                request.timestamp_ms.map(|ms| take_off + Duration::from_millis(ms + 1));
            to_millis(applied_at.unwrap_or(self.ended_at) - request.due_at)
        };
        percentile(self.requests.iter().map(get_latency), fraction)
    }

    /// How far the generator was behind its own schedule.
    pub fn get_send_lag_ms(&self, fraction: f64) -> f64 {
        let lag = |request: &Request| {
            to_millis(request.sent_at.unwrap_or(self.ended_at) - request.due_at)
        };
        percentile(self.requests.iter().map(lag), fraction)
    }

    pub fn get_accepted_per_second(&self) -> f64 {
        let started_at = self.requests.first().map_or(self.ended_at, |first| first.due_at);
        (self.requests.len() - self.count_failed()) as f64
            / (self.ended_at - started_at).as_secs_f64()
    }

    pub fn count_rejections(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for code in self.requests.iter().filter_map(|request| request.error_code.as_deref()) {
            *counts.entry(code).or_default() += 1;
        }
        counts
    }

    pub fn count_timed_out(&self) -> usize {
        self.requests.iter().filter(|request| request.responded_at.is_none()).count()
    }

    /// Rejected or timed out.
    pub fn count_failed(&self) -> usize {
        self.count_timed_out() + self.count_rejections().values().sum::<usize>()
    }

    pub fn count_requests(&self) -> usize {
        self.requests.len()
    }
}

impl fmt::Display for RequestResults {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} sent", self.count_requests())?;
        if self.requests.is_empty() {
            return Ok(());
        }
        self.count_rejections()
            .iter()
            .try_for_each(|(code, count)| write!(f, ", {count} {code}"))?;
        let [p50, p99] = [0.5, 0.99].map(|fraction| self.get_latency_ms(fraction));
        write!(f, ", {} timed out, p50 {p50:.1} ms, p99 {p99:.1} ms", self.count_timed_out())?;
        let (load, lag) = (self.generator_load * 100.0, self.get_send_lag_ms(0.99));
        write!(f, " (generator: {load:.0}% of a core, p99 {lag:.1} ms behind)")
    }
}
