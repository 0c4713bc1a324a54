//! One chain's entries in a co-signer's log, and their comparison with the records.

use std::collections::{BTreeSet, VecDeque};

use crate::audit::findings::{Findings, require};
use crate::audit::round::Round;
use crate::domain::chain::Commitment;
use crate::domain::record::{Record, RoundStatus, Started};
use crate::domain::signed::Sealed;
use crate::fair::canonical;
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;
use crate::protocol::cosigner::{LogEntry, LogEvent};

/// How far the clocks of the server, the co-signer and the auditor may differ.
pub const CLOCK_TOLERANCE_MS: u64 = 60_000;

/// Identifies the members of a `started` that a record repeats.
fn compute_digest(started: &Started) -> Hash {
    canonical::compute_hash(started)
}

/// The co-signer gave out one game's signature.
pub struct Release {
    pub round: u64,
    pub released_at: u64,
    bet_count: u64,
    started_digest: Hash,
    /// Of `started`, if its seal is valid. Without it, the token alone may have made the request.
    pub signer: Option<PublicKey>,
    pub is_repeated: bool,
    is_revealed: bool,
    /// `None` until the game's record is compared.
    pub status: Option<RoundStatus>,
}

/// The part of a record that the log confirms.
struct RecordedGame {
    index: u32,
    started: Started,
    signer: PublicKey,
    status: RoundStatus,
    started_at: u64,
    /// When a round was closed that never took off.
    timed_out_at: Option<u64>,
}

/// How many rounds have a property, and the first of them.
#[derive(Default, Clone, Copy)]
pub struct RoundCount {
    pub count: u64,
    pub first_round: Option<u64>,
}

impl RoundCount {
    pub fn add_round(&mut self, round: u64) {
        self.count += 1;
        self.first_round.get_or_insert(round);
    }
}

#[derive(Default)]
pub struct ChainLog {
    /// The commitment and the salt that the server's first request fixed.
    pub registration: Option<(Sealed<Commitment>, String)>,
    /// Game `index` is at `index - 1`.
    pub releases: Vec<Release>,
    /// The game and the signer of each refused `started` that differs from the released one.
    pub conflicts: BTreeSet<(u32, PublicKey)>,
    pub refused: RoundCount,
    pub last_recorded_index: u32,
    pub confirmed_count: u64,
    pub released_early: RoundCount,
    pub released_to_other_key: RoundCount,
    pub repeated_after_reveal: RoundCount,
    pub released_before_timeout: RoundCount,
    pub findings: Findings,
    /// Records whose release has not been read yet.
    unconfirmed: VecDeque<RecordedGame>,
}

impl ChainLog {
    /// Fails if no honest co-signer could have written `entry` after the earlier ones.
    pub fn add_entry(&mut self, entry: &LogEntry) -> Result<(), String> {
        let (index, release_count) = (entry.index, self.releases.len());
        let release = index.checked_sub(1).and_then(|index| self.releases.get_mut(index as usize));
        match (&entry.event, release) {
            (LogEvent::Chain { commitment, salt }, _) => {
                require!(self.registration.is_none(), "registers its chain a second time");
                require!(
                    commitment.is_signed() && commitment.chain_id == entry.chain_id,
                    "has no validly sealed commitment of chain {}",
                    entry.chain_id
                );
                self.registration = Some((commitment.clone(), salt.clone()));
            }
            (LogEvent::Release { started }, _) => {
                require!(self.registration.is_some(), "precedes its chain's commitment");
                require!(
                    index as usize == release_count + 1,
                    "releases game {index}, expected game {}",
                    release_count + 1
                );
                self.releases.push(Release {
                    round: started.round,
                    released_at: entry.at,
                    bet_count: started.bet_count,
                    started_digest: compute_digest(started),
                    signer: started.is_signed().then_some(started.seal.signer),
                    is_repeated: false,
                    is_revealed: false,
                    status: None,
                });
                self.compare_records();
            }
            (_, None) => return Err(format!("refers to game {index}, which was not released")),
            (LogEvent::Repeat, Some(release)) => {
                release.is_repeated = true;
                if release.is_revealed {
                    self.repeated_after_reveal.add_round(release.round);
                }
            }
            (LogEvent::Refusal { started }, Some(release)) => {
                self.refused.add_round(release.round);
                if compute_digest(started) != release.started_digest && started.is_signed() {
                    self.conflicts.insert((index, started.seal.signer));
                }
            }
            (LogEvent::Reveal { .. }, Some(release)) => release.is_revealed = true,
        }
        Ok(())
    }

    pub fn add_round(&mut self, round: &Round) {
        self.last_recorded_index = self.last_recorded_index.max(round.index);
        let Some(signed) = &round.signed else { return };
        let Record { round, index, previous_hash, bet_count, accepted_root, .. } = signed.record;
        let Record { status, started_at, closed_at, flight_ms, .. } = signed.record;
        let started = Started { round, previous_hash, bet_count, accepted_root };
        let timed_out_at =
            (status == RoundStatus::Interrupted && flight_ms == 0).then_some(closed_at);
        self.unconfirmed.push_back(RecordedGame {
            index,
            started,
            signer: signed.seal.signer,
            status,
            started_at,
            timed_out_at,
        });
        self.compare_records();
    }

    /// The records for which the log has no release.
    pub fn count_unconfirmed(&self) -> RoundCount {
        let first_round = self.unconfirmed.front().map(|game| game.started.round);
        RoundCount { count: self.unconfirmed.len() as u64, first_round }
    }

    fn compare_records(&mut self) {
        let release_count = self.releases.len();
        while let Some(game) = self
            .unconfirmed
            .pop_front_if(|game| (1..=release_count).contains(&(game.index as usize)))
        {
            let (release, round) =
                (&mut self.releases[game.index as usize - 1], game.started.round);
            release.status = Some(game.status);
            if release.started_digest != compute_digest(&game.started) {
                if release.signer != Some(game.signer) {
                    self.released_to_other_key.add_round(round);
                    continue;
                }
                let reason = format!(
                    "the server asked for the co-signature before these bets were sealed: the \
                     co-signer released it at {} against another `started` (round {}, betCount {})",
                    release.released_at, release.round, release.bet_count
                );
                self.findings.add_fault(round, reason);
                continue;
            }
            self.confirmed_count += 1;
            if release.released_at.saturating_add(CLOCK_TOLERANCE_MS) < game.started_at {
                self.released_early.add_round(round);
            }
            // A co-signer that was really late releases shortly before the round closes.
            if game
                .timed_out_at
                .is_some_and(|at| release.released_at < game.started_at.midpoint(at))
            {
                self.released_before_timeout.add_round(round);
            }
        }
    }
}
