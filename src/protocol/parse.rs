//! Reads a client's message in one pass, and names the member at fault if it cannot.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, MapDeserializer};
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::message::ClientMessage;

/// The members that may be left out, so that a misspelt one would pass for unknown and be ignored.
const OPTIONAL: [&str; 3] = ["autoCashout", "autoplay", "lastHash"];
const SHORTEST_OPTIONAL: usize = 8;

impl ClientMessage {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let read =
            reader.deserialize_map(MessageVisitor).and_then(|read| reader.end().map(|()| read));
        let (message, misspelt) = read
            .map_err(|error| describe_invalid_member(text).unwrap_or_else(|| error.to_string()))?;
        match misspelt.iter().find(|(_, expected)| message.has_member(expected)) {
            Some((actual, expected)) => {
                Err(format!("{}: the member is spelt `{expected}`", actual.escape_debug()))
            }
            None => Ok(message),
        }
    }

    fn has_member(&self, optional: &str) -> bool {
        match self {
            Self::Auth { .. } => optional == "lastHash",
            Self::Bet { .. } => optional != "lastHash",
            _ => self.is_seed_bet() && optional == "autoplay",
        }
    }
}

/// Names as the client wrote them, each with the optional member that it resembles.
type Misspelt = Vec<(String, &'static str)>;

/// The optional member that differs from `name` only in case and separators.
fn find_similar_member(name: &str) -> Option<&'static str> {
    if name.len() < SHORTEST_OPTIONAL || OPTIONAL.contains(&name) {
        return None;
    }
    fn normalize_name(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    OPTIONAL.into_iter().find(|expected| normalize_name(expected).eq(normalize_name(name)))
}

struct MessageVisitor;

impl<'de> Visitor<'de> for MessageVisitor {
    type Value = (ClientMessage, Misspelt);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
        let mut checker = SpellingChecker { members, misspelt: Vec::new() };
        let message = ClientMessage::deserialize(MapAccessDeserializer::new(&mut checker))?;
        Ok((message, checker.misspelt))
    }
}

/// Passes an object's members on, and notes the misspelt names among them.
struct SpellingChecker<A> {
    members: A,
    misspelt: Misspelt,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for SpellingChecker<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(Name(name)) = self.members.next_key()? else { return Ok(None) };
        if let Some(expected) = find_similar_member(&name) {
            self.misspelt.push((name.to_string(), expected));
        }
        match name {
            Cow::Borrowed(name) => seed.deserialize(BorrowedStrDeserializer::new(name)),
            Cow::Owned(name) => seed.deserialize(name.into_deserializer()),
        }
        .map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.members.next_value_seed(seed)
    }
}

/// serde loses a member's name while it looks for `type`. So this bisects for the shortest
/// prefix of members with an error other than a missing field; its last member is the invalid one.
fn describe_invalid_member(text: &str) -> Option<String> {
    let object: Map<String, Value> = serde_json::from_str(text).ok()?;
    let mut members: Vec<_> = object.iter().map(|(name, value)| (name.as_str(), value)).collect();
    // A seed-pair bet's parameters are read only once its `id` and `stake` are present.
    members.sort_by_key(|&(name, _)| (name != "type", name != "id" && name != "stake"));
    let find_error_up_to = |last: usize| {
        let some =
            MapDeserializer::<_, serde_json::Error>::new(members.iter().copied().take(last + 1));
        let cause = ClientMessage::deserialize(some).err()?.to_string();
        (!cause.starts_with("missing field")).then_some(cause)
    };
    let indexes: Vec<_> = (0..members.len()).collect();
    let first = indexes.partition_point(|&last| find_error_up_to(last).is_none());
    Some(format!("{}: {}", members.get(first)?.0, find_error_up_to(first)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_optional_member_in_the_schema_is_guarded() {
        let schema = schemars::schema_for!(ClientMessage);
        let samples = json!({
            "id": "a", "round": 1, "slot": 0, "stake": 1, "token": "t", "target": 50, "over": true,
        });
        let mut guarded = 0;
        for kind in schema.get("oneOf").unwrap().as_array().unwrap() {
            let required = kind["required"].as_array().unwrap();
            let names = kind["properties"].as_object().unwrap().keys();
            for name in names.filter(|&name| !required.contains(&json!(name))) {
                let mut message = samples.clone();
                message["type"] = kind["properties"]["type"]["const"].clone();
                message[name.to_uppercase()] = Value::Null;
                let error = ClientMessage::parse(&message.to_string()).unwrap_err();
                assert!(error.ends_with(&format!("spelt `{name}`")), "{error}");
                guarded += 1;
            }
        }
        assert!(guarded >= OPTIONAL.len());
    }

    #[test]
    fn the_bad_member_of_a_seed_pair_bet_is_named() {
        for bad in ["id", "stake", "target", "over", "autoplay"] {
            let mut bet =
                json!({ "type": "diceBet", "id": "a", "stake": 1, "target": 50, "over": true });
            bet[bad] = json!({});
            let error = ClientMessage::parse(&bet.to_string()).unwrap_err();
            assert!(error.starts_with(&format!("{bad}: ")), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_bad_member_is_named_among_any_others(
            others in prop::collection::vec("[a-z]{1,3}_", 0..40),
            bad in prop::sample::select(&["type", "id", "round", "slot", "stake", "autoCashout"]),
        ) {
            let mut bet = json!({ "type": "bet", "id": "a", "round": 1, "slot": 0, "stake": 1 });
            others.iter().for_each(|name| bet[name] = json!([name]));
            prop_assert_eq!(ClientMessage::parse(&bet.to_string()), Ok(ClientMessage::deserialize(&bet).unwrap()));
            bet[bad] = json!({});
            let error = ClientMessage::parse(&bet.to_string()).unwrap_err();
            prop_assert!(error.starts_with(&format!("{bad}: ")), "{}", error);
        }
    }
}
