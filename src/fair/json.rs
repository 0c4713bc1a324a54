//! JSON as GFS/1.0 defines it: every number is a double, nesting is bounded and a key appears once.
//!
//! Text borrows from the input, so a flat record costs one allocation.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use super::canonical;

/// The deepest value that is read. The root is at depth 0.
pub const MAX_DEPTH: usize = 12;

/// The largest integer that every JSON reader keeps exact: 2^53 - 1.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Two values are equal exactly when their canonical JSON is.
#[derive(Debug, Clone, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    /// Sorted by the key's length, then by the key.
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("not valid JSON: {0}")]
    Syntax(serde_json::Error),
    #[error("nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("{0:?} appears twice, and JSON parsers differ on which value they keep")]
    RepeatedKey(String),
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        let custom_error = Cell::new(None);
        let mut input = serde_json::Deserializer::from_str(text);
        let value = ValueReader { depth: 0, custom_error: &custom_error }.deserialize(&mut input);
        let value = value.and_then(|value| input.end().map(|()| value));
        value.map_err(|error| custom_error.take().unwrap_or(JsonError::Syntax(error)))
    }

    /// # Panics
    /// If `value` has no JSON form, or is deeper than [`MAX_DEPTH`].
    pub fn from_serializable(value: &impl Serialize) -> Self {
        let reader = ValueReader { depth: 0, custom_error: &Cell::new(None) };
        let json = serde_json::to_value(value).and_then(|value| reader.deserialize(value));
        json.expect("the value has a shallow JSON form")
    }

    /// An object's member. One that is `null` counts as absent.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Self> {
        let member = self.members().iter().find(|(key, _)| key == name);
        member.map(|(_, value)| value).filter(|value| !matches!(value, Self::Null))
    }

    /// Empty for anything but an object.
    pub fn members(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// A whole number from 0 to [`MAX_SAFE_INTEGER`].
    pub fn as_u64(&self) -> Option<u64> {
        let number = self.as_f64()?;
        Some(number as u64).filter(|&whole| whole as f64 == number && whole <= MAX_SAFE_INTEGER)
    }

    /// An object's canonical JSON, with some of its own members left out.
    pub fn to_canonical_without(&self, names: &[&str]) -> String {
        let kept = self.members().iter().filter(|(key, _)| !names.contains(&key.as_ref()));
        canonical::to_string(&kept.map(|(key, value)| (key, value)).collect::<BTreeMap<_, _>>())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => match self.as_u64() {
                Some(whole) => serializer.serialize_u64(whole),
                None => serializer.serialize_f64(*number),
            },
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(k, v)| (k, v))),
        }
    }
}

/// Canonical JSON.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&canonical::to_string(self))
    }
}

/// Reads one value. serde's errors carry only a message, so a typed error is stored in `custom_error`.
#[derive(Clone, Copy)]
struct ValueReader<'r> {
    depth: usize,
    custom_error: &'r Cell<Option<JsonError>>,
}

impl ValueReader<'_> {
    fn enter_nested_value(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn record_error<E: de::Error>(self, custom_error: JsonError) -> E {
        let error = E::custom(&custom_error);
        self.custom_error.set(Some(custom_error));
        error
    }
}

impl<'a> DeserializeSeed<'a> for ValueReader<'_> {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, input: D) -> Result<Json<'a>, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(self.record_error(JsonError::TooDeep));
        }
        input.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for ValueReader<'_> {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'a>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json<'a>, E> {
        Ok(Json::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json<'a>, E> {
        Ok(Json::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json<'a>, E> {
        Ok(Json::Number(number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Json<'a>, E> {
        Ok(Json::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'a>, E> {
        Ok(Json::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut input: A) -> Result<Json<'a>, A::Error> {
        let items =
            std::iter::from_fn(|| input.next_element_seed(self.enter_nested_value()).transpose());
        items.collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut input: A) -> Result<Json<'a>, A::Error> {
        let mut members = Vec::with_capacity(if self.depth == 0 { 16 } else { 0 });
        while let Some(Json::Text(key)) = input.next_key_seed(self)? {
            members.push((key, input.next_value_seed(self.enter_nested_value())?));
        }
        members.sort_unstable_by(|(a, _), (b, _)| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        match members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(self.record_error(JsonError::RepeatedKey(pair[0].0.to_string()))),
            None => Ok(Json::Object(members)),
        }
    }
}

/// `text` with each escape of half a surrogate pair changed to U+FFFD, as JavaScript's
/// `TextEncoder` would change it. `None` if there is no such escape.
pub(super) fn replace_lone_surrogates(text: &str) -> Option<String> {
    let unit_at =
        |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut replaced, mut at) = (text.to_owned(), 0);
    while at < text.len() {
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                replaced.replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 1 + usize::from(text.as_bytes()[at] == b'\\'),
        };
    }
    (replaced != text).then_some(replaced)
}
