//! Withholds a signature from a reader of the server's disk while its round may be in flight.
//!
//! A restarted server has only what is on its disk, so it cannot be told from such a reader. But the
//! process that sealed the bets has a key in memory, and sends it for as long as it runs the round.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::fair::hash::{Hash, sha256};
use crate::protocol::cosigner::{CosignerError, CosignerErrorCode, ReleaseRequest};

/// Six heartbeats, and about the time that a failover takes.
const SILENCE: Duration = Duration::from_millis(1500);
/// Longer than a server waits between two attempts.
const RETENTION: Duration = Duration::from_secs(60);
const MAX_ROUNDS: usize = 10_000;

/// By request key: when the owner was last heard, or else when somebody first asked without it.
#[derive(Default)]
pub struct OwnerTracker(FxHashMap<Hash, Instant>);

impl OwnerTracker {
    pub fn record_heartbeat(&mut self, owner_key: Hash, now: Instant) {
        *self.get_silence_start(sha256(&owner_key.0), now) = now;
    }

    pub fn admit_request(
        &mut self,
        request: &ReleaseRequest,
        now: Instant,
    ) -> Result<(), CosignerError> {
        match request.owner_key {
            Some(key) if sha256(&key.0) == request.request_key => {
                self.record_heartbeat(key, now);
                Ok(())
            }
            Some(_) => Err(CosignerErrorCode::InvalidRequest
                .with_message("requestKey is not the SHA-256 of ownerKey")),
            None if now - *self.get_silence_start(request.request_key, now) >= SILENCE => Ok(()),
            None => Err(CosignerErrorCode::InFlight
                .with_message(format!("game {} may still be in flight; ask again", request.index))),
        }
    }

    /// Forgetting a key only makes its next request wait again.
    fn get_silence_start(&mut self, request_key: Hash, now: Instant) -> &mut Instant {
        if !self.0.contains_key(&request_key) {
            self.0.retain(|_, start| now - *start < RETENTION);
            if self.0.len() >= MAX_ROUNDS {
                self.0.clear();
            }
        }
        self.0.entry(request_key).or_insert(now)
    }
}
