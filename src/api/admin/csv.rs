//! Downloads for spreadsheets.

use std::io;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::Value;

use crate::api::state::AdminReads;
use crate::protocol::error::ApiError;
use crate::service;
use crate::storage::Ledger;

/// Large enough to be quick, and small enough that no query delays a WAL checkpoint.
pub const PAGE_SIZE: usize = 1000;

/// Each column is a JSON pointer into a row, and its last segment is the header.
pub type Columns = &'static [&'static str];

/// A page of rows, and the cursor of the next.
pub type Page<Row> = (Vec<Row>, Option<u64>);

/// Reads the first page, which has no cursor, and then each next one when the client is ready for it.
pub async fn stream_pages<Row: Serialize>(
    reads: AdminReads,
    name: &str,
    columns: Columns,
    read_page: impl Fn(&Ledger, Option<u64>) -> service::Result<Page<Row>> + Clone + Send + 'static,
) -> Result<Response, ApiError> {
    let fetch_page = move |cursor| {
        let (reads, read_page) = (reads.clone(), read_page.clone());
        async move {
            reads
                .read(move |db| {
                    read_page(db, cursor).map(|(rows, next)| (encode_rows(columns, &rows), next))
                })
                .await
        }
    };
    let (first, next) = fetch_page(None).await?;
    let rest = stream::try_unfold(next, move |cursor| {
        let page = cursor.map(|cursor| fetch_page(Some(cursor)));
        async move {
            let Some(page) = page else { return Ok(None) };
            let (text, next) = page.await.map_err(io::Error::other)?;
            Ok(Some((text?, next)))
        }
    });
    Ok(create_download(name, columns, stream::iter([first]).chain(rest)))
}

pub fn send_rows(name: &str, columns: Columns, rows: &[impl Serialize]) -> Response {
    create_download(name, columns, stream::iter([encode_rows(columns, rows)]))
}

fn create_download(
    name: &str,
    columns: Columns,
    chunks: impl Stream<Item = io::Result<Vec<u8>>> + Send + 'static,
) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
    ];
    (headers, Body::from_stream(stream::iter([Ok(format_header(columns))]).chain(chunks)))
        .into_response()
}

fn format_header(columns: Columns) -> Vec<u8> {
    let names: Vec<_> = columns.iter().filter_map(|pointer| pointer.rsplit('/').next()).collect();
    format!("{}\n", names.join(",")).into()
}

fn encode_rows(columns: Columns, rows: &[impl Serialize]) -> io::Result<Vec<u8>> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    for row in rows {
        let row = serde_json::to_value(row)?;
        writer.write_record(columns.iter().map(|pointer| format_cell(row.pointer(pointer))))?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// Text that a spreadsheet would run as a formula gets an apostrophe in front. So does text after
/// a semicolon or a tab, where a spreadsheet with that separator starts a cell.
fn format_cell(value: Option<&Value>) -> String {
    let text = match value {
        None | Some(Value::Null) => return String::new(),
        Some(Value::Number(number)) => return number.to_string(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    let escape_formula = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@']) { format!("'{part}") } else { part.to_owned() }
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(escape_formula).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_never_becomes_a_formula_and_numbers_stay_numbers() {
        let cases = [
            (json!("=1+1"), "'=1+1"),
            (json!(" @SUM(A1)"), "' @SUM(A1)"),
            (json!("-2"), "'-2"),
            (json!("a;+b\t=c"), "a;'+b\t'=c"),
            (json!("guest-1"), "guest-1"),
            (json!(-2), "-2"),
        ];
        for (value, expected) in cases {
            assert_eq!(format_cell(Some(&value)), expected);
        }
    }
}
