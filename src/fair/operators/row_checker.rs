//! Gives each row its verdict.

use std::collections::VecDeque;

use super::rows::{Row, RowCounts, RowVerdict};
use super::scheme::{Comparison, Scheme};
use crate::fair::hash::Hash;

/// How many rows on each side of a row show whether an unconfirmed salt applies to it.
const NEIGHBOUR_COUNT: usize = 8;

/// A side with fewer rows cannot show that the salt has changed.
const MIN_ROWS_FOR_SALT_CHANGE: usize = 3;

/// A row of a game for which several salts are possible.
struct UnconfirmedRow<'a> {
    game: u64,
    hash: Hash,
    published: f64,
    /// The first salt that gives the published result.
    fitting_salt: Option<&'a str>,
}

pub struct RowChecker<'a> {
    scheme: &'a Scheme,
    /// If set, each result has already been checked under its row's own salt.
    pub is_cosigned: bool,
    counts: RowCounts,
    /// A sliding window, in game order. The rows from `next_index` on have no verdict yet.
    window: VecDeque<UnconfirmedRow<'a>>,
    next_index: usize,
}

impl<'a> RowChecker<'a> {
    pub fn new(scheme: &'a Scheme) -> Self {
        Self {
            scheme,
            is_cosigned: false,
            counts: RowCounts::default(),
            window: VecDeque::new(),
            next_index: 0,
        }
    }

    pub fn add_verdict(&mut self, game: Option<u64>, verdict: RowVerdict) {
        self.counts.add_verdict(game, verdict);
    }

    /// Checks a row against the chain's `hash` for its `game`. Calls must be in game order.
    pub fn check_on_chain(&mut self, row: &Row, game: u64, hash: Hash) {
        let scheme = self.scheme;
        let verdict = match (row.hash, row.result) {
            (Some(published), _) if published != hash => {
                RowVerdict::Mismatch(format!("hash: published {published}, the chain has {hash}"))
            }
            (_, None) if self.is_cosigned => {
                RowVerdict::Unchecked("no result, or no salt of its own")
            }
            (_, None) => RowVerdict::Unchecked("no result"),
            _ if self.is_cosigned => RowVerdict::Matches,
            (_, Some(published))
                if !scheme.is_salt_confirmed(Some(game))
                    && let Some((salt, result)) =
                        scheme.select_result(Some(game), &hash, row.result) =>
            {
                let fitting_salt = scheme.is_displayed_as(result, published).then_some(salt);
                self.window.push_back(UnconfirmedRow { game, hash, published, fitting_salt });
                return self.drain_window(NEIGHBOUR_COUNT);
            }
            (_, Some(published)) => match scheme.compare_result(Some(game), &hash, published) {
                Comparison::Matches => RowVerdict::Matches,
                Comparison::Unknown(reason) => RowVerdict::Unchecked(reason),
                Comparison::Differs(result) => {
                    RowVerdict::Mismatch(describe_difference(published, result))
                }
            },
        };
        self.counts.add_verdict(Some(game), verdict);
    }

    /// Checks a row that the walk did not reach. It can be a mismatch, but never a match.
    pub fn check_off_chain(&mut self, row: &Row) {
        let scheme = self.scheme;
        let verdict = match (row.game, row.hash) {
            (_, Some(hash)) if Some(hash) == scheme.terminating_hash => {
                RowVerdict::Mismatch("the terminating hash is not a game".into())
            }
            (Some(game), _) if !scheme.has_game(game) => {
                RowVerdict::Unchecked("not a game of this chain")
            }
            (Some(_), _) => RowVerdict::Unchecked("later than the newest hash that is known"),
            (None, Some(hash))
                if let Some(published) = row.result.filter(|_| !self.is_cosigned)
                    && let Comparison::Differs(result) =
                        scheme.compare_result(None, &hash, published) =>
            {
                RowVerdict::Mismatch(format!(
                    "{}, for {hash}",
                    describe_difference(published, result)
                ))
            }
            (None, Some(_)) => {
                RowVerdict::Unchecked("no game number, and the hash was not met on the chain")
            }
            (None, None) => RowVerdict::Unchecked("no game number and no hash"),
        };
        self.counts.add_verdict(row.game, verdict);
    }

    pub fn into_counts(mut self) -> RowCounts {
        self.drain_window(0);
        self.counts
    }

    /// Gives a verdict to each row of the window that has `lookahead` rows after it.
    fn drain_window(&mut self, lookahead: usize) {
        while self.next_index + lookahead < self.window.len() {
            let verdict = self.check_unconfirmed_row(self.next_index);
            self.counts.add_verdict(Some(self.window[self.next_index].game), verdict);
            if self.next_index < NEIGHBOUR_COUNT {
                self.next_index += 1;
            } else {
                self.window.pop_front();
            }
        }
    }

    /// A salt applies on one side of a row if it fits at least half of the rows there. A row that
    /// fits no salt is a mismatch only if one salt applies on both sides, so that neither a change
    /// of salt nor a chance fit under a wrong salt is held against the operator.
    fn check_unconfirmed_row(&self, index: usize) -> RowVerdict {
        let row = &self.window[index];
        let sides = [0..index, index + 1..self.window.len()];
        let applies_on = |side: &std::ops::Range<usize>, salt: &str| {
            let rows = self.window.range(side.clone());
            let fit_count = rows.filter(|row| row.fitting_salt == Some(salt)).count();
            fit_count > 0 && 2 * fit_count >= side.len()
        };
        let applies_nearby = |salt| sides.iter().any(|side| applies_on(side, salt));
        let is_small_file = self.window.len() < MIN_ROWS_FOR_SALT_CHANGE;
        let mut results = self.scheme.compute_results(Some(row.game), &row.hash);
        if row.fitting_salt.is_some() && is_small_file {
            return RowVerdict::Matches;
        }
        let mut mismatch = None;
        for (salt, result) in results.by_ref().filter(|&(salt, _)| applies_nearby(salt)) {
            if self.scheme.is_displayed_as(result, row.published) {
                return RowVerdict::Matches;
            }
            if sides
                .iter()
                .all(|side| side.len() < MIN_ROWS_FOR_SALT_CHANGE || applies_on(side, salt))
            {
                mismatch = Some(describe_difference(row.published, result));
            }
        }
        mismatch.map_or(RowVerdict::Unchecked(Scheme::UNKNOWN_SALT), RowVerdict::Mismatch)
    }
}

pub fn describe_difference(published: f64, calculated: f64) -> String {
    let hint = if published / 100.0 == calculated { " (is the row in hundredths?)" } else { "" };
    format!("result: published {published}, calculated {calculated}{hint}")
}
