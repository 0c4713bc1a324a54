//! Canonical JSON (GFS/1.0 section 6.2): the exact bytes that get hashed and signed.

use serde::Serialize;

use super::hash::{Hash, sha256};

/// Keys sorted by UTF-16 code unit, no white space, numbers as JavaScript prints them.
///
/// # Panics
/// If `value` has no JSON form. Parsed JSON and this crate's types always have one.
pub fn to_string(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).expect("the value has a JSON form")
}

/// SHA-256 of [`to_string`].
pub fn compute_hash(value: &impl Serialize) -> Hash {
    sha256(to_string(value).as_bytes())
}
