//! Player protection, shared by all games: blocks, breaks, limits and reality checks.

pub mod limits;
pub mod state;
pub mod usage;
