//! Measures how well the columns of a sample of rows fit the chain.

use super::cells::{is_absent, parse_game, parse_result, strip_result_prefix};
use crate::fair::field_names::is_hash_text;
use crate::fair::hash::Hash;
use crate::fair::operators::{Scheme, Verifier};
use crate::import::csv_rows::Row;
use crate::import::number;

/// How many rows of the sample test one assignment.
const MAX_TESTED_ROWS: usize = 64;

/// A column's sampled cells, parsed in each way.
pub struct ColumnSample {
    pub games: Vec<Option<u64>>,
    pub hashes: Vec<Option<Hash>>,
    numbers: Vec<Option<f64>>,
    pub decimal_mark: Option<char>,
    pub filled_count: usize,
    number_count: usize,
    hash_count: usize,
    /// How many cells have a sign such as the `x` of `1.05x`.
    signed_count: usize,
}

impl ColumnSample {
    pub fn new(sample: &[Row], index: usize) -> Self {
        let get_cell = |row: &Row| {
            if row.error.is_some() { String::new() } else { row.get_cell(index).into() }
        };
        let cells: Vec<_> = sample.iter().map(get_cell).collect();
        let count = |test: &dyn Fn(&str) -> bool| cells.iter().filter(|cell| test(cell)).count();
        let count_mark = |mark| {
            count(&|cell| number::detect_decimal_mark(strip_result_prefix(cell)) == Some(mark))
        };
        let decimal_mark = match (count_mark('.'), count_mark(',')) {
            (0, 0) => None,
            (points, commas) => Some(if points >= commas { '.' } else { ',' }),
        };
        Self {
            games: cells.iter().map(|cell| parse_game(cell)).collect(),
            hashes: cells.iter().map(|cell| cell.trim().parse().ok()).collect(),
            numbers: cells.iter().map(|cell| parse_result(cell, decimal_mark).ok()).collect(),
            decimal_mark,
            filled_count: count(&|cell| !is_absent(cell)),
            number_count: count(&|cell| parse_result(cell, Some('.')).is_ok()),
            hash_count: count(&is_hash_text),
            signed_count: count(&|cell| cell.contains(['x', 'X', '×'])),
        }
    }

    /// By majority, so that a damaged cell only makes its own row unreadable.
    fn is_majority(&self, count: usize) -> bool {
        count > 0 && 2 * count >= self.filled_count
    }

    pub fn holds_games(&self) -> bool {
        let fraction_count = self.count_fractions();
        self.is_majority(self.games.iter().flatten().count())
            && 4 * fraction_count < self.filled_count
    }

    pub fn holds_hashes(&self) -> bool {
        self.is_majority(self.hash_count)
    }

    pub fn holds_numbers(&self) -> bool {
        self.is_majority(self.number_count)
    }

    fn count_fractions(&self) -> usize {
        let cells = self.numbers.iter().zip(&self.games);
        cells.filter(|(number, game)| number.is_some() && game.is_none()).count()
    }

    /// Whether the values are in the range of crash points, and not all integers.
    pub fn holds_multipliers(&self) -> bool {
        let is_in_range = |number: &&f64| **number == 0.0 || (1.0..1e9).contains(*number);
        self.count_fractions() > 0
            && self.is_majority(self.numbers.iter().flatten().filter(is_in_range).count())
    }

    pub fn has_multiplier_signs(&self) -> bool {
        self.holds_numbers() && self.is_majority(self.signed_count)
    }

    pub fn get_min_game(&self) -> Option<u64> {
        self.games.iter().flatten().min().copied()
    }

    /// Whether the values could be row numbers.
    pub fn is_counter(&self) -> bool {
        self.get_min_game().is_some_and(|min| min <= 1)
    }
}

/// How many of the tested rows agree with the chain.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub hits: usize,
    tested: usize,
}

impl Score {
    fn count(outcomes: impl Iterator<Item = bool>) -> Self {
        outcomes.fold(Self::default(), |score, is_hit| Self {
            hits: score.hits + usize::from(is_hit),
            tested: score.tested + 1,
        })
    }

    /// An unrelated column agrees by chance in up to 5% of the rows, most of them at 1.00x.
    pub fn fits(self) -> bool {
        let Self { hits, tested } = self;
        hits > 0 && 2 * hits >= tested || hits >= 4 && 4 * hits >= tested
    }
}

/// The hashes and results that sampled rows must have, if one column identifies their games.
#[derive(Default)]
pub struct Expectation(Vec<ExpectedRow>);

struct ExpectedRow {
    index: usize,
    hash: Hash,
    /// One for each salt that may apply.
    results: Vec<f64>,
}

impl Expectation {
    pub fn from_games(games: &[Option<u64>], verifier: &mut Verifier) -> Self {
        let (scheme, (_, start)) = (verifier.get_scheme(), verifier.get_start());
        let is_known = |game: &Option<u64>| {
            game.is_some_and(|game| scheme.has_game(game) && Some(game) <= start)
        };
        let rows = select_evenly(games, is_known).filter_map(|index| {
            Some(ExpectedRow::new(scheme, index, games[index], verifier.get_hash(games[index]?)?))
        });
        Self(rows.collect())
    }

    pub fn from_hashes(hashes: &[Option<Hash>], scheme: &Scheme) -> Self {
        let rows = select_evenly(hashes, Option::is_some)
            .filter_map(|index| Some(ExpectedRow::new(scheme, index, None, hashes[index]?)));
        Self(rows.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn score_hashes(&self, column: &ColumnSample) -> Score {
        Score::count(self.0.iter().filter_map(|row| Some(column.hashes[row.index]? == row.hash)))
    }

    /// The better score of the column as multipliers and as hundredths, with that divisor.
    pub fn score_results(&self, column: &ColumnSample, scheme: &Scheme) -> (Score, f64) {
        let [plain, in_hundredths] = [1.0, 100.0].map(|divisor| {
            let outcomes = self.0.iter().filter(|row| !row.results.is_empty()).filter_map(|row| {
                let published = column.numbers[row.index]? / divisor;
                Some(row.results.iter().any(|&result| scheme.is_displayed_as(result, published)))
            });
            (Score::count(outcomes), divisor)
        });
        if in_hundredths.0.hits > plain.0.hits { in_hundredths } else { plain }
    }
}

impl ExpectedRow {
    fn new(scheme: &Scheme, index: usize, game: Option<u64>, hash: Hash) -> Self {
        let results = scheme.compute_results(game, &hash).map(|(_, result)| result).collect();
        Self { index, hash, results }
    }
}

/// At most [`MAX_TESTED_ROWS`] evenly spaced indexes of the values that pass `test`.
fn select_evenly<T>(values: &[T], test: impl Fn(&T) -> bool) -> impl Iterator<Item = usize> {
    let indexes: Vec<_> = (0..values.len()).filter(|&index| test(&values[index])).collect();
    let step = indexes.len().div_ceil(MAX_TESTED_ROWS).max(1);
    indexes.into_iter().step_by(step)
}
