//! What the user states about a file of results.

use crate::fair::operators::SortOrder;
use crate::import::columns::ColumnMap;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Its fields are `game`, `hash` and `result`. The others are detected.
    pub columns: ColumnMap,
    /// Numbers the rows consecutively, with the newest as the game of the published hash.
    pub order: Option<SortOrder>,
}
