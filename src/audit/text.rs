//! Formatting for the messages of a report.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

const MAX_CHARACTERS: usize = 500;

/// Truncates `text` and replaces its control characters. Messages quote untrusted input, which must
/// not send escape sequences to a terminal.
pub fn sanitize_text(text: &str) -> String {
    let sanitize = |character: char| if character.is_control() { '\u{fffd}' } else { character };
    text.chars().take(MAX_CHARACTERS).map(sanitize).collect()
}

/// "2027-01-15T08:00:00Z", or the number if it is not within the years of that format.
pub fn format_time(unix_ms: u64) -> String {
    let time = OffsetDateTime::from_unix_timestamp((unix_ms / 1_000) as i64).ok();
    time.and_then(|time| time.format(&Rfc3339).ok()).unwrap_or_else(|| format!("Unix ms {unix_ms}"))
}

/// "1 round", "2 rounds".
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// "0.042", "3e-7".
pub fn format_p_value(p_value: f64) -> String {
    match p_value {
        0.001.. => format!("{p_value:.3}"),
        _ => format!("{:.0e}", p_value.max(1e-300)),
    }
}
