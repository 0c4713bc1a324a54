//! The results of an audit so far, in bounded memory.

use std::ops::Deref;
use std::panic::Location;

use serde::Serialize;

use super::text::sanitize_text;
use crate::fair::status::Status;

const MAX_FAULTS: usize = 1_000;
const MAX_MESSAGES_PER_CALL_SITE: usize = 20;
const TRUNCATION_SUFFIX: &str = " Further messages of this kind may be omitted.";

/// Returns `Err` with the formatted reason unless the condition is true.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err(format!($($reason)+));
        }
    };
}
pub(super) use require;

#[derive(Debug, Clone, Serialize)]
pub struct Fault {
    /// `None` if the fault belongs to no round.
    pub round: Option<u64>,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// The first [`MAX_FAULTS`] faults. `fault_count` counts all of them.
    pub faults: Vec<Fault>,
    pub fault_count: u64,
    /// Evidence that `matches` requires and that was not supplied.
    pub missing: MessageList,
    pub proved: MessageList,
    /// Assumptions that the audit cannot check.
    pub trusted: MessageList,
}

impl Findings {
    pub fn add_fault(&mut self, round: impl Into<Option<u64>>, reason: impl AsRef<str>) {
        self.fault_count += 1;
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(Fault { round: round.into(), reason: sanitize_text(reason.as_ref()) });
        }
    }

    #[track_caller]
    pub fn add_missing(&mut self, message: impl AsRef<str>) {
        self.missing.push(Location::caller(), message.as_ref());
    }

    #[track_caller]
    pub fn add_proof(&mut self, message: impl AsRef<str>) {
        self.proved.push(Location::caller(), message.as_ref());
    }

    #[track_caller]
    pub fn add_assumption(&mut self, message: impl AsRef<str>) {
        self.trusted.push(Location::caller(), message.as_ref());
    }

    pub fn append(&mut self, other: &Self) {
        self.faults.extend_from_slice(&other.faults);
        self.fault_count += other.fault_count;
        self.missing.append(&other.missing);
        self.proved.append(&other.proved);
        self.trusted.append(&other.trusted);
    }

    pub fn get_status(&self) -> Status {
        match (self.fault_count, self.missing.len()) {
            (0, 0) => Status::Matches,
            (0, _) => Status::Incomplete,
            _ => Status::Mismatch,
        }
    }
}

type CallSite = &'static Location<'static>;

/// Distinct messages. The limit applies per call site, so that one kind cannot displace another.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub struct MessageList {
    messages: Vec<String>,
    #[serde(skip)]
    call_sites: Vec<CallSite>,
}

impl MessageList {
    fn push(&mut self, call_site: CallSite, message: &str) {
        let count = self.call_sites.iter().filter(|&&other| other == call_site).count();
        let mut message = sanitize_text(message);
        if count > MAX_MESSAGES_PER_CALL_SITE || self.messages.contains(&message) {
            return;
        }
        if count == MAX_MESSAGES_PER_CALL_SITE && !message.ends_with(TRUNCATION_SUFFIX) {
            message += TRUNCATION_SUFFIX;
        }
        self.messages.push(message);
        self.call_sites.push(call_site);
    }

    fn append(&mut self, other: &Self) {
        for (call_site, message) in other.call_sites.iter().zip(&other.messages) {
            self.push(call_site, message);
        }
    }
}

impl Deref for MessageList {
    type Target = Vec<String>;

    fn deref(&self) -> &Vec<String> {
        &self.messages
    }
}
