//! Typed access to a record's fields, with errors that name the field.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

use super::error::{Code, Error};
use crate::fair::hash::{Hash, Hex, HexError};
use crate::fair::json::{Json, MAX_SAFE_INTEGER};
use crate::fair::signing::KeyedSignature;

/// The members that a seed's list, or the entry around a record, may state for the record.
pub const INHERITED_MEMBERS: [&str; 10] = [
    "scheme",
    "hashScheme",
    "serverSeed",
    "serverSeedHash",
    "commitment",
    "clientSeed",
    "betCount",
    "publishedAt",
    "startedAt",
    "currency",
];

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    /// The record itself, which is all that its signature covers.
    pub own: &'a Json<'a>,
    /// The object around the record, such as `{record, stake}`, or `Null`.
    pub entry: &'a Json<'a>,
    /// The [`INHERITED_MEMBERS`] of the seed's list, or `Null` outside a list.
    pub list: &'a Json<'a>,
    /// If lone surrogates were replaced, the signed bytes cannot be rebuilt.
    pub has_replaced_surrogates: bool,
}

/// Converts a field's value, or returns what the value must be.
pub type Parser<'a, T> = fn(&'a Json<'a>) -> Result<T, String>;

impl<'a> Fields<'a> {
    pub fn new(own: &'a Json<'a>) -> Self {
        Self { own, entry: &Json::Null, list: &Json::Null, has_replaced_surrogates: false }
    }

    /// The record's value, or else the entry's, or else the list's.
    #[inline]
    pub fn get(self, name: &str) -> Option<&'a Json<'a>> {
        let from_entry = || self.entry.get(name).filter(|_| INHERITED_MEMBERS.contains(&name));
        self.own.get(name).or_else(from_entry).or_else(|| self.list.get(name))
    }

    #[inline]
    pub fn has_member(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    #[inline]
    pub fn get_optional<T>(self, name: &str, parse: Parser<'a, T>) -> Result<Option<T>, Error> {
        self.get(name).map(parse).transpose().map_err(|reason| Error::invalid_field(name, reason))
    }

    #[inline]
    pub fn get_required<T>(self, name: &str, parse: Parser<'a, T>) -> Result<T, Error> {
        let value = self.get_optional(name, parse)?;
        value.ok_or_else(|| Error::for_field(Code::MissingField, name, "missing"))
    }

    /// Requires a field that identifies the calculation, such as `spec`, to equal `expected`.
    pub fn require_identifier(self, name: &str, expected: &str) -> Result<(), Error> {
        let actual = self.get_required(name, Ok)?;
        if actual.as_str() == Some(expected) {
            return Ok(());
        }
        let reason = format!("is {actual}, not \"{expected}\"");
        Err(Error::for_field(Code::UnsupportedSpec, name, reason))
    }

    pub fn has_signature(self) -> bool {
        self.has_member("signature") || self.has_member("signer")
    }

    /// `signer` and `signature`. Both are required.
    pub fn get_seal(self) -> Result<KeyedSignature, Error> {
        Ok(KeyedSignature {
            signer: self.get_required("signer", parse_hex)?,
            signature: self.get_required("signature", parse_hex)?,
        })
    }
}

pub fn parse_text<'a>(value: &'a Json<'a>) -> Result<&'a str, String> {
    value.as_str().ok_or_else(|| "must be a string".into())
}

pub fn parse_number(value: &Json) -> Result<f64, String> {
    value.as_f64().ok_or_else(|| "must be a number".into())
}

pub fn parse_integer(value: &Json) -> Result<u64, String> {
    value.as_u64().ok_or_else(|| format!("must be a whole number from 0 to {MAX_SAFE_INTEGER}"))
}

/// The name of a variant of `T`.
pub fn parse_enum<T: DeserializeOwned>(value: &Json) -> Result<T, String> {
    let name = parse_text(value)?.escape_debug().to_string();
    T::deserialize(StrDeserializer::<de::value::Error>::new(&name))
        .map_err(|error| error.to_string().replace("unknown variant", "cannot be"))
}

pub fn parse_hex<const N: usize>(value: &Json) -> Result<Hex<N>, String> {
    parse_text(value)?.parse().map_err(|error: HexError| error.to_string())
}

/// A seed or a game's hash. Its exact text is hashed, so upper case is an error.
pub fn parse_hash_input(value: &Json) -> Result<Hash, String> {
    parse_text(value)?.parse().map_err(|error| match error {
        HexError::UpperCase => format!(
            "{error}; another case can hash to another result, so use the text as it was published"
        ),
        _ => error.to_string(),
    })
}

/// A digest that is only compared, so its case does not matter.
pub fn parse_hash<const N: usize>(value: &Json) -> Result<Hex<N>, String> {
    let text = parse_text(value)?;
    text.parse::<Hex<N>>()
        .or_else(|_| text.to_ascii_lowercase().parse::<Hex<N>>())
        .map_err(|error| error.to_string())
}
