//! Player identities and display names.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::OperatorId;

/// The operator's id for a player. It is compared exactly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PlayerId(String);

impl PlayerId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PlayerId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let valid = (1..=128).contains(&id.len()) && !id.contains(char::is_control);
        valid
            .then_some(Self(id))
            .ok_or("a player's id is 1 to 128 bytes, with no control characters")
    }
}

/// Identifies a player. Player ids are unique only within an operator.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerKey {
    pub operator: OperatorId,
    pub id: Arc<str>,
}

impl From<PlayerId> for PlayerKey {
    fn from(id: PlayerId) -> Self {
        Self { operator: OperatorId::DEFAULT, id: id.0.into() }
    }
}

/// A name at the table: 1 to 20 characters, none of them invisible.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Nickname(Arc<str>);

impl TryFrom<String> for Nickname {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim();
        // Direction overrides would reorder the text around the name.
        let hidden = |c: char| {
            c.is_control()
                || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        };
        let valid = (1..=20).contains(&name.chars().count()) && !name.chars().any(hidden);
        valid.then(|| Self(name.into())).ok_or("a name is 1 to 20 visible characters")
    }
}

impl Nickname {
    /// As much of a platform's name for the player as the table can show.
    pub fn from_truncated(name: &str) -> Option<Self> {
        name.trim().chars().take(20).collect::<String>().try_into().ok()
    }
}

impl From<Nickname> for Arc<str> {
    fn from(name: Nickname) -> Self {
        name.0
    }
}
