//! The comparisons that several kinds of record share.

use std::borrow::Cow;
use std::fmt::Display;

use super::fields::Fields;
use super::mistake::Mistake;
use crate::fair::check::State;
use crate::fair::hash::Hex;
use crate::fair::json::Json;
use crate::fair::signing::KeyedSignature;

/// The result of one check.
pub struct Finding {
    pub state: State,
    pub detail: Cow<'static, str>,
    /// Whether the verdict can be `matches` while this check is `not-provided`.
    pub is_optional: bool,
    pub mistake: Option<Mistake>,
}

impl Finding {
    pub fn new(state: State, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { state, detail: detail.into(), is_optional: false, mistake: None }
    }

    pub fn missing(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(State::NotProvided, detail)
    }

    pub fn unsupported(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(State::Unsupported, detail)
    }

    pub fn mismatch(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(State::Mismatch, detail)
    }

    pub fn unrevealed() -> Self {
        Self::missing("The server seed is not revealed yet.")
    }

    pub fn unsigned() -> Self {
        Self::missing("Unsigned.").optional_if(true)
    }

    pub fn optional_if(self, is_optional: bool) -> Self {
        Self { is_optional, ..self }
    }

    /// On a mismatch, looks for a porting mistake that would give the recorded value.
    pub fn with_mistake(mut self, find_mistake: impl FnOnce() -> Option<Mistake>) -> Self {
        if self.state == State::Mismatch {
            self.mistake = find_mistake();
        }
        self
    }

    /// Compares the field `name` with the calculated value.
    pub fn compare_value(name: &str, recorded: Option<&Json>, calculated: &Json) -> Self {
        match recorded {
            None => Self::missing(format!("The record has no {name}.")),
            Some(recorded) if recorded == calculated => Self::new(State::Matches, "As calculated."),
            Some(recorded) => Self::mismatch(find_first_difference(name, recorded, calculated)),
        }
    }

    /// Compares `result`. Text that is not a number is no evidence against the operator.
    pub fn compare_result(recorded: Option<&Json>, calculated: &Json) -> Self {
        match recorded {
            Some(text @ Json::Text(_)) => Self::incomparable(text, calculated),
            _ => Self::compare_value("result", recorded, calculated),
        }
    }

    pub fn incomparable(recorded: &Json, calculated: &Json) -> Self {
        Self::unsupported(format!(
            "result: {recorded} is not of the same type as the calculated {calculated}."
        ))
    }

    pub fn compare_hash<const N: usize>(
        name: &str,
        recorded: Option<Hex<N>>,
        calculated: Hex<N>,
    ) -> Self {
        match recorded {
            None => Self::missing("No hash to compare with."),
            Some(hash) if hash == calculated => Self::new(State::Matches, "The hashes agree."),
            Some(hash) => Self::mismatch(format_difference(name, hash, calculated)),
        }
    }

    /// Verifies `seal` over the record without `seal_fields`.
    pub fn verify_signature(record: Fields, seal: KeyedSignature, seal_fields: &[&str]) -> Self {
        let signer = seal.signer;
        if record.has_replaced_surrogates {
            Self::unsupported("The signed text holds half of a surrogate pair.")
        } else if seal.verify(record.own.to_canonical_without(seal_fields).as_bytes()) {
            Self::new(State::Matches, format!("Signed by {signer}."))
        } else {
            Self::mismatch(format!("signature: {signer} did not sign this record."))
        }
    }
}

pub fn format_difference(name: &str, recorded: impl Display, calculated: impl Display) -> String {
    format!("{name}: recorded {recorded}, calculated {calculated}.")
}

/// Describes the first path at which two unequal values differ.
fn find_first_difference(path: &str, recorded: &Json, calculated: &Json) -> String {
    match (recorded, calculated) {
        (Json::List(actual), Json::List(expected)) => {
            match actual.iter().zip(expected).position(|(actual, expected)| actual != expected) {
                Some(index) => {
                    let path = format!("{path}[{index}]");
                    find_first_difference(&path, &actual[index], &expected[index])
                }
                None => format_difference(path, format!("{} items", actual.len()), expected.len()),
            }
        }
        (Json::Object(_), Json::Object(members)) => {
            match members.iter().find(|(key, expected)| recorded.get(key) != Some(expected)) {
                Some((key, expected)) => {
                    let actual = recorded.get(key).unwrap_or(&Json::Null);
                    find_first_difference(&format!("{path}.{key}"), actual, expected)
                }
                None => format_difference(path, recorded, calculated),
            }
        }
        _ => format_difference(path, recorded, calculated),
    }
}
