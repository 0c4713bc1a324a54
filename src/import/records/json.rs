//! Finds the records in JSON documents: at the top, in an array, or inside an API's wrappers.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::fair::field_names::find_field;
use crate::fair::json_scan::{for_each_item, for_each_member, is_array};
use crate::import::error::Error;
use crate::import::text;

/// How deep records may be wrapped, as in `{"data": {"user": {"history": [...]}}}`.
const MAX_WRAPPER_DEPTH: usize = 6;

/// An object with one of these members is passed to the inspector, and is not searched further.
const RECORD_MEMBERS: [&str; 12] = [
    "gameHash",
    "spec",
    "scheme",
    "clientSeed",
    "serverSeed",
    "playerSeeds",
    "playerSeed1",
    "record",
    "receipt",
    "entry",
    "bets",
    "records",
];

/// The response of `GET /api/rounds`.
#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    rounds: &'a RawValue,
    #[serde(rename = "next", deserialize_with = "IgnoredAny::deserialize")]
    _next: IgnoredAny,
}

type Visit<'v, 'a> = &'v mut dyn FnMut(&'a str) -> Result<(), Error>;

pub fn starts_with_page(head: &[u8]) -> bool {
    let first_line = text::split_lines(head).next();
    first_line.is_some_and(|(_, line)| serde_json::from_slice::<Page>(line).is_ok())
}

/// Calls `visit` with the text of each record of consecutive JSON documents.
pub fn for_each_record<'a>(bytes: &'a [u8], visit: Visit<'_, 'a>) -> Result<(), Error> {
    let documents = || serde_json::Deserializer::from_slice(bytes).into_iter::<&RawValue>();
    // A syntax error is reported for the file, before any record.
    documents().try_for_each(|document| document.map(drop))?;
    for document in documents() {
        let document = document?;
        let list =
            serde_json::from_str::<Page>(document.get()).ok().filter(|_| !is_array(document));
        match list.map_or(document, |page| page.rounds) {
            list if is_array(list) => visit_items(list, MAX_WRAPPER_DEPTH, visit)?,
            _ => visit_value(document, MAX_WRAPPER_DEPTH, visit)?,
        }
    }
    Ok(())
}

/// Every item is visited, so that one that is not a record gets an error.
fn visit_items<'a>(array: &'a RawValue, depth: usize, visit: Visit<'_, 'a>) -> Result<(), Error> {
    for_each_item(array, |item| visit_value(item, depth, visit))
}

fn visit_value<'a>(value: &'a RawValue, depth: usize, visit: Visit<'_, 'a>) -> Result<(), Error> {
    if is_record(value) || !contains_records(value, depth) {
        return visit(value.get());
    }
    visit_items(value, depth - 1, visit)?;
    for_each_member(value, |_, member| {
        let is_relevant = is_record(member) || contains_records(member, depth - 1);
        if is_relevant { visit_value(member, depth - 1, visit) } else { Ok(()) }
    })
}

fn is_record(value: &RawValue) -> bool {
    let search = for_each_member(value, |key, _| {
        let is_found = RECORD_MEMBERS.contains(&key)
            || find_field(key).is_some_and(|field| RECORD_MEMBERS.contains(&field));
        if is_found { Err(()) } else { Ok(()) }
    });
    search.is_err()
}

/// Whether a record is at most `depth` levels inside `value`.
fn contains_records(value: &RawValue, depth: usize) -> bool {
    let test = |inner| {
        if is_record(inner) || contains_records(inner, depth - 1) { Err(()) } else { Ok(()) }
    };
    depth > 0
        && for_each_item(value, test).and(for_each_member(value, |_, inner| test(inner))).is_err()
}
