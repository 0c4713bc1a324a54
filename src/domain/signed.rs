//! Signed statements. They keep the JSON that was signed, so a type can gain a member without
//! invalidating the signatures made before.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::fair::canonical;
use crate::fair::signing::{KeyedSignature, SigningKey};

/// An immutable `T` that serializes as the JSON that it was parsed from. Clones share both.
#[derive(Debug)]
pub struct Document<T>(Arc<(T, Value)>);

impl<T: Serialize> Document<T> {
    pub fn new(value: T) -> Self {
        // Through the canonical text, so that 2.0 is 2 here as it is after storing.
        let json = serde_json::from_str(&canonical::to_string(&value));
        Self(Arc::new((value, json.expect("canonical JSON is valid JSON"))))
    }
}

impl<T> Clone for Document<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Document<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.1 == other.0.1
    }
}

impl<T> Deref for Document<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T> Serialize for Document<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.1.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Document<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        Ok(Self(Arc::new((T::deserialize(&json).map_err(D::Error::custom)?, json))))
    }
}

impl<T: JsonSchema> JsonSchema for Document<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        T::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// The members of `T` and, beside them, `seal`: Ed25519 over their canonical JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(bound(serialize = "", deserialize = "T: DeserializeOwned"))]
#[schemars(rename = "Sealed{T}", bound = "T: JsonSchema")]
pub struct Sealed<T> {
    #[serde(flatten)]
    pub body: Document<T>,
    pub seal: KeyedSignature,
}

impl<T: Serialize> Sealed<T> {
    pub fn new(body: T, key: &SigningKey) -> Self {
        let body = Document::new(body);
        Self { seal: key.sign(canonical::to_string(&body).as_bytes()), body }
    }

    /// Whether the key in `seal` signed the body.
    pub fn is_signed(&self) -> bool {
        self.seal.verify(canonical::to_string(&self.body).as_bytes())
    }
}

impl<T> Deref for Sealed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_signature_survives_added_and_unknown_members() {
        #[derive(Serialize, Deserialize)]
        struct NextVersion {
            #[serde(default)]
            added: u8,
        }

        let sealed = Sealed::new(json!({ "removed": 1.0 }), &SigningKey::from_seed(&[1; 32]));
        let stored = canonical::to_string(&sealed);
        let parsed: Sealed<NextVersion> = serde_json::from_str(&stored).unwrap();
        assert!(parsed.is_signed());
        assert_eq!((parsed.added, canonical::to_string(&parsed)), (0, stored));
    }
}
