//! JSON parsing with errors that name the member.

use std::io::Read;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::error::AuditError;
use super::text::sanitize_text;
use crate::fair::signing::KeyedSignature;
use crate::fair::{canonical, json_errors};
use crate::import::lines::Line;

const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// Deserializes `value` through its canonical text, which accepts 5.0 as the integer 5.
pub fn parse_value<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    json_errors::from_slice(canonical::to_string(value).as_bytes())
        .map_err(|cause| sanitize_text(&cause))
}

/// The error without its position, which is relative to one item and not to the file.
pub fn describe_error(error: &serde_json::Error) -> String {
    sanitize_text(&json_errors::format_cause(error))
}

/// [`describe_error`], prefixed with the member of the flat object `text` at which parsing failed.
pub fn describe_member_error(text: &str, error: &serde_json::Error) -> String {
    let cause = describe_error(error);
    let prefix = text.get(..error.column()).filter(|_| !cause.starts_with("missing field"));
    let member = prefix.and_then(|prefix| prefix.rsplit_once("\":")?.0.rsplit('"').next());
    member.map_or(cause.clone(), |member| format!("{}: {cause}", member.escape_debug()))
}

/// Returns an object's seal and the canonical JSON of its other members.
pub fn split_seal(members: &Map<String, Value>) -> Result<(KeyedSignature, String), String> {
    let mut members = members.clone();
    let seal = members.remove("seal").ok_or("it has no seal")?;
    let seal = KeyedSignature::deserialize(seal).map_err(|error| format!("seal: {error}"))?;
    Ok((seal, canonical::to_string(&members)))
}

/// Calls `visit` with each top-level JSON value of `input`. A value may span lines.
pub fn for_each_value(
    input: impl Read,
    mut visit: impl FnMut(Line) -> Result<(), AuditError>,
) -> Result<(), AuditError> {
    let mut bytes = Vec::new();
    if input.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_DOCUMENT_BYTES {
        return Err(AuditError::Input(format!(
            "the input is over {} MiB; only a history in JSON Lines may be larger",
            MAX_DOCUMENT_BYTES >> 20
        )));
    }
    let mut values = serde_json::Deserializer::from_slice(&bytes).into_iter::<&RawValue>();
    let (mut line_number, mut previous_start) = (1, 0);
    while let Some(value) = values.next() {
        let text =
            value.map_err(|error| AuditError::Input(format!("not valid JSON: {error}")))?.get();
        let start = values.byte_offset() - text.len();
        line_number += memchr::memchr_iter(b'\n', &bytes[previous_start..start]).count() as u64;
        previous_start = start;
        visit(Line { number: line_number, bytes: text.as_bytes() })?;
    }
    Ok(())
}
