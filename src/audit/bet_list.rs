//! Collects a round's bets from pages, and verifies them against the record's Merkle roots.

use super::entry::BetEntry;
use super::json::describe_error;
use super::text::format_count;
use crate::domain::crash::bet::Bet;
use crate::domain::record::Record;
use crate::fair::hash::Hash;
use crate::fair::merkle::{self, Tree};
use crate::protocol::record::BetsPage;

/// The most bets of one round that an audit holds in memory.
pub const MAX_BETS: usize = 2_000_000;

/// One or more consecutive pages of a round's bets, with their Merkle leaves.
#[derive(Default)]
pub struct BetList {
    pub round: u64,
    pub bets: Vec<Bet>,
    settled_leaves: Vec<Hash>,
    accepted_leaves: Vec<Hash>,
    has_next_page: bool,
    parse_error: Option<String>,
}

impl From<BetsPage> for BetList {
    fn from(BetsPage { round, bets, next }: BetsPage) -> Self {
        let mut entry = String::new();
        let compute_leaves = |bet| {
            let take_off_length = BetEntry { round, bet }.encode_into(&mut entry);
            let settled = merkle::hash_leaf(entry.as_bytes());
            match take_off_length < entry.len() {
                true => (settled, merkle::hash_leaf(&entry.as_bytes()[..take_off_length])),
                false => (settled, settled),
            }
        };
        let (settled_leaves, accepted_leaves) = bets.iter().map(compute_leaves).unzip();
        let has_next_page = next.is_some();
        Self { round, bets, settled_leaves, accepted_leaves, has_next_page, parse_error: None }
    }
}

impl BetList {
    pub fn new(round: u64) -> Self {
        Self { round, ..Self::default() }
    }

    pub fn from_parse_error(round: u64, error: &serde_json::Error) -> Self {
        Self { parse_error: Some(describe_error(error)), ..Self::new(round) }
    }

    pub fn append(&mut self, mut next: Self) {
        self.bets.append(&mut next.bets);
        self.settled_leaves.append(&mut next.settled_leaves);
        self.accepted_leaves.append(&mut next.accepted_leaves);
        self.has_next_page = next.has_next_page;
        self.parse_error = self.parse_error.take().or(next.parse_error);
    }

    /// Whether the list is shorter than `betCount` and its last page announces another.
    pub fn is_truncated(&self, record: &Record) -> bool {
        self.has_next_page && (self.bets.len() as u64) < record.bet_count
    }

    /// Returns the bets if they match the count and both roots of `record`.
    pub fn verify_roots(self, record: &Record) -> Result<Vec<Bet>, String> {
        let count = self.bets.len() as u64;
        if let Some(cause) = self.parse_error {
            Err(format!("its list of bets cannot be read: {cause}"))
        } else if count != record.bet_count {
            let (listed, expected) = (format_count(count, "bet"), record.bet_count);
            Err(format!(
                "a bet was dropped or added: the list has {listed}, betCount is {expected}"
            ))
        } else if !self.bets.is_sorted_by(|left, right| left.id < right.id) {
            Err("its bets are repeated or not in ascending order of betId".into())
        } else if Tree::new(self.accepted_leaves).root() != record.accepted_root {
            Err("its bets differ from those accepted at take-off: acceptedRoot differs".into())
        } else if Tree::new(self.settled_leaves).root() != record.bets_root {
            Err("its bets differ from the signed settlement: betsRoot differs".into())
        } else {
            Ok(self.bets)
        }
    }
}
