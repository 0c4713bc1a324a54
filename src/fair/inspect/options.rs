//! The caller's settings for an inspection.

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Fills in the report's `working`.
    pub explain: bool,
}

/// Values for records that do not state their own.
#[derive(Debug, Clone, Copy, Default)]
pub struct Defaults<'a> {
    /// Applies to records that have neither `spec` nor `scheme`.
    pub scheme: Option<&'a str>,
    /// Applies to seed-pair records that have neither `spec` nor `game`.
    pub game: Option<&'a str>,
}
