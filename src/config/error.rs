//! Errors in the settings.

use std::ops::RangeInclusive;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("{0}")]
    Invalid(String),
}

pub(super) fn check_range<T: PartialOrd + std::fmt::Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), String> {
    let message =
        || format!("{key} is {value}, and must be from {} to {}", range.start(), range.end());
    range.contains(&value).then_some(()).ok_or_else(message)
}
