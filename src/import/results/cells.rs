//! Parses the cells of a row of results.

use crate::fair::field_names::{is_hash_text, normalize_name};
use crate::import::number::{self, NumberError};

/// What may precede a game number, as normalized names.
const GAME_PREFIXES: [&str; 8] = ["game", "round", "gameid", "roundid", "gameno", "no", "nr", "id"];

/// What may precede a multiplier, as normalized names.
const RESULT_PREFIXES: [&str; 5] = ["", "crashed", "crashedat", "busted", "bustedat"];

/// Whether `cell` is what exports write for a missing value.
pub fn is_absent(cell: &str) -> bool {
    let markers = ["", "-", "null", "none", "nan", "na", "n/a", "#n/a"];
    markers.iter().any(|marker| cell.trim().eq_ignore_ascii_case(marker))
}

/// `2729951`, `Game #2,729,951` or `https://example.com/game/2729951`.
pub fn parse_game(cell: &str) -> Option<u64> {
    if is_hash_text(cell) {
        return None;
    }
    let cell = cell.trim_end().trim_end_matches(':');
    number::parse_integer(cell).or_else(|| {
        if cell.contains("://") {
            return cell.trim().trim_end_matches('/').rsplit(['/', '=']).next()?.parse().ok();
        }
        let (prefix, digits) = split_prefix(cell)?;
        number::parse_integer(digits)
            .filter(|_| GAME_PREFIXES.contains(&normalize_name(prefix).as_str()))
    })
}

/// `1.05`, `1,05x` or `Crashed @ 1.05x`.
pub fn parse_result(cell: &str, decimal_mark: Option<char>) -> Result<f64, NumberError> {
    if is_hash_text(cell) {
        return Err(NumberError::Malformed);
    }
    number::parse_decimal(strip_result_prefix(cell), decimal_mark)
}

pub fn strip_result_prefix(cell: &str) -> &str {
    match split_prefix(cell) {
        Some((prefix, digits))
            if prefix.ends_with([' ', '@'])
                && !prefix.contains(['-', '$', '€', '£'])
                && RESULT_PREFIXES.contains(&normalize_name(prefix).as_str()) =>
        {
            digits
        }
        _ => cell,
    }
}

/// Whether `cell` could be a game number, a hash or a multiplier.
pub fn is_value(cell: &str) -> bool {
    is_hash_text(cell) || parse_game(cell).is_some() || parse_result(cell, Some('.')).is_ok()
}

fn split_prefix(cell: &str) -> Option<(&str, &str)> {
    Some(cell.split_at(cell.find(|c: char| c.is_ascii_digit())?))
}
