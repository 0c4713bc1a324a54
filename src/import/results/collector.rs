//! Buffers a sample of rows, selects the columns by it, and then streams all rows to the verifier.

use serde::Serialize;

use super::options::Options;
use super::round_salts::RoundSalts;
use super::row_parser::RowParser;
use super::selection::select_columns;
use crate::fair::operators::{self, ChainError, RowSorter, SortOrder, Verifier};
use crate::import::columns::{Column, ColumnUsage};
use crate::import::csv_rows::Row;
use crate::import::error::Error;
use crate::import::position::Position;

/// The limits of the sample.
const SAMPLE_SIZE: usize = 1_000;
const MAX_SAMPLE_BYTES: usize = 16 << 20;

/// How many unreadable or skipped rows a summary lists. The verifier counts all unreadable ones.
const MAX_LISTED_ROWS: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct UnreadableRow {
    #[serde(flatten)]
    pub position: Position,
    pub reason: String,
}

/// How a file of results was read.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize)]
pub struct Summary {
    pub columns: ColumnUsage,
    pub unreadable: Vec<UnreadableRow>,
    /// Titles, comments and totals.
    pub skipped: Vec<Position>,
    pub notes: Vec<&'static str>,
}

pub struct Collector<'v, 's> {
    options: &'v Options,
    verifier: &'v mut Verifier<'s>,
    headers: Vec<String>,
    sample: Vec<Row>,
    sample_bytes: usize,
    /// Set once the columns are selected.
    parser: Option<RowParser<'s>>,
    /// Set with `parser`, for a co-signed chain.
    round_salts: Option<RoundSalts>,
    /// Includes unreadable rows, each of which takes a game's place in an ordered list.
    row_count: u64,
    readable_count: u64,
    /// Rows with their index as `game`, whose numbers depend on the final row count.
    oldest_first_rows: RowSorter,
    summary: Summary,
}

impl<'v, 's> Collector<'v, 's> {
    pub fn new(options: &'v Options, verifier: &'v mut Verifier<'s>) -> Self {
        Self {
            options,
            verifier,
            headers: Vec::new(),
            sample: Vec::new(),
            sample_bytes: 0,
            parser: None,
            round_salts: None,
            row_count: 0,
            readable_count: 0,
            oldest_first_rows: RowSorter::new(SortOrder::OldestFirst),
            summary: Summary::default(),
        }
    }

    /// Call it before adding rows. A column without a name has an empty header.
    pub fn set_headers(&mut self, headers: Vec<String>) {
        self.headers = headers;
    }

    pub fn add_header(&mut self, header: String) {
        self.headers.push(header);
    }

    pub fn add_note(&mut self, note: &'static str) {
        if !self.summary.notes.contains(&note) {
            self.summary.notes.push(note);
        }
    }

    pub fn skip_row(&mut self, position: Position) {
        if self.summary.skipped.len() < MAX_LISTED_ROWS {
            self.summary.skipped.push(position);
        }
    }

    pub fn add_row(&mut self, row: Row) -> Result<(), Error> {
        let is_sample_full =
            self.sample.len() == SAMPLE_SIZE || self.sample_bytes > MAX_SAMPLE_BYTES;
        if self.parser.is_none() && is_sample_full {
            self.process_sample(false)?;
        }
        let Some(parser) = &mut self.parser else {
            self.sample_bytes += row.cells.as_slice().len() + 8 * row.cells.len();
            self.sample.push(row);
            return Ok(());
        };
        let (parsed, index) = (parser.parse(&row, &self.headers), self.row_count);
        if parsed.is_err() && parser.has_invalid_game(&row) && row.has_summary_word() {
            self.skip_row(row.position);
            return Ok(());
        }
        self.row_count += 1;
        let parsed = match parsed {
            Ok(parsed) => parsed,
            Err(reason) => {
                self.verifier.add_unreadable_row();
                if self.summary.unreadable.len() < MAX_LISTED_ROWS {
                    self.summary.unreadable.push(UnreadableRow { position: row.position, reason });
                }
                return Ok(());
            }
        };
        self.readable_count += 1;
        let parsed = match self.round_salts {
            Some(salts) => self.verifier.check_cosigned_row(parsed, salts.read_salt(&row)),
            None => Some(parsed),
        };
        let Some(parsed) = parsed else { return Ok(()) };
        Ok(match self.options.order {
            None => self.verifier.add_row(parsed),
            Some(SortOrder::NewestFirst) => add_at_distance(self.verifier, parsed, index),
            Some(SortOrder::OldestFirst) => {
                let row = operators::Row { game: Some(index), ..parsed };
                self.oldest_first_rows.push(row).map_err(ChainError::Sort)
            }
        }?)
    }

    fn process_sample(&mut self, is_complete: bool) -> Result<(), Error> {
        let sample = std::mem::take(&mut self.sample);
        let Some(first) = sample.first() else {
            return Err(Error::invalid_file("the file holds no results"));
        };
        if let Some(reason) = &first.error
            && sample.iter().all(|row| row.error.is_some())
        {
            return Err(Error::invalid_file(format!("{}: {reason}", first.position)));
        }
        let selection =
            select_columns(&self.headers, &sample, is_complete, self.options, self.verifier)?;
        if selection.is_guess {
            self.verifier.mark_layout_guessed();
        }
        if selection.result_divisor != 1.0 {
            self.add_note("The results were read as hundredths, which fits the chain.");
        }
        self.round_salts = RoundSalts::detect(&self.headers, &sample, self.verifier.get_scheme());
        if self.round_salts.is_some() {
            self.verifier.mark_cosigned();
        }
        self.parser = Some(RowParser::new(selection, self.verifier.get_scheme()));
        sample.into_iter().try_for_each(|row| self.add_row(row))
    }

    pub fn finish(mut self) -> Result<Summary, Error> {
        if self.parser.is_none() {
            self.process_sample(true)?;
        }
        if let Some(first) = self.summary.unreadable.first().filter(|_| self.readable_count == 0) {
            return Err(Error::invalid_file(format!("{}: {}", first.position, first.reason)));
        }
        self.oldest_first_rows.for_each(|row| {
            add_at_distance(self.verifier, row, self.row_count - 1 - row.game.unwrap_or(0))
        })?;
        if let Some(parser) = &self.parser {
            parser.list_checks(&self.headers).for_each(|check| self.verifier.add_check(check));
            self.summary.columns = parser.describe_columns(&self.headers);
        }
        if let Some((field, index)) = self.round_salts.map(RoundSalts::get_column) {
            let column = Column::new(&self.headers, index);
            self.summary.columns.ignored.retain(|ignored| ignored.number != column.number);
            self.summary.columns.read.insert(field, column);
        }
        Ok(self.summary)
    }
}

/// Adds `row` as the game that is `distance` before that of the published hash. A row past the
/// chain's start becomes game 0, which no chain has.
fn add_at_distance(
    verifier: &mut Verifier,
    row: operators::Row,
    distance: u64,
) -> Result<(), ChainError> {
    let game = verifier.get_start().1.map(|start| start.saturating_sub(distance));
    verifier.add_row(operators::Row { game, ..row })
}
