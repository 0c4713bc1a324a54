//! Streams the rows of delimited text, with their line numbers.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Read};

use super::error::Error;
use super::position::Position;
use crate::fair::field_names::{is_hash_text, normalize_name};

/// In order of preference. The comma is last, because it also occurs inside numbers.
pub const SEPARATORS: [u8; 4] = *b"\t;|,";

/// How many rows may precede the header.
pub const MAX_TITLE_ROWS: usize = 30;

const MAX_ROW_BYTES: usize = 1 << 20;

/// The first cell of a row that aggregates the others, as normalized names.
const SUMMARY_LABELS: [&str; 12] = [
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "sum",
    "average",
    "avg",
    "mean",
    "median",
    "count",
    "summe",
    "gesamt",
];

#[derive(Clone)]
pub struct Row {
    pub position: Position,
    pub cells: csv::ByteRecord,
    /// Why the cells cannot be assigned to columns.
    pub error: Option<String>,
}

impl Row {
    /// Empty if the row is too short. Bytes that are not UTF-8 become U+FFFD.
    pub fn get_cell(&self, column: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.cells.get(column).unwrap_or_default())
    }

    /// The cells that are not blank.
    pub fn list_filled_cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.cells.iter().filter(|cell| !is_blank(cell)).map(String::from_utf8_lossy)
    }

    /// The number of cells, without trailing blank ones.
    pub fn get_width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| is_blank(cell)).count()
    }

    pub fn to_headers(&self) -> Vec<String> {
        self.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect()
    }

    /// Whether this is a row such as `Total,12.88`.
    pub fn is_summary(&self) -> bool {
        let is_label = |cell: Cow<str>| {
            cell.trim_start().starts_with(char::is_alphabetic)
                && SUMMARY_LABELS.contains(&normalize_name(&cell).as_str())
        };
        self.list_filled_cells().next().is_some_and(is_label)
            && !self.list_filled_cells().any(|cell| is_hash_text(&cell))
    }

    /// Whether the row starts like `Total (6 games)` or `Max`. Such a cell can also be a player's
    /// name, so this is a summary only if the row cannot be read as data.
    pub fn has_summary_word(&self) -> bool {
        let first_cell = self.list_filled_cells().next().unwrap_or_default().to_lowercase();
        let word = first_cell.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or("");
        SUMMARY_LABELS.contains(&word) || ["min", "max", "minimum", "maximum"].contains(&word)
    }

    /// Whether this is a horizontal rule, such as the one under a Markdown table's header.
    pub fn is_rule(&self) -> bool {
        let text = self.cells.as_slice();
        text.iter().all(|byte| b"-=:+ ".contains(byte)) && text.windows(3).any(|run| run == b"---")
    }

    /// Whether this is a single cell of prose, such as a comment, a footer or a Markdown fence.
    pub fn is_comment(&self) -> bool {
        let mut cells = self.list_filled_cells();
        let is_prose = |cell: Cow<str>| {
            let mut words = cell.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
            let is_word = |word: &str| word.chars().all(char::is_alphabetic);
            let is_label = |word: &str| ["game", "round"].contains(&word.to_lowercase().as_str());
            // Such a cell can also be a row of data with another separator.
            let starts_with_word =
                words.next().is_some_and(|word| is_word(word) && !is_label(word));
            (starts_with_word || cell.starts_with("```"))
                && !words.any(|word| word.len() >= 32)
                && !cell.contains(['\t', ';', '|', '\n'])
        };
        cells.next().is_some_and(is_prose) && cells.next().is_none()
    }

    /// Sets `error` if the row does not fit a table of `width` columns.
    pub fn validate(&mut self, width: usize, separator: u8) {
        let holds_row = |cell: &[u8]| {
            let is_row = |line: &[u8]| memchr::memchr_iter(separator, line).count() + 1 >= width;
            cell.split(is_line_break).skip(1).any(is_row)
        };
        if self.cells.iter().any(holds_row) {
            self.error = Some(UNCLOSED_QUOTE.into());
        } else if self.get_width() > width {
            self.error = Some(format!(
                "{} cells where the table has {width} columns; a value that holds the separator \
                 needs quotes",
                self.get_width()
            ));
        }
    }
}

const UNCLOSED_QUOTE: &str = "a quote is not closed on this line, and hides the rows after it";

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The first `limit` rows of a file's head, for detecting its layout.
pub fn parse_head(head: &[u8], separator: u8, limit: usize) -> Vec<Row> {
    RowReader::new(head, separator).map_while(Result::ok).take(limit).collect()
}

/// Yields the rows that are not blank. With a space as separator, a run of spaces counts as one.
pub struct RowReader<R> {
    reader: csv::Reader<RetainingReader<R>>,
    separator: u8,
    line_number: u64,
    previous_byte: u8,
    consumed_bytes: u64,
    /// Reused, so that each row allocates only its own size.
    record: csv::ByteRecord,
}

impl<R: Read> RowReader<R> {
    pub fn new(input: R, separator: u8) -> Self {
        let input = RetainingReader { input, retained: VecDeque::new() };
        let mut builder = csv::ReaderBuilder::new();
        let reader =
            builder.delimiter(separator).has_headers(false).flexible(true).from_reader(input);
        let record = csv::ByteRecord::new();
        Self { reader, separator, line_number: 1, previous_byte: 0, consumed_bytes: 0, record }
    }

    /// The csv crate's line count stops before empty lines and misses a lone carriage return.
    fn read_row(&mut self) -> Result<Option<Row>, Error> {
        match self.reader.read_byte_record(&mut self.record) {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(_) if self.reader.get_ref().is_full() => {
                return Err(Error::too_large(format!(
                    "the row at or after line {} is longer than the limit of {MAX_ROW_BYTES} bytes",
                    self.line_number
                )));
            }
            Err(error) => return Err(io::Error::from(error).into()),
        }
        let end = self.reader.position().byte();
        let length = end - std::mem::replace(&mut self.consumed_bytes, end);
        let (mut first_line, mut quote_count) = (None, 0);
        for byte in self.reader.get_mut().retained.drain(..length as usize) {
            match byte {
                b'\n' if self.previous_byte == b'\r' => {}
                b'\r' | b'\n' => self.line_number += 1,
                _ => first_line = first_line.or(Some(self.line_number)),
            }
            quote_count += u32::from(byte == b'"');
            self.previous_byte = byte;
        }
        let mut cells =
            csv::ByteRecord::with_capacity(self.record.as_slice().len(), self.record.len());
        cells.extend(self.record.iter().filter(|cell| self.separator != b' ' || !cell.is_empty()));
        let is_unclosed =
            quote_count % 2 == 1 && cells.as_slice().trim_ascii().iter().any(is_line_break);
        let position = Position::Line(first_line.unwrap_or(self.line_number));
        Ok(Some(Row { position, cells, error: is_unclosed.then(|| UNCLOSED_QUOTE.into()) }))
    }
}

impl<R: Read> Iterator for RowReader<R> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut rows = std::iter::from_fn(|| self.read_row().transpose());
        rows.find(|row| !row.as_ref().is_ok_and(|row| row.get_width() == 0))
    }
}

/// Keeps the bytes of the current row, and fails once they pass the row limit.
struct RetainingReader<R> {
    input: R,
    retained: VecDeque<u8>,
}

impl<R> RetainingReader<R> {
    fn is_full(&self) -> bool {
        self.retained.len() > MAX_ROW_BYTES
    }
}

impl<R: Read> Read for RetainingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_full() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.input.read(buffer).inspect(|&count| self.retained.extend(&buffer[..count]))
    }
}
