//! Published results, and the counts of their verdicts.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::fair::hash::Hash;
use crate::fair::status::Status;

/// How many mismatches a report lists. It counts them all.
const MAX_LISTED_MISMATCHES: usize = 1_000;

/// One row of an operator's history.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    pub game: Option<u64>,
    pub hash: Option<Hash>,
    pub result: Option<f64>,
}

pub enum RowVerdict {
    Matches,
    Unchecked(&'static str),
    Mismatch(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RowMismatch {
    pub game: Option<u64>,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RowCounts {
    /// A row that is repeated exactly counts once.
    pub rows: u64,
    pub matched: u64,
    pub mismatched: u64,
    pub unchecked: u64,
    pub unchecked_reasons: BTreeMap<&'static str, u64>,
    #[serde(rename = "faults")]
    pub mismatches: Vec<RowMismatch>,
}

impl RowCounts {
    pub fn get_status(&self) -> Status {
        match (self.mismatched, self.unchecked, self.matched) {
            (1.., _, _) => Status::Mismatch,
            (0, 0, 1..) => Status::Matches,
            _ => Status::Incomplete,
        }
    }

    pub(super) fn add_verdict(&mut self, game: Option<u64>, verdict: RowVerdict) {
        self.rows += 1;
        match verdict {
            RowVerdict::Matches => self.matched += 1,
            RowVerdict::Unchecked(reason) => self.add_unchecked(reason, 1),
            RowVerdict::Mismatch(reason) => {
                self.mismatched += 1;
                if self.mismatches.len() < MAX_LISTED_MISMATCHES {
                    self.mismatches.push(RowMismatch { game, reason });
                }
            }
        }
    }

    /// Counts the mismatches as not checked.
    pub(super) fn discard_mismatches(&mut self, reason: &'static str) {
        let count = std::mem::take(&mut self.mismatched);
        self.add_unchecked(reason, count);
        self.mismatches.clear();
    }

    fn add_unchecked(&mut self, reason: &'static str, count: u64) {
        self.unchecked += count;
        *self.unchecked_reasons.entry(reason).or_default() += count;
    }
}
