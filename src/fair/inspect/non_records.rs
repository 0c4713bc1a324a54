//! Server output that is not a record, but could be mistaken for one or for a seed's list.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::{Code, Error};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypedMessage<'a> {
    r#type: &'a str,
    server_seed: Option<IgnoredAny>,
}

/// An error that names the message type, if `text` is such output.
pub fn detect_format(text: &str) -> Option<Error> {
    let TypedMessage { r#type: kind, server_seed: None } = serde_json::from_str(text).ok()? else {
        return None;
    };
    let message = match kind {
        "chain" | "notice" | "bets" => {
            format!(
                "a `{kind}` line of `export --full` is not a record; check that file with `audit`"
            )
        }
        "welcome" | "account" | "table" => format!("a `{kind}` message holds no record or receipt"),
        _ => return None,
    };
    Some(Error::new(Code::UnknownRecord, message))
}
