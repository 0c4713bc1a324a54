//! Converts the cells of a CSV row to the JSON values of a record.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::fair::games::{Name, Parameter};
use crate::fair::record::{PROFILE, SPEC};
use crate::import::number::{self, NumberError};

#[derive(Clone, Copy, PartialEq)]
pub enum CellType {
    /// Hashed, so it is not changed.
    Exact,
    /// A name, or a hash that is only compared. Its case and padding do not matter.
    CaseInsensitive,
    Trimmed,
    Integer,
    Decimal,
    /// A decimal, or JSON such as `[1,7,24]`.
    Json,
}

/// `None` for a field that a CSV row cannot state.
pub fn get_cell_type(field: &str) -> Option<CellType> {
    Some(match field {
        "serverSeed" | "clientSeed" | "gameHash" | "salt" | "playerSeed1" | "playerSeed2"
        | "playerSeed3" => CellType::Exact,
        "profile" | "game" | "scheme" | "hashScheme" | "direction" | "commitment"
        | "previousHash" | "serverSeedHash" | "terminatingHash" | "seedSHA256" => {
            CellType::CaseInsensitive
        }
        "spec" | "id" | "signature" | "signer" | "cosignature" | "beacon" => CellType::Trimmed,
        "nonce" | "cursor" | "at" | "index" | "wager" | "payout" | "segments" | "rows"
        | "mines" | "draws" | "decks" => CellType::Integer,
        "houseEdge" | "target" | "roll" | "multiplier" => CellType::Decimal,
        "result" | "params" | "win" | "playerSeeds" => CellType::Json,
        _ => return None,
    })
}

/// A cell that is not of its type becomes a string, which the inspector rejects if it needs it.
pub fn parse_cell(
    text: &str,
    cell_type: CellType,
    mark: Option<char>,
) -> Result<Value, NumberError> {
    let value = match cell_type {
        CellType::Exact => Some(text.into()),
        CellType::CaseInsensitive => Some(text.trim().to_ascii_lowercase().into()),
        CellType::Trimmed => None,
        CellType::Integer => number::parse_integer(text).map(Value::from),
        CellType::Decimal | CellType::Json => match number::parse_decimal(text, mark) {
            Ok(number) => Some(number.into()),
            Err(NumberError::Malformed) if cell_type == CellType::Json => {
                // Spreadsheets write `TRUE`.
                let lower_case = || serde_json::from_str(&text.to_ascii_lowercase());
                serde_json::from_str(text).or_else(|_| lower_case()).ok()
            }
            Err(NumberError::Malformed) => None,
            Err(error) => return Err(error),
        },
    };
    Ok(value.unwrap_or_else(|| text.trim().into()))
}

/// The positions of Mines or Keno, such as `6, 16, 19`, with or without brackets.
pub fn parse_positions(text: &str) -> Option<Value> {
    let items = text.split([',', ';', ' ', '|', '[', ']']).filter(|item| !item.is_empty());
    let positions = items.map(|item| item.parse().ok()).collect::<Option<Vec<u8>>>()?;
    // A single number could also be a payout multiplier.
    (positions.len() > 1).then(|| positions.into())
}

/// Adds the members that a table leaves out or states in another form.
pub fn complete_record(record: &mut Map<String, Value>) {
    let game = record.get("game").and_then(|game| Name::deserialize(game).ok());
    if let Some(Parameter { name, .. }) = game.and_then(Name::parameter)
        && let Some(value) = record.remove(name)
    {
        record.entry("params").or_insert(json!({ name: value }));
    }
    if record.contains_key("gameHash") {
        if let Some(number) =
            record.get("game").and_then(Value::as_str).and_then(number::parse_integer)
        {
            record.entry("index").or_insert(number.into());
        }
    } else if !record.contains_key("scheme")
        // Only GFS/1.0 records are signed, and the signature covers both members.
        && (record.contains_key("spec") || record.contains_key("signature"))
    {
        record.entry("spec").or_insert(SPEC.into());
        record.entry("profile").or_insert(PROFILE.into());
    }
}
