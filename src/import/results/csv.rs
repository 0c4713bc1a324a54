//! Results as delimited text: finds the separator, the header and the first row of data.

use std::cmp::Reverse;
use std::io::Read;

use super::cells::{is_value, parse_result};
use super::collector::Collector;
use super::header_names::is_header_row;
use super::options::Options;
use crate::import::csv_rows::{self, MAX_TITLE_ROWS, Row, RowReader, SEPARATORS};
use crate::import::error::Error;

/// How many rows are used to detect the layout.
const LAYOUT_ROWS: usize = 100;

/// The ASCII unit separator, which text does not contain, so that each line is one cell.
const NO_SEPARATOR: u8 = 0x1f;

struct Layout {
    separator: u8,
    /// The index of the first row of data, among the rows that are not blank.
    first_index: usize,
    header: Option<Row>,
    width: usize,
}

pub fn read(
    head: &[u8],
    input: impl Read,
    options: &Options,
    collector: &mut Collector,
) -> Result<(), Error> {
    let Layout { separator, first_index, header, width } = detect_layout(head, options);
    let headers = header.as_ref().map_or_else(|| vec![String::new(); width], Row::to_headers);
    collector.set_headers(headers);
    // What precedes the data is a title, unless it has values in the table's shape.
    let min_values = if header.is_some() { 2 } else { 1 };
    for (index, row) in RowReader::new(input, separator).enumerate() {
        let mut row = row?;
        if header.as_ref().is_some_and(|header| header.cells == row.cells) {
            continue;
        }
        let is_title =
            index < first_index && (count_values(&row) < min_values || row.get_width() != width);
        let is_comment = || match width {
            1 => row.get_cell(0).starts_with(['#', '`']),
            _ => row.is_comment() && count_values(&row) == 0,
        };
        if is_title || row.is_summary() || row.is_rule() || is_comment() {
            collector.skip_row(row.position);
        } else {
            row.validate(width, separator);
            collector.add_row(row)?;
        }
    }
    Ok(())
}

fn count_values(row: &Row) -> usize {
    row.list_filled_cells().filter(|cell| is_value(cell)).count()
}

fn detect_layout(head: &[u8], options: &Options) -> Layout {
    let parse = |separator| (separator, csv_rows::parse_head(head, separator, LAYOUT_ROWS));
    let (_, lines) = parse(NO_SEPARATOR);
    let is_result = |row: &Row| parse_result(&row.get_cell(0), Some('.')).is_ok();
    // Without an order, `1,05` is more likely two cells.
    if options.order.is_some()
        && 2 * lines.iter().filter(|row| is_result(row)).count() >= lines.len()
    {
        return find_data(NO_SEPARATOR, &lines, 1);
    }
    let tables: Vec<_> = SEPARATORS.into_iter().chain(*b" ").map(parse).collect();
    let count_data_rows = |rows: &[Row]| rows.iter().filter(|row| count_values(row) >= 2).count();
    let named = tables.iter().filter_map(|(separator, rows)| {
        let is_header = |row: &Row| {
            let headers = row.to_headers();
            let is_named = is_header_row(&headers) || options.columns.is_named_in(&headers);
            is_named && headers.len() > 1 && count_values(row) == 0
        };
        // Of a title and a header that both look like one, the header is nearer to the data.
        let candidates = &rows[..rows.len().min(MAX_TITLE_ROWS + 1)];
        let first = candidates.iter().position(is_header)?;
        let text_rows = candidates[first..].iter().take_while(|row| count_values(row) == 0).count();
        let index = candidates[..first + text_rows].iter().rposition(is_header)?;
        // With a space as separator, a title can have the words of a header.
        let is_consistent =
            *separator != b' ' || find_data(b' ', rows, 2).width == rows[index].cells.len();
        is_consistent.then(|| (Reverse(count_data_rows(rows)), *separator, index, &rows[index]))
    });
    if let Some((_, separator, index, header)) = named.min_by_key(|&(score, ..)| score) {
        let width = header.cells.len();
        return Layout { separator, first_index: index + 1, header: Some(header.clone()), width };
    }
    let scored = tables.iter().map(|(separator, rows)| (count_data_rows(rows), *separator, rows));
    match scored.min_by_key(|&(row_count, ..)| Reverse(row_count)) {
        Some((1.., separator, rows)) => find_data(separator, rows, 2),
        // No row has two values, so at best there is a column of results beside other text.
        _ => {
            let count = |rows: &[Row]| rows.iter().filter(|row| count_values(row) > 0).count();
            let best = tables.iter().min_by_key(|(_, rows)| Reverse(count(rows)));
            best.map_or_else(
                || find_data(NO_SEPARATOR, &lines, 1),
                |(separator, rows)| find_data(*separator, rows, 1),
            )
        }
    }
}

/// The layout of a table whose header, if any, has no known names. A row of data has at least
/// `min_values` values.
fn find_data(separator: u8, rows: &[Row], min_values: usize) -> Layout {
    let is_data = |row: &Row| count_values(row) >= min_values;
    let mut widths: Vec<_> =
        rows.iter().filter(|row| is_data(row)).map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let most_common = widths.chunk_by(|a, b| a == b).min_by_key(|equal| Reverse(equal.len()));
    let width = most_common.map_or(1, |equal| equal[0]);
    let first_index = rows.iter().position(is_data).unwrap_or(0);
    let previous = first_index.checked_sub(1).map(|index| &rows[index]);
    let header = previous.filter(|row| {
        // In a single column, a first line with a digit is a damaged result.
        let has_digit =
            width == 1 && row.get_cell(0).trim().starts_with(|c: char| c.is_ascii_digit());
        count_values(row) == 0 && row.list_filled_cells().count() >= min_values && !has_digit
    });
    let is_damaged_result = width == 1 && previous.is_some() && header.is_none();
    Layout {
        separator,
        first_index: first_index - usize::from(is_damaged_result),
        header: header.cloned(),
        width: header.map_or(width, |header| header.cells.len()),
    }
}
