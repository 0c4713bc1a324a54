//! Selects the columns of the game number, the hash and the result.
//!
//! The user's choice comes first, then the assignment that fits the chain, then the header's names.
//! Anything else is a guess, on which no mismatch is based.

use std::cmp::Reverse;

use super::evidence::{ColumnSample, Expectation, Score};
use super::header_names::{HashRole, Rank, classify_hash, is_derived, rank_game, rank_result};
use super::options::Options;
use super::selector::{Explicit, Selector};
use crate::fair::operators::{SortOrder, Verifier};
use crate::import::csv_rows::Row;
use crate::import::error::Error;

/// Columns past this one are read only if `--columns` names them.
const MAX_CANDIDATES: usize = 256;

const NO_GAME_COLUMN: &str = "the rows have no game number and no hash; pass --newest-first if \
    the first row is the game of --game and each next row is the game before it, or \
    --oldest-first if the last row is that game";
const NO_RESULT_COLUMN: &str = "found no results: each row needs a multiplier, and a game number \
    or a hash, such as `1234,1.05` under the header `game,result`";

pub struct Selection {
    pub game: Option<usize>,
    pub hash: Option<usize>,
    pub result: Option<usize>,
    /// 100 if the results are in hundredths, else 1.
    pub result_divisor: f64,
    pub decimal_mark: Option<char>,
    pub is_guess: bool,
    pub is_hash_explicit: bool,
    /// Other columns that may be the published results, with their decimal marks and divisors.
    pub other_results: Vec<(usize, Option<char>, f64)>,
    pub multiplier_columns: Vec<usize>,
}

/// `is_complete` tells whether `sample` is the whole file.
pub fn select_columns(
    headers: &[String],
    sample: &[Row],
    is_complete: bool,
    options: &Options,
    verifier: &mut Verifier,
) -> Result<Selection, Error> {
    let [explicit_game, explicit_hash, explicit_result] = resolve_columns(headers, options)?;
    let reserved: Vec<_> =
        [explicit_game, explicit_hash, explicit_result].into_iter().flatten().flatten().collect();
    let columns = (0..headers.len()).map(|index| {
        ColumnSample::new(
            if index < MAX_CANDIDATES || reserved.contains(&index) { sample } else { &[] },
            index,
        )
    });
    let (columns, scheme) = (columns.collect(), verifier.get_scheme());
    let mut selector = Selector { headers, columns, scheme, reserved, is_guess: false };

    let explicit_game = if options.order.is_some() { Some(None) } else { explicit_game };
    let game_columns =
        selector.list_candidates(explicit_game, ColumnSample::holds_games, |_| Rank::Unrelated);
    let hash_columns =
        selector.list_candidates(explicit_hash, ColumnSample::holds_hashes, |header| {
            match classify_hash(header) {
                HashRole::GameHash => Rank::Likely,
                _ if is_derived(header) => Rank::Derived,
                _ => Rank::Unrelated,
            }
        });
    let mut result_columns =
        selector.list_candidates(explicit_result, ColumnSample::holds_numbers, rank_result);
    if verifier.needs_game() {
        selector.find_start_game(&game_columns, verifier)?;
    }
    let by_game = game_columns
        .iter()
        .map(|&index| (index, Expectation::from_games(&selector.columns[index].games, verifier)));
    let by_game: Vec<_> = by_game.collect();
    let by_hash = hash_columns
        .iter()
        .map(|&index| (index, Expectation::from_hashes(&selector.columns[index].hashes, scheme)));
    let by_hash: Vec<_> = by_hash.collect();
    let by_order = expect_by_order(options.order, sample.len(), is_complete, verifier);

    let all_by_game = || by_game.iter().map(|(_, expectation)| expectation).chain([&by_order]);
    let (start_hash, start_game) = verifier.get_start();
    let fitting_hash = selector.find_best(
        &by_hash,
        |header| classify_hash(header) == HashRole::GameHash,
        |index, expectation| {
            let column = &selector.columns[index];
            let scores = all_by_game().map(|by_game| by_game.score_hashes(column));
            let hits =
                count_best_hits(scores.chain(selector.score_all(expectation, &result_columns)));
            let has_start = column.hashes.contains(&Some(start_hash))
                && classify_hash(&headers[index]) != HashRole::PreviousHash;
            hits.max(usize::from(has_start))
        },
    );
    let named_hash = hash_columns
        .iter()
        .copied()
        .find(|&index| classify_hash(&headers[index]) == HashRole::GameHash);
    let hash = explicit_hash.unwrap_or(fitting_hash.or(named_hash));

    let fitting_game = selector.find_best(
        &by_game,
        |header| rank_game(header) >= Rank::Likely,
        |_, expectation| {
            let by_hashes = hash.map(|index| expectation.score_hashes(&selector.columns[index]));
            count_best_hits(selector.score_all(expectation, &result_columns).chain(by_hashes))
        },
    );
    let game = match explicit_game {
        Some(game) => game,
        None if fitting_game.is_some() => fitting_game,
        None => selector.select_game_by_name(&by_game, hash.is_some(), start_game)?,
    };

    result_columns.retain(|&index| Some(index) != game);
    // Some exports have a row counter under the header `game`.
    let is_counter = game.is_some_and(|index| selector.columns[index].is_counter());
    if is_counter && fitting_game.is_none() && explicit_game.is_none() {
        selector.is_guess |=
            [SortOrder::NewestFirst, SortOrder::OldestFirst].into_iter().any(|order| {
                let by_order = expect_by_order(Some(order), sample.len(), is_complete, verifier);
                count_best_hits(selector.score_all(&by_order, &result_columns)) > 0
            });
    }
    let selected = by_game.iter().filter(|(index, _)| Some(*index) == game);
    let selected = selected.chain(by_hash.iter().filter(|(index, _)| Some(*index) == hash));
    let selected: Vec<_> =
        selected.map(|(_, expectation)| expectation).chain([&by_order]).collect();
    let fitting = result_columns
        .iter()
        .filter_map(|&index| Some((index, selector.find_fit(&selected, index)?)));
    let best =
        fitting.min_by_key(|&(index, (hits, _))| Reverse((rank_result(&headers[index]), hits)));
    let result = match (explicit_result, best) {
        (Some(result), _) => result,
        (None, Some((index, _))) => Some(index),
        (None, None) => {
            let is_tested = selected.iter().any(|expectation| !expectation.is_empty());
            selector.select_result_by_name(&result_columns, is_tested, options.order.is_some())?
        }
    };
    if result.is_none() && hash.is_none() {
        return Err(Error::invalid_file(NO_RESULT_COLUMN));
    }
    if game.is_none() && hash.is_none() && options.order.is_none() {
        return Err(Error::invalid_file(NO_GAME_COLUMN));
    }

    // A second column of results is one that fits the chain, or that is named as clearly.
    let rank = result.map_or(Rank::Unrelated, |index| rank_result(&headers[index]));
    let min_rank = if options.order.is_some() { rank } else { rank.max(Rank::Likely) };
    let everything: Vec<_> =
        all_by_game().chain(by_hash.iter().map(|(_, expectation)| expectation)).collect();
    let others =
        result_columns.iter().filter(|&&index| Some(index) != result && explicit_result.is_none());
    let other_results = others.filter_map(|&index| {
        let (column, other_rank) = (&selector.columns[index], rank_result(&headers[index]));
        // A player's own cash-out column can equal the crash point in many rows.
        let fit =
            selector.find_fit(&everything, index).filter(|_| other_rank >= rank.min(Rank::Weak));
        let is_named = column.holds_multipliers() && other_rank >= min_rank;
        let divisor = fit.map(|(_, divisor)| divisor).or(is_named.then_some(1.0))?;
        Some((index, column.decimal_mark, divisor))
    });
    Ok(Selection {
        game,
        hash,
        result,
        result_divisor: best.map_or(1.0, |(_, (_, divisor))| divisor),
        decimal_mark: result.and_then(|index| selector.columns[index].decimal_mark),
        is_guess: selector.is_guess,
        is_hash_explicit: explicit_hash.is_some(),
        other_results: other_results.collect(),
        multiplier_columns: (0..headers.len())
            .filter(|&index| selector.columns[index].holds_multipliers())
            .collect(),
    })
}

/// The stated columns of the game number, the hash and the result.
fn resolve_columns(headers: &[String], options: &Options) -> Result<[Explicit; 3], Error> {
    let mut explicit = [None; 3];
    for (field, index) in options.columns.resolve(headers)? {
        let Some(role) = ["game", "hash", "result"].iter().position(|name| *name == field) else {
            let message = format!("--columns: the fields are game, hash and result, got {field:?}");
            return Err(Error::invalid_file(message));
        };
        explicit[role] = Some(index);
    }
    if options.order.is_some() && explicit[0].flatten().is_some() {
        let message = "--columns game=... cannot be used with --newest-first or --oldest-first";
        return Err(Error::invalid_file(message));
    }
    Ok(explicit)
}

fn expect_by_order(
    order: Option<SortOrder>,
    row_count: usize,
    is_complete: bool,
    verifier: &mut Verifier,
) -> Expectation {
    let (_, start) = verifier.get_start();
    let mut games: Vec<_> =
        (0..row_count as u64).map(|distance| start?.checked_sub(distance)).collect();
    match order {
        Some(SortOrder::NewestFirst) => {}
        Some(SortOrder::OldestFirst) if is_complete => games.reverse(),
        _ => return Expectation::default(),
    }
    Expectation::from_games(&games, verifier)
}

/// The most hits among the scores that fit, or 0.
fn count_best_hits(scores: impl Iterator<Item = Score>) -> usize {
    scores.filter(|score| score.fits()).map(|score| score.hits).max().unwrap_or(0)
}
