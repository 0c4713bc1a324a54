//! Ranks the candidate columns for one role, by evidence or by name.

use std::cmp::Reverse;

use super::evidence::{ColumnSample, Expectation, Score};
use super::header_names::{HashRole, Rank, classify_hash, rank_game, rank_result};
use crate::fair::operators::{MAX_LINKS, Scheme, Verifier};
use crate::import::error::Error;

/// An untested column whose numbers are at most this far above `--game` can hold later games.
const MAX_LATER_DISTANCE: u64 = 1_000_000;

const AMBIGUOUS_COLUMNS: &str = "cannot tell which columns hold the game number and the result, \
    because no assignment fits the chain; name them with --columns game=N,result=M or in a \
    header, or pass --newest-first for a plain list of results";

/// `None`: not stated. `Some(None)`: stated as `none`.
pub type Explicit = Option<Option<usize>>;

pub struct Selector<'a> {
    pub headers: &'a [String],
    pub columns: Vec<ColumnSample>,
    pub scheme: &'a Scheme,
    /// The columns that `--columns` assigns, which are not candidates for another role.
    pub reserved: Vec<usize>,
    pub is_guess: bool,
}

impl Selector<'_> {
    /// The columns whose content suits a role. One that the author calculated is left out if the
    /// operator's column is there too.
    pub fn list_candidates(
        &self,
        explicit: Explicit,
        has_content: fn(&ColumnSample) -> bool,
        rank: fn(&str) -> Rank,
    ) -> Vec<usize> {
        if let Some(index) = explicit {
            return Vec::from_iter(index);
        }
        let free = (0..self.headers.len()).filter(|index| !self.reserved.contains(index));
        let mut candidates: Vec<_> =
            free.filter(|&index| has_content(&self.columns[index])).collect();
        let get_rank = |index: &usize| rank(&self.headers[*index]);
        if candidates.iter().any(|index| get_rank(index) >= Rank::Weak) {
            candidates.retain(|index| get_rank(index) != Rank::Derived);
        }
        candidates
    }

    /// Takes `--game` from the row that has the published hash.
    pub fn find_start_game(
        &self,
        game_columns: &[usize],
        verifier: &mut Verifier,
    ) -> Result<(), Error> {
        let hash = Some(verifier.get_start().0);
        let hash_columns = self
            .columns
            .iter()
            .zip(self.headers)
            .filter(|(_, header)| classify_hash(header) != HashRole::PreviousHash);
        let row_index = hash_columns
            .into_iter()
            .find_map(|(column, _)| column.hashes.iter().position(|cell| *cell == hash));
        let column = game_columns.iter().max_by_key(|&&index| {
            (rank_game(&self.headers[index]), !self.columns[index].is_counter())
        });
        match row_index
            .zip(column)
            .and_then(|(row_index, &index)| self.columns[index].games[row_index])
        {
            Some(game) => Ok(verifier.set_game(game)?),
            None => Ok(()),
        }
    }

    pub fn score_all(
        &self,
        expectation: &Expectation,
        result_columns: &[usize],
    ) -> impl Iterator<Item = Score> {
        result_columns
            .iter()
            .map(|&index| expectation.score_results(&self.columns[index], self.scheme).0)
    }

    /// The hits and the divisor of a result column, if it fits any of `expectations`.
    pub fn find_fit(&self, expectations: &[&Expectation], index: usize) -> Option<(usize, f64)> {
        let scores = expectations
            .iter()
            .map(|expectation| expectation.score_results(&self.columns[index], self.scheme));
        let fitting = scores.filter(|(score, _)| score.fits());
        fitting.map(|(score, divisor)| (score.hits, divisor)).max_by_key(|&(hits, _)| hits)
    }

    /// Of the candidates with hits: a named one, or else the one with the most.
    pub fn find_best(
        &self,
        candidates: &[(usize, Expectation)],
        is_named: fn(&str) -> bool,
        count_hits: impl Fn(usize, &Expectation) -> usize,
    ) -> Option<usize> {
        let scored =
            candidates.iter().map(|(index, expectation)| (*index, count_hits(*index, expectation)));
        let fitting = scored.filter(|&(_, hits)| hits > 0);
        fitting
            .min_by_key(|&(index, hits)| Reverse((is_named(&self.headers[index]), hits)))
            .map(|(index, _)| index)
    }

    /// For a file in which no column of game numbers fits the chain.
    pub fn select_game_by_name(
        &mut self,
        candidates: &[(usize, Expectation)],
        has_hashes: bool,
        start_game: Option<u64>,
    ) -> Result<Option<usize>, Error> {
        let get_rank = |index: usize| rank_game(&self.headers[index]);
        let get_min = |index: usize| self.columns[index].get_min_game().unwrap_or(0);
        let is_counter = |index: usize| self.columns[index].is_counter();
        let indexes = || candidates.iter().map(|(index, _)| *index);
        // With hashes to go by, a site's own id that is far outside the chain is not needed.
        let is_plausible =
            |index| !has_hashes || get_min(index) <= self.scheme.game_zero + MAX_LINKS;
        let is_untested = |index| {
            candidates.iter().any(|(other, expectation)| *other == index && expectation.is_empty())
        };
        let named = indexes().filter(|&index| match get_rank(index) {
            Rank::Certain => is_plausible(index),
            Rank::Likely => {
                is_plausible(index) && !is_counter(index) && (!has_hashes || is_untested(index))
            }
            _ => false,
        });
        // On a GFS chain `index` is the game's number, and `round` is not.
        let is_index = |index: usize| self.headers[index].eq_ignore_ascii_case("index");
        if let Some(index) = named.min_by_key(|&index| Reverse((get_rank(index), is_index(index))))
        {
            return Ok(Some(index));
        }
        let is_later = |index: &usize| {
            let distance = get_min(*index).checked_sub(start_game.unwrap_or(u64::MAX));
            is_untested(*index) && distance.is_some_and(|distance| distance <= MAX_LATER_DISTANCE)
        };
        let mut remaining: Vec<_> = indexes().filter(|_| !has_hashes).collect();
        for is_preferred in
            [&|index| !is_counter(index), &|index| get_rank(index) >= Rank::Weak, &|index| {
                !is_untested(index)
            }] as [&dyn Fn(usize) -> bool; 3]
        {
            if remaining.iter().any(|&index| is_preferred(index)) {
                remaining.retain(|&index| is_preferred(index));
            }
        }
        let has_result_column = self.columns.iter().any(ColumnSample::holds_multipliers);
        let guess = match indexes().filter(is_later).min_by_key(|&index| get_min(index)) {
            Some(index) => Some(index),
            None if remaining.len() > 1
                || candidates.len() > 1 && !has_hashes && !has_result_column =>
            {
                return Err(Error::invalid_file(AMBIGUOUS_COLUMNS));
            }
            None => remaining.pop(),
        };
        // A named column that holds no numbers is still read, so that its cells get an error.
        let is_damaged = |index: &usize| {
            get_rank(*index) == Rank::Certain
                && !has_hashes
                && self.columns[*index].filled_count > 0
        };
        let damaged = (0..self.headers.len()).find(is_damaged);
        self.is_guess |= guess.is_some();
        Ok(guess.or(damaged))
    }

    /// For a file in which no column of results fits the chain.
    pub fn select_result_by_name(
        &mut self,
        candidates: &[usize],
        is_tested: bool,
        has_order: bool,
    ) -> Result<Option<usize>, Error> {
        let get_key = |index: usize| {
            let column = &self.columns[index];
            (
                rank_result(&self.headers[index]),
                column.has_multiplier_signs(),
                column.holds_multipliers(),
            )
        };
        let Some(best_key) = candidates.iter().map(|&index| get_key(index)).max() else {
            let mut free = (0..self.headers.len()).filter(|index| !self.reserved.contains(index));
            return Ok(free.find(|&index| rank_result(&self.headers[index]) >= Rank::Likely));
        };
        let best: Vec<_> =
            candidates.iter().copied().filter(|&index| get_key(index) == best_key).collect();
        if best.len() > 1 && is_tested && best_key.0 < Rank::Likely {
            return Err(Error::invalid_file(AMBIGUOUS_COLUMNS));
        }
        let is_named = best_key.0 >= Rank::Likely && best.len() == 1;
        self.is_guess |= !(is_named || has_order && self.headers.len() == 1);
        Ok(best.first().copied())
    }
}
