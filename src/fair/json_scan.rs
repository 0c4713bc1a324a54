//! Iterates over a JSON array or object without collecting it, so memory does not grow with the
//! item count.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Calls `visit` with each item, until it fails. Any value other than an array has no items.
pub fn for_each_item<'a, E>(
    array: &'a RawValue,
    mut visit: impl FnMut(&'a RawValue) -> Result<(), E>,
) -> Result<(), E> {
    if is_array(array) { scan_value(array, |_, item| visit(item)) } else { Ok(()) }
}

/// Calls `visit` with each key and value, until it fails. Repeated keys are passed on. Any value
/// other than an object has no members.
pub fn for_each_member<'a, E>(
    object: &'a RawValue,
    mut visit: impl FnMut(&str, &'a RawValue) -> Result<(), E>,
) -> Result<(), E> {
    if !is_object(object) {
        return Ok(());
    }
    scan_value(object, |key, value| {
        // A key with a lone surrogate has no decoded form, and is passed on with its escapes.
        visit(serde_json::from_str::<String>(key).as_deref().unwrap_or(key), value)
    })
}

/// The first `limit` items of an array.
pub fn take_items(array: &RawValue, limit: usize) -> Vec<&RawValue> {
    let mut items = Vec::new();
    let _ = for_each_item(array, |item| {
        items.push(item);
        if items.len() < limit { Ok(()) } else { Err(()) }
    });
    items
}

pub fn is_array(value: &RawValue) -> bool {
    value.get().starts_with('[')
}

pub fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

fn scan_value<'a, E>(
    value: &'a RawValue,
    mut visit: impl FnMut(&'a str, &'a RawValue) -> Result<(), E>,
) -> Result<(), E> {
    let mut result = Ok(());
    let visitor = Scanner(|key, value| {
        result = visit(key, value);
        result.is_ok()
    });
    // A `RawValue` is valid JSON, so the only error is the one that stops the scan.
    let _ = serde_json::Deserializer::from_str(value.get()).deserialize_any(visitor);
    result
}

/// Calls its function with each raw key (empty in an array) and value, while it returns `true`.
struct Scanner<F>(F);

impl<'a, F: FnMut(&'a str, &'a RawValue) -> bool> Visitor<'a> for Scanner<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            if !self.0("", item) {
                return Err(A::Error::custom("scan stopped"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, value)) = members.next_entry::<&RawValue, _>()? {
            if !self.0(key.get(), value) {
                return Err(A::Error::custom("scan stopped"));
            }
        }
        Ok(())
    }
}
