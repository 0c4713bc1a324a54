//! The results of the HTTP routes, computed on a read-only connection. The cost of a query follows
//! the size of its result or of one round, never the length of the history.

pub mod admin;
pub mod insiders;
pub mod player;
pub mod public;
pub mod reports;
