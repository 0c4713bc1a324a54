//! Walks a chain from one published hash, and checks published rows against it.

use std::cmp::Reverse;
use std::io;

use rustc_hash::FxHashMap;

use super::chain_index::ChainIndex;
use super::report::{GameResult, Report};
use super::row_checker::{RowChecker, describe_difference};
use super::row_sorter::{RowSorter, SortOrder};
use super::rows::{Row, RowCounts, RowVerdict};
use super::scheme::{Comparison, Scheme};
use crate::fair::check::{Check, CheckName, State};
use crate::fair::hash::Hash;
use crate::fair::status::Status;

/// The longest walk that is made.
pub const MAX_LINKS: u64 = 100_000_000;

/// How far past its expected distance the terminating hash is searched for, to name the right game.
const SEARCH_LINKS: u64 = 100_000;

/// How many rows without a game number are located in one walk.
const UNNUMBERED_BATCH_SIZE: usize = 1 << 18;

#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    #[error("game {0} is more than the limit of {MAX_LINKS} links from the start of the chain")]
    TooFar(u64),
    #[error(
        "--game is needed: scheme {0} has no terminating hash to count from, and no row gives the \
         game number of --hash"
    )]
    GameRequired(&'static str),
    #[error("cannot sort the rows in a temporary file (TMPDIR sets its directory): {0}")]
    Sort(#[from] io::Error),
}

/// Takes rows in any order, in constant memory.
pub struct Verifier<'a> {
    scheme: &'a Scheme,
    hash: Hash,
    /// The game number of `hash`.
    game: Option<u64>,
    on_progress: &'a dyn Fn(u64),
    index: ChainIndex<'a>,
    rows: RowSorter,
    /// The rows later than `game` that have a hash, which can extend the known chain.
    later_rows: RowSorter,
    checker: RowChecker<'a>,
    is_layout_guessed: bool,
    extra_checks: Vec<Check>,
}

impl<'a> Verifier<'a> {
    /// Without `game`, walks to the terminating hash to find it. `on_progress` is called with the
    /// number of links walked since its last call.
    pub fn new(
        scheme: &'a Scheme,
        hash: Hash,
        game: Option<u64>,
        on_progress: &'a dyn Fn(u64),
    ) -> Result<Self, ChainError> {
        let mut index = ChainIndex::new(scheme, hash, on_progress);
        let chain_length = scheme.last_game.map_or(MAX_LINKS, |last| last - scheme.game_zero);
        let game =
            game.or_else(|| Some(scheme.game_zero + index.find_terminating_hash(chain_length)?));
        let mut verifier = Self {
            scheme,
            hash,
            game: None,
            on_progress,
            index,
            rows: RowSorter::new(SortOrder::NewestFirst),
            later_rows: RowSorter::new(SortOrder::OldestFirst),
            checker: RowChecker::new(scheme),
            is_layout_guessed: false,
            extra_checks: Vec::new(),
        };
        game.into_iter().try_for_each(|game| verifier.set_game(game))?;
        Ok(verifier)
    }

    pub fn get_scheme(&self) -> &'a Scheme {
        self.scheme
    }

    /// The published hash, and its game number if that is known.
    pub fn get_start(&self) -> (Hash, Option<u64>) {
        (self.hash, self.game)
    }

    /// Whether the game number must come from [`set_game`](Self::set_game).
    pub fn needs_game(&self) -> bool {
        self.game.is_none() && self.scheme.terminating_hash.is_none()
    }

    /// Sets the game number of the published hash. Call it before adding rows.
    pub fn set_game(&mut self, game: u64) -> Result<(), ChainError> {
        if self.scheme.has_game(game) && game - self.scheme.game_zero > MAX_LINKS {
            return Err(ChainError::TooFar(game));
        }
        self.game = Some(game);
        Ok(())
    }

    /// The chain's hash for `game`, if that is not later than the published hash.
    pub fn get_hash(&mut self, game: u64) -> Option<Hash> {
        let distance = self.get_valid_game()?.checked_sub(game)?;
        self.scheme.has_game(game).then(|| self.index.get_hash(distance))
    }

    pub fn add_row(&mut self, row: Row) -> Result<(), ChainError> {
        if row.hash.is_some() && row.game > self.game {
            self.later_rows.push(row)?;
        }
        Ok(self.rows.push(row)?)
    }

    /// Counts a row that could not be parsed as not checked.
    pub fn add_unreadable_row(&mut self) {
        self.checker.add_verdict(None, RowVerdict::Unchecked("the row cannot be read"));
    }

    /// Adds a check to the report, and to its verdict.
    pub fn add_check(&mut self, check: Check) {
        self.extra_checks.push(check);
    }

    /// States that the rows' columns were guessed. Mismatches then count only if at least as many
    /// rows match, which confirms the guess.
    pub fn mark_layout_guessed(&mut self) {
        self.is_layout_guessed = true;
    }

    /// States that the chain is co-signed, so that the scheme's salt gives no result. Each row must
    /// then pass through [`check_cosigned_row`](Self::check_cosigned_row) before it is added.
    pub fn mark_cosigned(&mut self) {
        self.checker.is_cosigned = true;
        let detail = "Each game has its own salt, as on a co-signed chain. The results were checked \
                      against those salts; only `audit` checks that the co-signer gave them.";
        self.add_check(Check {
            name: CheckName::Cosignature,
            state: State::NotProvided,
            detail: detail.into(),
        });
    }

    /// Checks a row's result under its own `salt`. Returns the row to add, without its result if
    /// that could not be checked, or `None` if it was counted as a mismatch.
    pub fn check_cosigned_row(&mut self, row: Row, salt: Option<String>) -> Option<Row> {
        let hash = row.hash.or_else(|| self.get_hash(row.game?));
        let (Some(hash), Some(salt), Some(published)) = (hash, salt, row.result) else {
            return Some(Row { result: None, ..row });
        };
        match self.scheme.clone().with_salt(salt).compare_result(row.game, &hash, published) {
            Comparison::Matches => Some(row),
            Comparison::Unknown(_) => Some(Row { result: None, ..row }),
            Comparison::Differs(result) => {
                let reason = describe_difference(published, result);
                self.checker.add_verdict(row.game, RowVerdict::Mismatch(reason));
                None
            }
        }
    }

    /// Checks the rows and the commitment, and lists `result_count` results from the published
    /// hash back.
    pub fn finish(mut self, result_count: usize) -> Result<Report, ChainError> {
        let scheme = self.scheme;
        if self.needs_game() {
            return Err(ChainError::GameRequired(scheme.name));
        }
        let mut checks = vec![self.check_commitment()];
        checks.append(&mut self.extra_checks);
        let computed = self.list_results().next().and_then(|listed| listed.result);
        let (game, results) = (self.game, self.list_results().take(result_count).collect());
        let published = Some(self.check_rows()?).filter(|counts| counts.rows > 0);
        let statuses = checks.iter().map(|check| check.state.to_status());
        let status = statuses.chain(published.as_ref().map(RowCounts::get_status)).max();
        let status = status.unwrap_or(Status::Incomplete);
        Ok(Report { status, scheme: scheme.name, game, computed, checks, results, published })
    }

    fn get_valid_game(&self) -> Option<u64> {
        self.game.filter(|&game| self.scheme.has_game(game))
    }

    fn list_results(&self) -> impl Iterator<Item = GameResult> {
        let (scheme, is_cosigned) = (self.scheme, self.checker.is_cosigned);
        let hashes =
            std::iter::successors(Some(self.hash), |hash| Some(scheme.compute_previous_hash(hash)));
        let games = (0..=self.game.unwrap_or(0)).rev().take_while(|&game| scheme.has_game(game));
        games.zip(hashes).map(move |(game, hash)| {
            let result = scheme.compute_results(Some(game), &hash).next().filter(|_| !is_cosigned);
            GameResult { game, hash, result: result.map(|(_, result)| result) }
        })
    }

    fn check_commitment(&mut self) -> Check {
        let (scheme, mismatch) = (self.scheme, |detail| (State::Mismatch, detail));
        let (state, detail) = match (scheme.terminating_hash, self.game) {
            (Some(end), _) if end == self.hash => {
                mismatch("This is the terminating hash itself, which is not a game.".into())
            }
            (_, Some(game)) if !scheme.has_game(game) => {
                mismatch(format!("This chain has no game {game}."))
            }
            (None, _) => (State::NotProvided, "No terminating hash is known to walk to.".into()),
            (Some(end), None) => {
                mismatch(format!("The hash does not lead to the terminating hash {end}."))
            }
            (Some(end), Some(game)) => {
                let expected = game - scheme.game_zero;
                match self.index.find_terminating_hash(expected + SEARCH_LINKS) {
                    Some(distance) if distance == expected => (
                        State::Matches,
                        format!("{distance} links lead to the terminating hash {end}."),
                    ),
                    Some(distance) => mismatch(format!(
                        "This is the hash of game {}, not {game}.",
                        scheme.game_zero + distance
                    )),
                    None => mismatch(format!(
                        "As game {game}, the hash does not lead to the terminating hash {end}."
                    )),
                }
            }
        };
        Check { name: CheckName::Commitment, state, detail: detail.into() }
    }

    fn check_rows(self) -> io::Result<RowCounts> {
        let start_game = self.get_valid_game();
        let Self { scheme, hash, on_progress, index, rows, later_rows, mut checker, .. } = self;
        let Some(start_game) = start_game else {
            rows.for_each(|row| {
                checker.add_verdict(row.game, RowVerdict::Unchecked("no walk was made"));
                io::Result::Ok(())
            })?;
            return Ok(checker.into_counts());
        };
        let (newest, unlinked_row) =
            find_newest_linked(scheme, (start_game, hash), later_rows, on_progress)?;
        let later_index = ChainIndex::new(scheme, newest.1, on_progress);
        let mut chain =
            KnownChain { scheme, start_game, index, newest_game: newest.0, later_index };
        let mut unnumbered = Vec::new();
        rows.for_each(|row| {
            match row.game {
                Some(game) if let Some(hash) = chain.get_hash(game) => {
                    checker.check_on_chain(&row, game, hash)
                }
                Some(_) if Some(row) == unlinked_row => {
                    let reason = format!("hash: does not lead to game {}", chain.newest_game);
                    checker.add_verdict(row.game, RowVerdict::Mismatch(reason));
                }
                None if row.hash.is_some() => unnumbered.push(row),
                _ => checker.check_off_chain(&row),
            }
            if unnumbered.len() == UNNUMBERED_BATCH_SIZE {
                chain.check_unnumbered(std::mem::take(&mut unnumbered), &mut checker);
            }
            io::Result::Ok(())
        })?;
        chain.check_unnumbered(unnumbered, &mut checker);
        let mut counts = checker.into_counts();
        if self.is_layout_guessed && counts.mismatched > counts.matched {
            counts.discard_mismatches(
                "the columns were guessed and do not fit the chain; name them with --columns, \
                 or pass --newest-first if the rows have no game numbers",
            );
        }
        Ok(counts)
    }
}

/// Follows the hashes of later rows for as long as each leads back to the one before it. Returns
/// the newest game and hash reached, and the first row that does not lead back.
fn find_newest_linked(
    scheme: &Scheme,
    mut newest: (u64, Hash),
    later_rows: RowSorter,
    on_progress: &dyn Fn(u64),
) -> io::Result<((u64, Hash), Option<Row>)> {
    let mut unlinked_row = None;
    later_rows.for_each(|row| {
        if let (Some(game), Some(hash), None) = (row.game, row.hash, unlinked_row)
            && game > newest.0
            && scheme.has_game(game)
            && game - scheme.game_zero <= MAX_LINKS
        {
            if ChainIndex::new(scheme, hash, on_progress).get_hash(game - newest.0) == newest.1 {
                newest = (game, hash);
            } else {
                unlinked_row = Some(row);
            }
        }
        io::Result::Ok(())
    })?;
    Ok((newest, unlinked_row))
}

/// The chain from its first game to the newest hash that leads back to the published one.
struct KnownChain<'a> {
    scheme: &'a Scheme,
    start_game: u64,
    index: ChainIndex<'a>,
    newest_game: u64,
    later_index: ChainIndex<'a>,
}

impl KnownChain<'_> {
    fn get_hash(&mut self, game: u64) -> Option<Hash> {
        if !self.scheme.has_game(game) {
            return None;
        }
        match self.start_game.checked_sub(game) {
            Some(distance) => Some(self.index.get_hash(distance)),
            None => Some(self.later_index.get_hash(self.newest_game.checked_sub(game)?)),
        }
    }

    /// Finds the rows' hashes on the chain in one walk, and checks the rows.
    fn check_unnumbered(&mut self, mut rows: Vec<Row>, checker: &mut RowChecker) {
        let mut games: FxHashMap<_, _> = rows.iter().map(|row| (row.hash, None)).collect();
        let (mut remaining, mut game) = (games.len(), self.newest_game);
        while remaining > 0
            && let Some(hash) = self.get_hash(game)
        {
            if let Some(entry) = games.get_mut(&Some(hash)) {
                *entry = Some(game);
                remaining -= 1;
            }
            game -= 1;
        }
        rows.iter_mut().for_each(|row| row.game = games[&row.hash]);
        rows.sort_by_key(|row| Reverse(row.game));
        for row in rows {
            match row.game.zip(row.hash) {
                Some((game, hash)) => checker.check_on_chain(&row, game, hash),
                None => checker.check_off_chain(&row),
            }
        }
    }
}
