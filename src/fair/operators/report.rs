//! The report on a chain and its published results.

use serde::Serialize;

use super::rows::RowCounts;
use crate::fair::check::Check;
use crate::fair::hash::Hash;
use crate::fair::status::Status;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct GameResult {
    pub game: u64,
    pub hash: Hash,
    pub result: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub status: Status,
    pub scheme: &'static str,
    /// `None` if no number was given and the hash does not lead to the terminating hash.
    pub game: Option<u64>,
    /// The result of that game.
    pub computed: Option<f64>,
    pub checks: Vec<Check>,
    pub results: Vec<GameResult>,
    /// `None` if there were no rows.
    #[serde(flatten)]
    pub published: Option<RowCounts>,
}
