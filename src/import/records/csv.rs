//! Records as CSV rows, under a header that names their fields.

use std::io::Read;

use serde_json::{Map, Value};

use super::csv_cells::{self, CellType, get_cell_type};
use crate::fair::field_names::{find_field, is_hash_text, normalize_name};
use crate::fair::hash::sha256;
use crate::fair::inspect::{self, Code};
use crate::import::columns::{Column, ColumnMap, ColumnUsage};
use crate::import::csv_rows::{self, MAX_TITLE_ROWS, Row, RowReader, SEPARATORS};
use crate::import::error::Error;
use crate::import::number;
use crate::import::position::Position;

/// How many rows are used to detect the decimal mark and the content of columns.
const SAMPLE_SIZE: usize = 1_000;

/// How many skipped rows a summary lists.
const MAX_LISTED_ROWS: usize = 100;

/// A header names at least one of these.
const KEY_FIELDS: [&str; 4] = ["gameHash", "clientSeed", "playerSeeds", "playerSeed1"];

/// Only KOCase bets, which have a `direction`, use these.
const KOCASE_FIELDS: [&str; 5] = ["target", "wager", "win", "multiplier", "payout"];

pub struct CsvSummary {
    pub columns: ColumnUsage,
    /// Comments and totals below the header.
    pub skipped: Vec<Position>,
}

pub struct RecordTable {
    separator: u8,
    /// The header with its index among the rows that are not blank.
    header: Option<(usize, Row)>,
    headers: Vec<String>,
    /// The index and the field of each column that is read.
    fields: Vec<(usize, &'static str, CellType)>,
    decimal_mark: Option<char>,
    /// If the header has a space after each separator, that space is not part of a seed.
    has_space_after_separator: bool,
    sample: Vec<Row>,
}

impl RecordTable {
    pub fn detect(head: &[u8], columns: &ColumnMap) -> Result<Self, Error> {
        let (separator, header) = find_header(head, columns)?;
        let mut sample = csv_rows::parse_head(head, separator, SAMPLE_SIZE);
        sample.drain(..header.as_ref().map_or(0, |(index, _)| index + 1));
        let headers = match &header {
            Some((_, row)) => row.to_headers(),
            None => vec![String::new(); sample.first().map_or(0, |row| row.cells.len())],
        };
        let has_space_after_separator = header
            .as_ref()
            .is_some_and(|(_, row)| row.cells.iter().skip(1).all(|name| name.starts_with(b" ")));
        let fields = Vec::new();
        let mut table = Self {
            separator,
            header,
            headers,
            fields,
            decimal_mark: None,
            has_space_after_separator,
            sample,
        };
        table.assign_fields(columns)?;
        table.decimal_mark = table.sample.iter().find_map(|row| {
            let mut decimals = table.fields.iter().filter(|&&(_, field, cell_type)| {
                let is_positions = field == "result" && table.has_positions(row);
                matches!(cell_type, CellType::Decimal | CellType::Json) && !is_positions
            });
            decimals.find_map(|&(index, ..)| number::detect_decimal_mark(&row.get_cell(index)))
        });
        Ok(table)
    }

    fn get_column(&self, field: &str) -> Option<usize> {
        self.fields.iter().find(|(_, other, _)| *other == field).map(|&(index, ..)| index)
    }

    /// Does nothing if the column or the field is already assigned.
    fn assign(&mut self, index: usize, field: &'static str) {
        let is_free =
            self.fields.iter().all(|&(column, other, _)| column != index && other != field);
        if is_free && let Some(cell_type) = get_cell_type(field) {
            self.fields.push((index, field, cell_type));
        }
    }

    /// In order of precedence: `--columns`, exact names, alternative names, then content.
    fn assign_fields(&mut self, columns: &ColumnMap) -> Result<(), Error> {
        let mut chosen = Vec::new();
        for (name, index) in columns.resolve(&self.headers)? {
            let field = find_field(name).filter(|field| get_cell_type(field).is_some());
            let field = field.ok_or_else(|| {
                Error::invalid_file(format!("--columns: a record has no field {name:?}"))
            })?;
            index.into_iter().for_each(|index| self.assign(index, field));
            chosen.push(field);
        }
        let named = self.headers.iter().enumerate().filter_map(|(index, header)| {
            let field = find_field(header).filter(|field| !chosen.contains(field))?;
            Some((index, field, normalize_name(header) == normalize_name(field)))
        });
        let (exact, alternative): (Vec<_>, Vec<_>) = named.partition(|&(.., is_exact)| is_exact);
        for (index, field, _) in exact {
            if let Some(other) = self.get_column(field) {
                return Err(Error::invalid_file(format!(
                    "columns {} and {} are both named {field}; choose one with --columns",
                    other + 1,
                    index + 1
                )));
            }
            self.assign(index, field);
        }
        for (index, field, _) in alternative {
            self.assign(index, field);
            if field == "serverSeedHash" {
                self.assign(index, "commitment");
            }
        }
        let is_seed_pair = KEY_FIELDS[1..].iter().any(|field| self.get_column(field).is_some());
        for index in 0..self.headers.len() {
            let field = match normalize_name(&self.headers[index]).as_str() {
                _ if self.holds_commitments(index) => "commitment",
                "hash" if !is_seed_pair => "gameHash",
                "gameid" if !is_seed_pair => "index",
                _ => continue,
            };
            if !chosen.contains(&field) {
                self.assign(index, field);
            }
        }
        Ok(())
    }

    fn holds_commitments(&self, index: usize) -> bool {
        let Some(seed_index) = self.get_column("serverSeed") else { return false };
        self.sample.iter().any(|row| {
            let (cell, seed) = (row.get_cell(index), row.get_cell(seed_index));
            is_hash_text(&cell)
                && cell.trim().eq_ignore_ascii_case(&sha256(seed.trim().as_bytes()).to_string())
        })
    }

    fn has_positions(&self, row: &Row) -> bool {
        let game = self.get_column("game").map(|index| row.get_cell(index));
        game.is_some_and(|game| {
            ["mines", "keno"].iter().any(|name| game.trim().eq_ignore_ascii_case(name))
        })
    }

    /// Calls `visit` with each row of data. The header is left out, also where it is repeated.
    pub fn for_each_row(
        &self,
        input: impl Read,
        mut visit: impl FnMut(Row) -> Result<(), Error>,
    ) -> Result<CsvSummary, Error> {
        let (mut skipped, mut has_hashes) = (Vec::new(), vec![false; self.headers.len()]);
        for (row_index, row) in RowReader::new(input, self.separator).enumerate() {
            let mut row = row?;
            // A row above the header that holds a seed or a hash is data, not a title.
            let is_title = || {
                !row.list_filled_cells().any(|cell| is_hash_text(&cell))
                    || row.get_width() != self.headers.len()
            };
            match &self.header {
                Some((index, header))
                    if row.cells == header.cells || row_index < *index && is_title() => {}
                _ if row.is_summary() || row.is_rule() || row.is_comment() => {
                    skipped.extend((skipped.len() < MAX_LISTED_ROWS).then_some(row.position));
                }
                _ => {
                    for (has_hash, cell) in has_hashes.iter_mut().zip(&row.cells) {
                        *has_hash = *has_hash || str::from_utf8(cell).is_ok_and(is_hash_text);
                    }
                    row.validate(self.headers.len(), self.separator);
                    visit(row)?;
                }
            }
        }
        Ok(CsvSummary { columns: self.describe_columns(&has_hashes), skipped })
    }

    fn describe_columns(&self, has_hashes: &[bool]) -> ColumnUsage {
        let is_kocase = self.get_column("direction").is_some();
        let mut usage = ColumnUsage::default();
        for (index, header) in self.headers.iter().enumerate() {
            let column = Column::new(&self.headers, index);
            match self.fields.iter().find(|&&(other, ..)| other == index) {
                Some(&(_, field, _)) if is_kocase || !KOCASE_FIELDS.contains(&field) => {
                    usage.read.insert(field, column);
                }
                _ => {
                    let name = normalize_name(header);
                    let is_result = find_field(header) == Some("result")
                        || ["result", "roll", "multiplier", "outcome", "payout"]
                            .iter()
                            .any(|part| name.contains(part));
                    let holds =
                        has_hashes[index].then_some("hashes").or(is_result.then_some("results"));
                    usage.ignored.push(Column { holds, ..column });
                }
            }
        }
        usage
    }

    /// The row's position, and its record as JSON.
    pub fn convert_row(&self, row: &Row) -> (Position, Result<Vec<u8>, inspect::Error>) {
        let record =
            self.parse_record(row).map(|record| Value::Object(record).to_string().into_bytes());
        (row.position, record.map_err(|message| inspect::Error::new(Code::InvalidFile, message)))
    }

    fn parse_record(&self, row: &Row) -> Result<Map<String, Value>, String> {
        row.error.clone().map_or(Ok(()), Err)?;
        let mut record = Map::new();
        for &(index, field, cell_type) in &self.fields {
            let text = str::from_utf8(row.cells.get(index).unwrap_or_default())
                .map_err(|_| format!("{field} is not UTF-8 text; save the file as UTF-8"))?;
            let unpadded =
                text.strip_prefix(' ').filter(|_| self.has_space_after_separator && index > 0);
            let text = unpadded.unwrap_or(text);
            if text.is_empty() || cell_type != CellType::Exact && text.trim().is_empty() {
                continue;
            }
            let is_positions = field == "result" && self.has_positions(row);
            let value = match is_positions.then(|| csv_cells::parse_positions(text)).flatten() {
                Some(positions) => positions,
                None => csv_cells::parse_cell(text, cell_type, self.decimal_mark)
                    .map_err(|error| format!("{field} {text:?} {error}"))?,
            };
            record.insert(field.into(), value);
        }
        csv_cells::complete_record(&mut record);
        Ok(record)
    }
}

/// The separator and the header. A file may have no header if `columns` gives the fields.
fn find_header(head: &[u8], columns: &ColumnMap) -> Result<(u8, Option<(usize, Row)>), Error> {
    let is_header = |(_, row): &(usize, Row)| {
        let headers = row.to_headers();
        let is_key =
            |name: &String| find_field(name).is_some_and(|field| KEY_FIELDS.contains(&field));
        let has_hash_and_result = headers.iter().any(|name| normalize_name(name) == "hash")
            && headers.iter().any(|name| find_field(name) == Some("result"));
        // A title such as `Client seed,abc` names only one field.
        let field_count = headers.iter().filter_map(|name| find_field(name)).count();
        headers.iter().any(is_key) && field_count > 1
            || has_hash_and_result
            || headers.len() > 1 && columns.is_named_in(&headers)
    };
    let parse = |separator| csv_rows::parse_head(head, separator, MAX_TITLE_ROWS + 1);
    let headers = SEPARATORS.into_iter().filter_map(|separator| {
        Some((separator, parse(separator).into_iter().enumerate().find(is_header)?))
    });
    if let Some((separator, header)) = headers.min_by_key(|(_, (index, _))| *index) {
        return Ok((separator, Some(header)));
    }
    let get_width = |separator: &u8| parse(*separator).first().map(Row::get_width);
    match SEPARATORS.into_iter().max_by_key(get_width) {
        Some(separator) if !columns.is_empty() => Ok((separator, None)),
        _ => Err(Error::invalid_file(
            "neither JSON nor CSV with a header that names `gameHash` or `clientSeed`; add a \
             header, or name the columns with --columns",
        )),
    }
}
