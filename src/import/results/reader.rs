//! Detects the format of a file of results, and passes its rows to a verifier.

use std::io::Read;

use super::collector::{Collector, Summary};
use super::options::Options;
use super::{csv, json};
use crate::fair::operators::Verifier;
use crate::import::error::{Error, MAX_FILE_BYTES};
use crate::import::text;

/// Delimited text is streamed, and JSON is read whole. A file with no readable row is an error.
pub fn read(
    input: impl Read,
    options: &Options,
    verifier: &mut Verifier,
) -> Result<Summary, Error> {
    let mut input = text::decode_utf8(input);
    let head = text::read_head(&mut input)?;
    if let Some(line) = text::find_text_before_json(&head) {
        return Err(Error::text_before_json(line));
    }
    let input = head.as_slice().chain(input);
    let mut collector = Collector::new(options, verifier);
    if text::is_json(&head) || text::is_json_lines(&head) {
        let bytes = text::read_limited(input, MAX_FILE_BYTES)?.ok_or_else(Error::file_too_large)?;
        json::read(&bytes, &mut collector)?;
    } else {
        csv::read(&head, input, options, &mut collector)?;
    }
    collector.finish()
}
