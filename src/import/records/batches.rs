//! Splits a file into batches of records, and maps them in parallel.

use std::io::Read;

use rayon::prelude::*;

use super::csv::{CsvSummary, RecordTable};
use super::json;
use crate::fair::inspect;
use crate::import::columns::ColumnMap;
use crate::import::error::{Error, MAX_FILE_BYTES};
use crate::import::lines::{self, Chunk};
use crate::import::position::Position;
use crate::import::text;

/// Above the inspector's limit for a record, so that such a record does not stop the file.
const MAX_LINE_BYTES: usize = 1 << 20;

const BATCH_SIZE: usize = 256;

/// The limits of the records that are buffered for one parallel step.
const MAX_BUFFERED_RECORDS: usize = 32 * BATCH_SIZE;
const MAX_BUFFERED_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub position: Position,
    /// The record's text, which is not validated yet, or why its CSV row cannot be read.
    pub json: Result<&'a [u8], &'a inspect::Error>,
}

/// Runs `map` on batches of records in parallel, and passes its results to `sink` in file order.
///
/// CSV and JSON Lines are streamed, and other JSON is read whole. A file with no record is an
/// error. Returns a summary if the file is CSV.
pub fn map_batches<T: Send>(
    input: impl Read,
    columns: &ColumnMap,
    map: impl Fn(&[Entry]) -> T + Sync,
    mut sink: impl FnMut(T) -> Result<(), Error>,
) -> Result<Option<CsvSummary>, Error> {
    let mut input = text::decode_utf8(input);
    let head = text::read_head(&mut input)?;
    if let Some(line) = text::find_text_before_json(&head) {
        return Err(Error::text_before_json(line));
    }
    let input = head.as_slice().chain(input);
    let is_json_lines = text::is_json_lines(&head) && !json::starts_with_page(&head);
    if !is_json_lines && !text::is_json(&head) && !head.trim_ascii().is_empty() {
        let table = RecordTable::detect(&head, columns)?;
        let mut buffer = Buffer::new(|rows: &[_]| {
            let map_rows = |rows: &[_]| {
                let records: Vec<_> = rows.iter().map(|row| table.convert_row(row)).collect();
                let entries = records
                    .iter()
                    .map(|(position, json)| Entry { position: *position, json: json.as_deref() });
                map(&entries.collect::<Vec<_>>())
            };
            let results: Vec<_> = rows.par_chunks(BATCH_SIZE).map(map_rows).collect();
            results.into_iter().try_for_each(&mut sink)
        });
        let summary = table.for_each_row(input, |row| {
            let size = row.cells.as_slice().len() + 8 * row.cells.len();
            buffer.push(row, size)
        });
        // The rows before an error that stops the file are still reported.
        buffer.flush()?;
        let summary = summary?;
        return buffer.require_records().map(|()| Some(summary));
    }
    if !columns.is_empty() {
        return Err(Error::invalid_file("--columns applies to CSV, and the file is JSON"));
    }
    if is_json_lines {
        let map_chunk = |chunk: &Chunk| {
            let lines = chunk.lines();
            let entries = lines
                .map(|line| Entry { position: Position::Line(line.number), json: Ok(line.bytes) });
            map(&entries.collect::<Vec<_>>())
        };
        return lines::map_chunks(input, MAX_LINE_BYTES, map_chunk, sink).map(|()| None);
    }
    let bytes = text::read_limited(input, MAX_FILE_BYTES)?.ok_or_else(Error::file_too_large)?;
    let mut buffer = Buffer::new(|entries: &[Entry]| {
        let results: Vec<_> = entries.par_chunks(BATCH_SIZE).map(&map).collect();
        results.into_iter().try_for_each(&mut sink)
    });
    json::for_each_record(&bytes, &mut |record| {
        let position = Position::Record(buffer.total_count + 1);
        buffer.push(Entry { position, json: Ok(record.as_bytes()) }, record.len())
    })?;
    buffer.flush()?;
    buffer.require_records().map(|()| None)
}

/// Collects items up to a limit, and then passes them to `process`.
struct Buffer<T, F> {
    items: Vec<T>,
    byte_count: usize,
    total_count: u64,
    process: F,
}

impl<T, F: FnMut(&[T]) -> Result<(), Error>> Buffer<T, F> {
    fn new(process: F) -> Self {
        Self { items: Vec::new(), byte_count: 0, total_count: 0, process }
    }

    fn push(&mut self, item: T, byte_count: usize) -> Result<(), Error> {
        self.items.push(item);
        self.byte_count += byte_count;
        self.total_count += 1;
        let is_full =
            self.items.len() >= MAX_BUFFERED_RECORDS || self.byte_count >= MAX_BUFFERED_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let result = (self.process)(&self.items);
        self.items.clear();
        self.byte_count = 0;
        result
    }

    fn require_records(&self) -> Result<(), Error> {
        if self.total_count == 0 {
            Err(Error::invalid_file("the file holds no records"))
        } else {
            Ok(())
        }
    }
}
