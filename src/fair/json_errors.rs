//! Reads JSON into a type, with an error that names the invalid member.

use serde::de::DeserializeOwned;

/// Only what has failed is read a second time, to find the member.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    serde_json::from_slice(json).map_err(|error| {
        if !error.is_data() {
            return error.to_string();
        }
        let mut reader = serde_json::Deserializer::from_slice(json);
        match serde_path_to_error::deserialize::<_, T>(&mut reader) {
            Err(traced) if traced.path().iter().len() > 0 => {
                format!("{}: {}", traced.path().to_string().escape_debug(), format_cause(&error))
            }
            _ => format_cause(&error),
        }
    })
}

/// The error without its position.
pub fn format_cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).into()
}
