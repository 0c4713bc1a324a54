//! Reads a history from JSON Lines, or from a JSON document that contains the same items.

use std::io::{BufRead, Read};

use super::auditor::Auditor;
use super::error::AuditError;
use super::json::for_each_value;
use super::parser::{Item, ItemParser};
use crate::import::decode_utf8;
use crate::import::lines::{Chunk, Line, map_chunks};

/// The format is detected from this many leading bytes.
const PREFIX_BYTES: u64 = 64 << 10;
const MAX_LINE_BYTES: usize = 4 << 20;
/// After this line of a plain export, a record that a later signature covers is not verified itself.
const LAST_FULLY_VERIFIED_LINE: u64 = 10_000;

/// Passes the items of `input` to `auditor`, and the number of rounds so far to `on_progress`.
pub fn audit_file(
    input: impl Read,
    auditor: &mut Auditor,
    on_progress: impl Fn(u64),
) -> Result<(), AuditError> {
    let mut input = decode_utf8(input);
    let mut prefix = Vec::new();
    input.by_ref().take(PREFIX_BYTES).read_to_end(&mut prefix)?;
    let first_line =
        prefix.trim_ascii_start().lines().next().and_then(Result::ok).unwrap_or_default();
    let input = prefix.as_slice().chain(input);
    let mut add_items = |items: Result<Vec<Item>, AuditError>| {
        items?.into_iter().try_for_each(|item| auditor.add_item(item))?;
        on_progress(auditor.count_rounds());
        Ok::<_, AuditError>(())
    };
    let first_line = first_line.trim_end();
    if first_line.starts_with('[') || first_line == "{" || first_line.contains("}\r") {
        for_each_value(input, |line| add_items(parse_lines([line].into_iter(), true)))?;
    } else {
        let is_full_export = first_line.contains(r#""type""#);
        let parse_chunk = |chunk: &Chunk| {
            let is_early = |line: Line| line.number <= LAST_FULLY_VERIFIED_LINE;
            parse_lines(chunk.lines(), is_full_export || chunk.lines().next().is_some_and(is_early))
        };
        map_chunks(input, MAX_LINE_BYTES, parse_chunk, add_items)?;
    }
    auditor.finish_round();
    auditor.verify_cosignatures();
    Ok(())
}

fn parse_lines<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    verify_all: bool,
) -> Result<Vec<Item>, AuditError> {
    let mut parser = ItemParser::default();
    for line in lines {
        let text = str::from_utf8(line.bytes).map_err(|_| "not UTF-8 text".to_owned());
        text.and_then(|text| parser.parse_items(text))
            .map_err(|cause| AuditError::Line { line: line.number, cause })?;
    }
    Ok(parser.verify_signatures(verify_all))
}
